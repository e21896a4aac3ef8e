package dataschema

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/belfry/belfry/trigger/input"
)

const (
	maxProblems    = 100
	maxCauseLength = 300
	fitSchema      = "change it to fit the schema"
)

// report gathers problems. Their causes do not repeat the data's strings, which may be secret.
type report struct {
	path     string
	value    any
	problems input.Problems
}

// problemsOf lists at least one problem, in order of field.
func problemsOf(failure *jsonschema.ValidationError, path string, value any) input.Problems {
	r := &report{path: path, value: value}
	r.take(failure)
	slices.SortStableFunc(r.problems, func(a, b input.Problem) int { return strings.Compare(a.Field, b.Field) })
	return slices.Compact(r.problems)
}

func (r *report) add(at []string, cause, fix string) {
	if len(r.problems) < maxProblems {
		r.problems = append(r.problems, input.Problem{Field: fieldAt(r.path, r.value, at), Cause: oneLine(cause), Fix: fix})
	}
}

func (r *report) take(failure *jsonschema.ValidationError) {
	if len(r.problems) == maxProblems {
		return
	}
	at := failure.InstanceLocation
	members := func(names []string, cause, fix string) {
		for _, name := range names[:min(len(names), maxProblems)] {
			r.add(append(slices.Clip(at), name), cause, fix)
		}
	}
	switch k := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			r.take(cause)
		}
	case *kind.AnyOf, *kind.OneOf:
		r.takeAlternatives(failure)
	case *kind.Required:
		members(k.Missing, "it is required", "give it a value")
	case *kind.DependentRequired:
		members(k.Missing, "it is required with "+input.Quote(k.Prop), "give it a value")
	case *kind.Dependency:
		members(k.Missing, "it is required with "+input.Quote(k.Prop), "give it a value")
	case *kind.AdditionalProperties:
		members(k.Properties, "the schema does not allow it", "remove it")
	case *kind.FalseSchema:
		r.add(at, "the schema does not allow it", "remove it")
	case *kind.PropertyNames:
		// The validator goes on to overwrite this failure's location.
		r.add(nil, "the schema does not allow a property named "+input.Quote(k.Property), "rename it")
	case *kind.Type:
		r.add(at, fmt.Sprintf("its type is %s, not %s", k.Got, strings.Join(k.Want, " or ")), fitSchema)
	case *kind.Pattern:
		r.add(at, "it does not match the pattern "+k.Want, fitSchema)
	case *kind.Format:
		cause := k.Err.Error()
		if _, ours := errors.AsType[mismatch](k.Err); !ours {
			cause = "it is not a valid " + k.Want + ": " + cause
		}
		r.add(at, cause, fitSchema)
	default:
		r.add(at, k.LocalizedString(message.NewPrinter(language.English)), fitSchema)
	}
}

// takeAlternatives reports an anyOf or a oneOf. If only one alternative takes the value's
// type, as where the other is null, its problems are the ones to fix.
func (r *report) takeAlternatives(failure *jsonschema.ValidationError) {
	at := failure.InstanceLocation
	near := slices.DeleteFunc(slices.Clone(failure.Causes), func(cause *jsonschema.ValidationError) bool {
		_, wrongType := cause.ErrorKind.(*kind.Type)
		return wrongType && len(cause.InstanceLocation) == len(at)
	})
	switch {
	case len(failure.Causes) == 0:
		r.add(at, "it fits more than one of the schema's alternatives", "make it fit exactly one")
	case len(near) == 1:
		r.take(near[0])
	default:
		r.add(at, "it fits none of the schema's alternatives", fitSchema)
	}
}

var plainName = regexp.MustCompile(`^[\pL\pN_$@-]{1,80}$`)

// fieldAt writes a place in a value as a path such as data.items[2].qty or data["a b"].
func fieldAt(path string, value any, at []string) string {
	field := []byte(path)
	for _, step := range at {
		if items, isList := value.([]any); isList {
			i, _ := strconv.Atoi(step) // A step into a list is an index.
			field, value = fmt.Appendf(field, "[%d]", i), items[i]
			continue
		}
		object, _ := value.(map[string]any)
		switch value = object[step]; {
		case !plainName.MatchString(step):
			field = fmt.Appendf(field, "[%s]", input.Quote(step))
		case len(field) == 0:
			field = append(field, step...)
		default:
			field = fmt.Appendf(field, ".%s", step)
		}
	}
	return string(field)
}

// oneLine makes a cause short, valid UTF-8 and free of control characters.
func oneLine(cause string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(fmt.Sprintf("%.*s", maxCauseLength, cause), "?"), unicode.IsControl), " ")
}
