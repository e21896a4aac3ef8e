package expr

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

const (
	nameEvent = "event"
	nameID    = "event.id"
	nameData  = "event.data"
	nameMeta  = "event.meta"
)

// Event is what an expression reads.
type Event struct {
	id         string
	data, meta document
}

// NewEvent keeps data and meta, which must not change, and parses each when an expression
// first reads it. Empty data is null, and empty or null meta is {}.
func NewEvent(id string, data, meta json.RawMessage) *Event {
	if data = bytes.TrimSpace(data); len(data) == 0 {
		data = json.RawMessage("null")
	}
	if meta = bytes.TrimSpace(meta); len(meta) == 0 || string(meta) == "null" {
		meta = json.RawMessage("{}")
	}
	return &Event{id: id, data: document{raw: data}, meta: document{raw: meta}}
}

func (e *Event) variable(name string) (ref.Val, bool) {
	switch name {
	case nameID:
		return types.String(e.id), true
	case nameData:
		return e.data.value(nameData), true
	case nameMeta:
		return e.meta.value(nameMeta), true
	case nameEvent:
		fields := map[string]any{"id": e.id, "data": e.data.value(nameData), "meta": e.meta.value(nameMeta)}
		return types.NewStringInterfaceMap(types.DefaultTypeAdapter, fields), true
	default:
		return nil, false
	}
}

// document is JSON that is parsed at most once.
type document struct {
	raw    json.RawMessage
	once   sync.Once
	parsed ref.Val
}

func (d *document) value(name string) ref.Val {
	d.once.Do(func() {
		decoder := json.NewDecoder(bytes.NewReader(d.raw))
		decoder.UseNumber()
		var tree any
		if decoder.Decode(&tree) != nil || decoder.InputOffset() != int64(len(d.raw)) {
			d.parsed = types.NewErr("%s is not JSON", name)
			return
		}
		d.parsed = convert(tree)
	})
	if failure, ok := d.parsed.(*types.Err); ok {
		// CEL writes to the errors that it passes on, so each evaluation gets its own.
		return types.WrapErr(failure.Unwrap())
	}
	return d.parsed
}

// convert turns all of a decoded value into CEL's values now, so that reading a part of it
// later costs the same however large the part is.
func convert(value any) ref.Val {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = convert(member)
		}
		return types.NewStringInterfaceMap(types.DefaultTypeAdapter, value)
	case []any:
		items := make([]ref.Val, len(value))
		for i, item := range value {
			items[i] = convert(item)
		}
		return types.NewRefValList(types.DefaultTypeAdapter, items)
	case json.Number:
		return number(string(value))
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

// number gives an int or a uint for a whole number that fits one, however it is written.
func number(text string) ref.Val {
	if whole, fraction, _ := strings.Cut(text, "."); strings.Trim(fraction, "0") == "" {
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(whole, 10, 64); err == nil {
			return types.Uint(n)
		}
	}
	f, _ := strconv.ParseFloat(text, 64) // JSON's numbers fail only by overflow, which gives an infinity.
	if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return types.Int(f)
	}
	return types.Double(f)
}
