// Package input reads users' JSON into settings structs and says what is wrong with it,
// field by field.
//
// The struct tags that describe a field in the OpenAPI document are the ones enforced here:
// required, default, enum, minimum, maximum, minLength, maxLength, minItems and maxItems.
// A field with an alias tag may also be sent under that name, and the keys of a map with
// the tag anyCase are the same key in any case. A patch replaces a field with the tag whole,
// and does not merge into it.
//
// A struct whose first field is its type may give other fields to some types alone, with a tag
// such as of:"handler,command". Such a field has the tags needed and usually in place of required
// and default, which OpenAPI would apply to every type.
package input

import (
	"fmt"
	"slices"
	"strings"
)

// These bound the answer to a body made of nothing but mistakes: in all, and the unknown
// members of one object.
const (
	maxProblems = 5000
	maxUnknown  = 100
)

// Problem is one bad field.
type Problem struct {
	Field string `json:"field" doc:"The field's path, such as target.url or items[3].name"`
	Cause string `json:"cause" doc:"What is wrong"`
	Fix   string `json:"fix" doc:"What to do about it"`
}

// Problems is every bad field of one input. It is an error when it is not empty.
type Problems []Problem

// Refuse returns the error for a single bad field.
func Refuse(field, cause, fix string) error {
	return Problems{{field, cause, fix}}
}

// Add records a problem, unless the field or one that holds it is already known to be bad.
func (p *Problems) Add(field, cause, fix string) {
	if len(*p) < maxProblems && !p.Has(field) {
		*p = append(*p, Problem{field, cause, fix})
	}
}

// Has reports whether the field, or one that holds it, is bad.
func (p Problems) Has(field string) bool {
	return slices.ContainsFunc(p, func(q Problem) bool {
		rest, found := strings.CutPrefix(field, q.Field)
		return found && (rest == "" || rest[0] == '.' || q.Field == "")
	})
}

// Nest records the problems of a part of the input under that part's path.
func (p *Problems) Nest(path string, inner Problems) {
	for _, q := range inner[:min(len(inner), maxProblems-len(*p))] {
		q.Field = join(path, q.Field)
		*p = append(*p, q)
	}
}

// Err returns nil if there are no problems.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func (p Problems) Error() string {
	const shown = 5
	lines := make([]string, 0, shown+1)
	for _, q := range p[:min(len(p), shown)] {
		lines = append(lines, strings.TrimPrefix(q.Field+": ", ": ")+q.Cause+"; "+q.Fix)
	}
	if len(p) > shown {
		lines = append(lines, fmt.Sprintf("And %d more", len(p)-shown))
	}
	return strings.Join(lines, ". ")
}

func join(path, name string) string {
	if path == "" || name == "" {
		return path + name
	}
	return path + "." + name
}

// Quote shows a user's text in a message: escaped, and short.
func Quote(text string) string {
	return fmt.Sprintf("%.80q", text)
}
