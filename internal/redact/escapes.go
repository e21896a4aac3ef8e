package redact

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"html"
	"regexp"
)

// reading is a reply with some of its escapes undone.
type reading struct {
	text []byte
	// offsets holds the place in the reply of each byte of text, and of its end. It is nil
	// for the reply itself.
	offsets []int
}

// readings returns a reply as it is, and as it was before encoders of JSON, URLs and HTML
// wrote it. Encoders differ in what they escape, so a secret's spellings cannot be listed.
func readings(reply []byte) []reading {
	all := []reading{{text: reply}}
	undo := func(from reading, e escape) {
		if r, changed := from.without(e); changed {
			all = append(all, r)
		}
	}
	for range 2 { // An echoed body is often a JSON string within JSON.
		undo(all[len(all)-1], jsonEscape)
	}
	for _, r := range all {
		undo(r, urlEscape)
		undo(r, htmlEscape)
	}
	return all
}

func (r reading) offset(i int) int {
	if r.offsets == nil {
		return i
	}
	return r.offsets[i]
}

func (r reading) without(e escape) (plain reading, changed bool) {
	spans := e.pattern.FindAllIndex(r.text, -1)
	if spans == nil {
		return r, false
	}
	next := 0
	copyTo := func(end int) {
		plain.text = append(plain.text, r.text[next:end]...)
		for ; next < end; next++ {
			plain.offsets = append(plain.offsets, r.offset(next))
		}
	}
	for _, span := range spans {
		copyTo(span[0])
		for _, b := range e.decode(r.text[span[0]:span[1]]) {
			plain.text, plain.offsets = append(plain.text, b), append(plain.offsets, r.offset(span[0]))
		}
		next = span[1]
	}
	copyTo(len(r.text))
	plain.offsets = append(plain.offsets, r.offset(next))
	return plain, true
}

// escape is one way to write a character. What its pattern matches always decodes.
type escape struct {
	pattern *regexp.Regexp
	decode  func([]byte) []byte
}

var (
	jsonEscape = escape{regexp.MustCompile(`\\(?:u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|u[[:xdigit:]]{4}|["\\/bfnrt])`), func(b []byte) []byte {
		var text string
		_ = json.Unmarshal(bytes.Join([][]byte{nil, b, nil}, []byte(`"`)), &text)
		return []byte(text)
	}}
	urlEscape = escape{regexp.MustCompile(`%[[:xdigit:]]{2}`), func(b []byte) []byte {
		decoded, _ := hex.AppendDecode(nil, b[1:])
		return decoded
	}}
	htmlEscape = escape{regexp.MustCompile(`&#?[[:alnum:]]{1,8};`), func(b []byte) []byte {
		return []byte(html.UnescapeString(string(b)))
	}}
)
