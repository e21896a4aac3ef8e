package dataschema_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/belfry/belfry/trigger/dataschema"
)

const orders = `{"type":"object","required":["id"],"additionalProperties":false,"properties":{
	"id":{"type":"string","pattern":"^[a-z]{1,255}$"}, "state":{"enum":["new",1,{"a":[2]}]}, "tags":{"uniqueItems":true},
	"note":{"anyOf":[{"type":"null"},{"type":"object","required":["text"]}]},
	"items":{"type":"array","items":{"$ref":"#/$defs/item"}}},
	"$defs":{"item":{"required":["qty"],"properties":{"qty":{"type":"integer","minimum":1}}}}}`

func compile(t testing.TB, schema string) *dataschema.Schema {
	t.Helper()
	s, err := dataschema.Compile(json.RawMessage(schema))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestProblemsNameTheirFields(t *testing.T) {
	s := compile(t, orders)
	var group sync.WaitGroup
	for data, want := range map[string]string{
		`{"id":"a","state":1.0,"note":null,"tags":[1,-1,"1",[[],[]],[[[]]]],"items":[{"qty":1e2}]}`: "",
		`{"id":"a","state":{"a":[20e-1]}}`: "",
		``:                                 "data",
		`{`:                                "data",
		`{"a.b":1,"2":1}`:                  `data.2 data.id data["a.b"]`,
		`{"id":"SECRET","state":"SECRET","note":{}}`:         "data.id data.note.text data.state",
		`{"id":"a","items":[{"qty":1},{},{"qty":0}]}`:        "data.items[1].qty data.items[2].qty",
		`{"id":"a","tags":[{"a":0,"b":1},{"b":1.0,"a":-0}]}`: "data.tags",
		`{"id":"a","items":[{"qty":1e999999999}]}`:           "data.items[0].qty",
		`{"id":"a","items":[{"qty":1e-999999999}]}`:          "data.items[0].qty",
	} {
		group.Go(func() {
			problems := s.Check("data", json.RawMessage(data))
			var fields []string
			for _, p := range problems {
				fields = append(fields, p.Field)
			}
			if strings.Join(fields, " ") != want || strings.Contains(problems.Error(), "SECRET") {
				t.Errorf("%s: got %q, want the fields %q", data, problems.Error(), want)
			}
		})
	}
	group.Wait()
}

func manyItems(item string, n int) json.RawMessage {
	return json.RawMessage(`{"id":"a","items":[` + strings.Repeat(item+",", n-1) + item + `]}`)
}

func TestLargeData(t *testing.T) {
	s := compile(t, orders)
	if problems := s.Check("data", manyItems(`{"qty":1}`, 100_000)); problems != nil {
		t.Error(problems)
	}
	if problems := s.Check("data", manyItems(`{}`, 1000)); len(problems) != 100 {
		t.Errorf("got %d problems, want 100", len(problems))
	}
}

func TestDrafts(t *testing.T) {
	for schema, refuses := range map[string]bool{
		`{"items":{"format":"email"}}`: false,
		`{"$schema":"http://json-schema.org/draft-07/schema#","items":[{"format":"email"}]}`: true,
		`{"prefixItems":[{"type":"integer"}]}`:                                               true,
		`{"$ref":"https://json-schema.org/draft/2020-12/schema"}`:                            true,
		`true`: false,
	} {
		if problems := compile(t, schema).Check("", json.RawMessage(`["x"]`)); (problems != nil) != refuses {
			t.Errorf("%s: got %v", schema, problems)
		}
	}
}

func TestRefusedSchemas(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for schema, want := range map[string]string{
		`{`:                                    "not JSON",
		`{"properties":{"a":{"minimum":"1"}}}`: "schema.properties.a.minimum: its type is string",
		`{"pattern":"("}`:                      "missing closing )",
		`{"$ref":"file://` + file + `"}`:       "nothing is loaded",
		`{"$schema":"file://` + file + `"}`:    "nothing is loaded",
		`{"$ref":"other.json"}`:                `"other.json"`,
		`{"$ref":"#/$defs/gone"}`:              "not found",
		`{"allOf":[{"$ref":"#"}]}`:             "refers to itself",
		`{"maximum":1e999999999}`:              "schema.maximum: the number",
		`{"pattern":"` + strings.Repeat("a{1000}", 200) + `"}`: "too large",
		`{"allOf":[` + strings.Repeat("{},", 5000) + `{}]}`:    "limit is 5000",
		`{"title":"` + strings.Repeat("a", 64<<10) + `"}`:      "64 KiB",
	} {
		if _, err := dataschema.Compile(json.RawMessage(schema)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.60s: got %q, want one line with %q", schema, err, want)
		}
	}
}

// doubling has definitions d0 to d40, each of which applies the next one twice.
func doubling(keyword, last string) string {
	var defs strings.Builder
	for i := range 40 {
		fmt.Fprintf(&defs, `"d%d":{"%s":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[3]d"}]},`, i, keyword, i+1)
	}
	return defs.String() + `"d40":` + last
}

var multiplying = map[string]string{
	"passing":   `{"$ref":"#/$defs/d0","$defs":{` + doubling("allOf", "true") + `}}`,
	"failing":   `{"$ref":"#/$defs/d0","$defs":{` + doubling("anyOf", "false") + `}}`,
	"recursive": `{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}],"minItems":2}`,
	"dynamic": `{"$ref":"inner","$defs":{"inner":{"$id":"inner","$dynamicRef":"#x","$defs":{"x":{"$dynamicAnchor":"x"}}},
		"a/b c":{"$dynamicAnchor":"x","$ref":"#/$defs/d0"},` + doubling("allOf", "true") + `}}`,
}

var nested = strings.Repeat("[", 60) + strings.Repeat("]", 60)

func TestReferencesThatMultiplyAreCutShort(t *testing.T) {
	for name, schema := range multiplying {
		if problems := compile(t, schema).Check("data", json.RawMessage(nested)); len(problems) != 1 || !strings.Contains(problems[0].Cause, "too much work") {
			t.Errorf("%s: got %v", name, problems)
		}
	}
}

func TestSlowPatternEndsAtTheDeadline(t *testing.T) {
	s := compile(t, `{"pattern":"`+strings.Repeat("[a-z]{1000}", 50)+`!"}`)
	if problems := s.Check("data", json.RawMessage(`"`+strings.Repeat("a", 1<<20)+`"`)); len(problems) != 1 || !strings.Contains(problems[0].Cause, "too much work") {
		t.Errorf("got %v", problems)
	}
	if problems := s.Check("data", json.RawMessage(`1`)); problems != nil {
		t.Errorf("the next check got %v", problems)
	}
}

func BenchmarkCheck(b *testing.B) {
	run := func(name, schema string, data json.RawMessage) {
		b.Run(name, func(b *testing.B) {
			s := compile(b, schema)
			b.ReportAllocs()
			for b.Loop() {
				_ = s.Check("data", data)
			}
		})
	}
	run("small", orders, manyItems(`{"qty":1}`, 3))
	run("large", orders, manyItems(`{"qty":1}`, 100_000))
	for name, schema := range multiplying {
		run("hostile/"+name, schema, json.RawMessage(nested))
	}
	run("hostile/large", multiplying["failing"], json.RawMessage(`"`+strings.Repeat("a", 1<<20)+`"`))
	run("hostile/padded", multiplying["failing"], json.RawMessage(`1`+strings.Repeat(" ", 1<<20)))
}
