package dataschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// maxDigits bounds a number's length and its exponent. The validator computes with exact
// fractions, and 1e999999999 has a billion digits. Every float64 is within the bound.
const maxDigits = 400

// oversize is a part of a value that is past a limit.
type oversize struct {
	at         []string
	cause, fix string
}

// survey returns how deeply a decoded value nests, or else a part of it that is past a limit.
func survey(value any, maxDepth int) (int, *oversize) {
	var depth int
	var at []string
	var bad *oversize
	var visit func(value any, level int) bool
	visit = func(value any, level int) bool {
		if depth = max(depth, level); level > maxDepth {
			bad = &oversize{cause: fmt.Sprintf("it is nested over %d levels deep", maxDepth), fix: "flatten it"}
			return false
		}
		switch value := value.(type) {
		case map[string]any:
			for key, member := range value {
				if !visit(member, level+1) {
					at = append(at, key)
					return false
				}
			}
		case []any:
			for i, item := range value {
				if !visit(item, level+1) {
					at = append(at, strconv.Itoa(i))
					return false
				}
			}
		case json.Number:
			if digits(value) > maxDigits {
				bad = &oversize{cause: fmt.Sprintf("the number has over %d digits, or an exponent beyond that", maxDigits), fix: "send it as a string"}
				return false
			}
		}
		return true
	}
	if !visit(value, 0) && depth <= maxDepth {
		slices.Reverse(at)
		bad.at = at
	}
	return depth, bad
}

// digits returns the larger of a number's length and the size of its exponent.
func digits(n json.Number) int {
	var exponent int64
	if i := strings.IndexAny(string(n), "eE"); i >= 0 {
		exponent, _ = strconv.ParseInt(string(n[i+1:]), 10, 16) // An overflow gives the nearest bound.
	}
	return max(len(n), int(exponent), int(-exponent))
}

// appendIdentity writes text that two values share only if JSON Schema holds them equal.
func appendIdentity(text []byte, value any) []byte {
	switch value := value.(type) {
	case map[string]any:
		text = append(text, '{')
		for _, key := range slices.Sorted(maps.Keys(value)) {
			text = appendIdentity(appendIdentity(text, key), value[key])
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for _, item := range value {
			text = appendIdentity(text, item)
		}
		return append(text, ']')
	case string:
		return append(append(strconv.AppendInt(text, int64(len(value)), 10), '"'), value...)
	case json.Number:
		exact := string(value)
		if strings.ContainsAny(exact, ".eE-") {
			fraction, _ := new(big.Rat).SetString(exact) // survey has bounded it.
			exact = fraction.RatString()
		}
		return append(append(text, exact...), ',')
	default:
		return fmt.Append(text, value)
	}
}
