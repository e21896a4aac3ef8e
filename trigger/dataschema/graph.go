package dataschema

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// wire guards every subschema that the roots reach, and refuses references that loop
// without moving on to a part of the value.
func (m *meter) wire(roots []*jsonschema.Schema) error {
	all, seen := []*jsonschema.Schema{}, map[*jsonschema.Schema]bool{}
	for queue := roots; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s], all = true, append(all, s)
			queue = append(append(queue, onSameValue(s)...), onParts(s)...)
			m.tracksEvaluated = m.tracksEvaluated || s.UnevaluatedItems != nil || s.UnevaluatedProperties != nil
		}
	}
	finished := map[*jsonschema.Schema]bool{}
	for _, s := range all {
		if loop := findLoop(s, finished); loop != nil {
			return errors.New(oneLine(fmt.Sprintf("the schema at %q refers to itself without end", strings.TrimPrefix(loop.Location, location))))
		}
		m.guard(s, len(onSameValue(s)))
	}
	return nil
}

// findLoop searches depth first. finished holds false for the subschemas on the way down.
func findLoop(s *jsonschema.Schema, finished map[*jsonschema.Schema]bool) *jsonschema.Schema {
	if done, met := finished[s]; done {
		return nil
	} else if met {
		return s
	}
	finished[s] = false
	for _, next := range onSameValue(s) {
		if loop := findLoop(next, finished); loop != nil {
			return loop
		}
	}
	finished[s] = true
	return nil
}

// onSameValue lists the subschemas that s applies to its own value.
func onSameValue(s *jsonschema.Schema) []*jsonschema.Schema {
	list := slices.Concat([]*jsonschema.Schema{s.Ref, s.RecursiveRef, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf)
	if s.DynamicRef != nil {
		list = append(list, s.DynamicRef.Ref)
	}
	return withSchemas(slices.AppendSeq(list, maps.Values(s.DependentSchemas)), slices.Collect(maps.Values(s.Dependencies))...)
}

// onParts lists the subschemas that s applies to members, names and items.
func onParts(s *jsonschema.Schema) []*jsonschema.Schema {
	list := append([]*jsonschema.Schema{s.PropertyNames, s.UnevaluatedProperties, s.Contains, s.Items2020, s.UnevaluatedItems}, s.PrefixItems...)
	list = slices.AppendSeq(slices.AppendSeq(list, maps.Values(s.Properties)), maps.Values(s.PatternProperties))
	return withSchemas(list, s.AdditionalProperties, s.Items, s.AdditionalItems)
}

// withSchemas adds the subschemas in keywords that may also hold something else, and drops nils.
func withSchemas(list []*jsonschema.Schema, keywords ...any) []*jsonschema.Schema {
	for _, keyword := range keywords {
		switch keyword := keyword.(type) {
		case *jsonschema.Schema:
			list = append(list, keyword)
		case []*jsonschema.Schema:
			list = append(list, keyword...)
		}
	}
	return slices.DeleteFunc(list, func(s *jsonschema.Schema) bool { return s == nil })
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// dynamicTargets finds the subschemas that a $dynamicRef may reach though nothing points at them.
func dynamicTargets(compiler *jsonschema.Compiler, value any, address string) []*jsonschema.Schema {
	var found []*jsonschema.Schema
	switch value := value.(type) {
	case map[string]any:
		if _, anchored := value["$dynamicAnchor"].(string); anchored {
			// What does not compile is not a subschema, but part of a value such as a default.
			if s, err := compiler.Compile(address); err == nil {
				found = append(found, s)
			}
		}
		for key, member := range value {
			found = append(found, dynamicTargets(compiler, member, address+"/"+url.PathEscape(pointerEscaper.Replace(key)))...)
		}
	case []any:
		for i, item := range value {
			found = append(found, dynamicTargets(compiler, item, address+"/"+strconv.Itoa(i))...)
		}
	}
	return found
}
