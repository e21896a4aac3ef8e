package input

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// field is one JSON member of a struct, with the rules from its tags.
type field struct {
	name, alias string
	index       []int
	required    bool
	anyCase     bool
	whole       bool
	// of lists the types that have the field. It is empty if all do.
	of      []string
	initial reflect.Value
	enum    []string
	// least and most bound a number, a string's characters or a list's items; most is 0 if
	// there are no bounds.
	least, most int64
}

var shapes sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if known, ok := shapes.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, newField(name, f))
		}
	}
	shapes.Store(t, fields)
	return fields
}

// newField panics on a malformed tag, which is a mistake in the program.
func newField(name string, f reflect.StructField) field {
	tag := f.Tag.Get
	number := func(text string) int64 {
		n, err := strconv.ParseInt("0"+text, 10, 64)
		if err != nil {
			panic(fmt.Sprintf("bound of %s: %v", name, err))
		}
		return n
	}
	initial := reflect.New(f.Type)
	if text := tag("default") + tag("usually"); f.Type.Kind() == reflect.String {
		initial.Elem().SetString(text)
	} else if text != "" {
		if err := json.Unmarshal([]byte(text), initial.Interface()); err != nil {
			panic(fmt.Sprintf("default of %s: %v", name, err))
		}
	}
	return field{
		name:     name,
		alias:    tag("alias"),
		index:    f.Index,
		required: tag("required") == "true" || tag("needed") == "true",
		whole:    tag("whole") == "true",
		of:       commaList(tag("of")),
		anyCase:  tag("anyCase") == "true",
		initial:  initial.Elem(),
		enum:     commaList(tag("enum")),
		least:    number(tag("minimum") + tag("minLength") + tag("minItems")),
		most:     number(tag("maximum") + tag("maxLength") + tag("maxItems")),
	}
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// check enforces the field's enum and bounds on a value that was just read.
func (f *field) check(v reflect.Value, path string, problems *Problems) {
	v = reflect.Indirect(v)
	if len(f.enum) > 0 && !slices.Contains(f.enum, v.String()) {
		problems.Add(path, Quote(v.String())+" is not a known value", "use one of "+strings.Join(f.enum, ", "))
	}
	if f.most == 0 {
		return
	}
	switch v.Kind() {
	case reflect.String:
		f.outside(int64(utf8.RuneCountInString(v.String())), "its length is %d", "use %d to %d characters", path, problems)
	case reflect.Slice: // checkCount saw to it.
	default:
		f.outside(v.Int(), "%d is out of range", "use %d to %d", path, problems)
	}
}

// checkCount enforces a list's bounds before its items are read, and reports whether it is within them.
func (f *field) checkCount(raw []byte, path string, problems *Problems) bool {
	var items []skipped
	return f.most == 0 || f.initial.Kind() != reflect.Slice || json.Unmarshal(raw, &items) != nil ||
		!f.outside(int64(len(items)), "it has %d items", "send %d to %d", path, problems)
}

func (f *field) outside(size int64, cause, fix, path string, problems *Problems) bool {
	bad := size < f.least || size > f.most
	if bad {
		problems.Add(path, fmt.Sprintf(cause, size), fmt.Sprintf(fix, f.least, f.most))
	}
	return bad
}

// skipped takes any JSON value, and no memory.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// suggest says what to do about a member that no field takes.
func suggest(fields []field, name string) string {
	plain := separators.Replace(name)
	names := make([]string, len(fields))
	for i, f := range fields {
		if strings.EqualFold(f.name, plain) {
			return "write it as " + f.name
		}
		names[i] = f.name
	}
	return "remove it, or use one of " + strings.Join(names, ", ")
}
