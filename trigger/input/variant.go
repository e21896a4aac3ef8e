package input

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// narrow returns the fields of the type that a struct has once members are read into it. It
// refuses and removes the members of other types, and starts afresh if the type changes.
func narrow(fields []field, members map[string]json.RawMessage, v reflect.Value, path string, problems *Problems) []field {
	was := v.FieldByIndex(fields[0].index).String()
	is := was
	if member, given := members[fields[0].name]; given {
		is = ""
		_ = json.Unmarshal(member, &is) // Reading the field reports what is not a string.
	}
	known := slices.Contains(fields[0].enum, is)

	var own []field
	for _, f := range fields {
		value := v.FieldByIndex(f.index)
		switch {
		case len(f.of) == 0:
		case !known: // Whatever was sent is still checked, and nothing is missed.
			f.required = false
		case !slices.Contains(f.of, is):
			if member, given := members[f.name]; given && !isNull(member) {
				problems.Add(join(path, f.name), "it belongs to the type "+strings.Join(f.of, " or ")+", not to "+is, "remove it")
			}
			delete(members, f.name)
			value.SetZero()
			continue
		case is != was:
			f.reset(value)
		}
		own = append(own, f)
	}
	return own
}
