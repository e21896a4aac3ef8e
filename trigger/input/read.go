package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// New reads a JSON object into a T that starts from its defaults.
func New[T any](body []byte) (T, Problems) {
	var value T
	setDefaults(reflect.ValueOf(&value).Elem())
	return Patch(value, body)
}

// Patch returns value changed by a JSON object, as in RFC 7386: members that are left out
// stay, objects merge, and null puts a field back to its default. A json.RawMessage is
// replaced whole. The given value, and the maps that it holds, are left as they are.
func Patch[T any](value T, body []byte) (T, Problems) {
	var problems Problems
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	switch {
	case len(body) == 0:
		problems.Add("", "the body is empty", "send a JSON object")
	case !utf8.Valid(body):
		problems.Add("", "the body is not UTF-8", "send JSON encoded as UTF-8")
	default:
		read(body, reflect.ValueOf(&value).Elem(), "", &problems)
	}
	return value, problems
}

func setDefaults(v reflect.Value) {
	v.SetZero()
	if !isObject(v.Type()) {
		return
	}
	for _, f := range fieldsOf(v.Type()) {
		f.reset(v.FieldByIndex(f.index))
	}
}

func (f *field) reset(v reflect.Value) {
	if v.Set(f.initial); isObject(v.Type()) {
		setDefaults(v)
	}
}

func isObject(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]()
}

func read(raw []byte, v reflect.Value, path string, problems *Problems) {
	decode := func(want string) {
		if json.Unmarshal(raw, v.Addr().Interface()) != nil {
			problems.Add(path, describe(raw)+" is not "+want, "send "+want)
		}
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[json.RawMessage]():
		if v.SetBytes(raw); tooDeep(raw) {
			problems.Add(path, "it is nested too deeply", fmt.Sprintf("keep it within %d levels", maxDepth))
		}
	case t == reflect.TypeFor[time.Time]():
		decode("an RFC 3339 time such as 2027-03-01T02:30:00Z")
	case t == reflect.TypeFor[uuid.UUID]():
		var text string
		read(raw, reflect.ValueOf(&text).Elem(), path, problems)
		v.Set(reflect.ValueOf(ID(text)))
	case t.Kind() == reflect.Pointer:
		fresh := reflect.New(t.Elem())
		if setDefaults(fresh.Elem()); !v.IsNil() {
			fresh.Elem().Set(v.Elem())
		}
		read(raw, fresh.Elem(), path, problems)
		v.Set(fresh)
	case t.Kind() == reflect.Struct:
		readStruct(raw, v, path, problems)
	case t.Kind() == reflect.Map:
		readMap(raw, v, path, problems)
	case t.Kind() == reflect.Slice:
		readList(raw, v, path, problems)
	case t.Kind() == reflect.Bool:
		decode("true or false")
	case t.Kind() == reflect.String:
		if decode("a string"); strings.ContainsRune(v.String(), 0) {
			problems.Add(path, "it holds a NUL character", "remove it")
			v.SetZero() // Callers look things up by fields that are bad, to find the other problems.
		}
	default:
		// Some encoders write every number as a float: 1000.0 and 1e3 are whole numbers.
		n, err := strconv.ParseFloat(string(raw), 64)
		if err != nil || n != math.Trunc(n) || math.Abs(n) > 1<<53 {
			problems.Add(path, describe(raw)+" is not a whole number within range", "send a whole number")
			return
		}
		v.SetInt(int64(n))
	}
}

// ID reads an id. Ids are opaque to users, so malformed text is simply an id that nothing has.
func ID(text string) uuid.UUID {
	id, err := uuid.Parse(text)
	if err != nil || id == uuid.Nil {
		return uuid.Max
	}
	return id
}

func readStruct(raw []byte, v reflect.Value, path string, problems *Problems) {
	members, ok := readMembers(raw, path, problems)
	if !ok {
		return
	}
	fields := fieldsOf(v.Type())
	if slices.ContainsFunc(fields, func(f field) bool { return len(f.of) > 0 }) {
		fields = narrow(fields, members, v, path, problems)
	}
	for i := range fields {
		f, name := &fields[i], fields[i].name
		member, given := members[name]
		if aliased, ok := members[f.alias]; ok && f.alias != "" {
			if given {
				problems.Add(join(path, f.alias), "it is another name for "+name, "send only one of them")
			}
			member, given, name = aliased, true, f.alias
			delete(members, f.alias)
		}
		delete(members, f.name)

		target := v.FieldByIndex(f.index)
		switch {
		case given && !isNull(member):
			f.read(member, target, join(path, name), problems)
		case f.required && (given || isUnset(target)):
			problems.Add(join(path, name), "it is required", "give it a value")
		case given:
			f.reset(target)
		}
	}
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if i == maxUnknown || len(*problems) == maxProblems {
			return
		}
		*problems = append(*problems, Problem{join(path, name), "it is not a field that can be set here", suggest(fields, name)})
	}
}

func (f *field) read(raw []byte, v reflect.Value, path string, problems *Problems) {
	if !f.checkCount(raw, path, problems) {
		return
	}
	if f.whole {
		f.reset(v)
	}
	if f.anyCase {
		dropOtherCases(raw, v)
	}
	read(raw, v, path, problems)
	f.check(v, path, problems)
}

func isUnset(v reflect.Value) bool {
	blank := reflect.New(v.Type()).Elem()
	setDefaults(blank)
	return reflect.DeepEqual(v.Interface(), blank.Interface())
}

func readMap(raw []byte, v reflect.Value, path string, problems *Problems) {
	members, _ := readMembers(raw, path, problems)
	merged := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		merged.SetMapIndex(key, value)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var value reflect.Value
		if !isNull(members[name]) {
			value = reflect.New(v.Type().Elem()).Elem()
			read(members[name], value, join(path, name), problems)
		}
		merged.SetMapIndex(reflect.ValueOf(name), value)
	}
	v.Set(merged)
}

// dropOtherCases takes out of a map the keys that a patch names, however it spells them.
func dropOtherCases(patch []byte, v reflect.Value) {
	var members map[string]skipped
	_ = json.Unmarshal(patch, &members) // readMap reports what is not an object.
	named := make(map[string]bool, len(members))
	for name := range members {
		named[strings.ToLower(name)] = true
	}
	kept := reflect.MakeMap(v.Type())
	for key, value := range v.Seq2() {
		if !named[strings.ToLower(key.String())] {
			kept.SetMapIndex(key, value)
		}
	}
	v.Set(kept)
}

func readList(raw []byte, v reflect.Value, path string, problems *Problems) {
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil {
		problems.Add(path, describe(raw)+" is not a list", "send a JSON array")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		setDefaults(v.Index(i))
		read(item, v.Index(i), path+"["+strconv.Itoa(i)+"]", problems)
	}
}

func readMembers(raw []byte, path string, problems *Problems) (map[string]json.RawMessage, bool) {
	var members map[string]json.RawMessage
	err := json.Unmarshal(raw, &members)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(raw[:syntax.Offset], []byte("\n"))
		problems.Add(path, fmt.Sprintf("the body is not JSON: %v on line %d", err, line), "correct the JSON there")
	} else if members == nil {
		problems.Add(path, describe(raw)+" is not an object", "send a JSON object")
	}
	return members, members != nil
}

func isNull(raw []byte) bool { return string(raw) == "null" }

// describe names a JSON value's kind without repeating text that may be a secret.
func describe(raw []byte) string {
	switch raw[0] {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "this string"
	case 't', 'f', 'n':
		return string(raw)
	default:
		return "this number"
	}
}
