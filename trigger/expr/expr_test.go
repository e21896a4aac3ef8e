package expr_test

import (
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/belfry/belfry/trigger/expr"
)

func order() *expr.Event {
	return expr.NewEvent("e1", json.RawMessage(`{"n":3,"whole":3.0,"e":1e3,"price":2.5,"big":9007199254740993,
		"huge":18446744073709551615,"name":"Ada","key":"n","none":null,"items":[{"qty":1},{"qty":7}]}`), json.RawMessage(`{"topic":"orders"}`))
}

func match(t testing.TB, text string, event *expr.Event) (bool, error) {
	t.Helper()
	f, err := expr.CompileFilter(text)
	if err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
	return f.Match(event)
}

func TestFilters(t *testing.T) {
	for _, text := range []string{
		`event.id == "e1" && event.meta.topic.startsWith("ord") && event["id"] == "e1"`,
		`event.data.n == 3.0 && event.data.whole % 2 == 1 && event.data.price > 2 && event.data.n < 3.5 && size(event.id) < 2.5`,
		`event.data.big == 9007199254740993 && event.data.big != 9007199254740992 && event.data.huge > event.data.big`,
		`has(event.data) && has(event.data.name) && !has(event.data.gone) && event.data.none == null`,
		`event.data.?gone.orValue(1) == 1 && optional.of(event.id).hasValue() && event.data[?event.data.key].value() == 3`,
		`event.data.items.exists(i, i.qty > 5) && event.data.items.exists_one(event, event.qty == 1)`,
		`[{"id": 4}].all(event, event.id == 4)`,
		`event.data.items.filter(i, i.qty > 0).map(i, i.qty * 2) == [2, 14]`,
		`event.data[event.data.key] + 1 == 4 && event.data.n in [1, 3] && "topic" in event.meta && {event.id: 1}["e1"] == 1`,
		`event.data.name.matches("^(?i)a") && matches(event.id, "1$") && (event.data.n > 1 ? event.data : event.meta).n + 1 == 4`,
		`timestamp("2027-01-01T00:00:00Z").getHours("Asia/Tokyo") == 9 && type(event.data.e) == int`,
	} {
		if got, err := match(t, text, order()); !got || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
		if got, err := match(t, "!("+text+")", order()); got || err != nil {
			t.Errorf("not %s: got %v, %v", text, got, err)
		}
	}
	if got, err := match(t, `event.data == null && event.meta == {}`, expr.NewEvent("", nil, nil)); !got || err != nil {
		t.Errorf("empty event: got %v, %v", got, err)
	}
}

func TestKeys(t *testing.T) {
	for text, want := range map[string]string{
		"event.data.name": "Ada", "event.data.whole": "3", "event.data.e": "1000", "event.data.price": "2.5",
		"event.data.big": "9007199254740993", "event.data.huge": "18446744073709551615", "event.data.n > 1": "true",
		"event.data.price * 4e6": "10000000", `event.id + string(event.data.whole)`: "e13",
		"event.data.none": "", "event.data.items": "", "event.data.gone": "",
	} {
		key, err := expr.CompileKey(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if got, err := key.Of(order()); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
	if _, err := expr.CompileKey("event.meta"); err == nil {
		t.Error("a map was taken as a key")
	}
}

func checkError(t *testing.T, text string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.ContainsAny(err.Error(), "\n\x00") ||
		!utf8.ValidString(err.Error()) || utf8.RuneCountInString(err.Error()) > 250 {
		t.Errorf("%.80s: got %.300q, want a short line with %q", text, err, want)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		" ":                                "empty",
		"true &&\n  event.id = 1":          "line 2, column 12",
		"size(evnt.id) > 1":                "(line 1, column 10)",
		"event.payload.n > 1":              `no field "payload"`,
		"event.id":                         "gives string, not true or false",
		"event.id == 1":                    "(string, int)",
		`event.id.matches("(")`:            "missing closing )",
		`event.id.matches(event.id)`:       "in quotes",
		strings.Repeat("(", 2000) + "true": "recursion",
		strings.Repeat("é", 4097):          "limit is 4096",
	} {
		_, err := expr.CompileFilter(text)
		checkError(t, text, err, want)
	}
}

func TestFailuresAreShortLines(t *testing.T) {
	event := expr.NewEvent("\xff\x00\n"+strings.Repeat("é", 999), json.RawMessage(`{"n":1}`), json.RawMessage(`{} x`))
	for text, want := range map[string]string{
		"event.data[event.id] == 1": "no such key", "event.data.n": "gives int", "event.meta.a == 1": "event.meta is not JSON",
	} {
		_, err := match(t, text, event)
		checkError(t, text, err, want)
	}
}

func large() *expr.Event {
	return expr.NewEvent("e", json.RawMessage(`{"m":{"a":1},"s":"`+strings.Repeat("a", 1<<19)+`","l":[0`+strings.Repeat(",0", 1<<18)+`]}`), nil)
}

var hostile = map[string]string{
	"loops":       `event.data.l.all(a, event.data.l.all(b, a == b)) || true`,
	"literals":    strings.Repeat("[1,2,3,4,5,6,7,8].all(a, ", 12) + "true" + strings.Repeat(")", 12),
	"strings":     "[event.data.s]" + strings.Repeat(".map(a, a + a)", 30) + ".size() > 0",
	"lists":       "[event.data.l]" + strings.Repeat(".map(a, a + a)", 30) + ".exists(l, 1 in l)",
	"comparison":  "[[1]]" + strings.Repeat(".map(a, [a, a, a, a])", 20) + ".all(a, a == a)",
	"types":       "[1]" + strings.Repeat(".map(a, {a: a})", 30) + ".size() > 0 && event.data.l.all(a, a in event.data.l)",
	"deepTypes":   "[1]" + strings.Repeat(".map(a, [[[[optional.of([[[a]]])]]]])", 45) + ".size() > 0 && event.data.l.all(a, a in event.data.l)",
	"pattern":     `event.data.s.matches("[a-z]{1000}b")`,
	"keys":        `event.data.l.exists(a, event.data.m[event.data.s] == 1)`,
	"conversions": `event.data.l.exists(a, timestamp(event.data.s) > timestamp(0))`,
	"zones":       `event.data.l.all(a, timestamp(a).getHours("Europe/Paris") < 30)`,
	"errors":      `event.data.l.exists(a, a.b.c == 1 || a / 0 == 1)`,
	"maps":        `event.data.l.map(a, {"a": {"b": {"c": [a]}}}).size() > 0`,
}

func TestCostIsBounded(t *testing.T) {
	event := large()
	for name, text := range hostile {
		_, err := match(t, text, event)
		checkError(t, name, err, "cost limit")
	}
}

func TestOrdinaryWorkOnLargeDataIsWithinTheLimit(t *testing.T) {
	data := `[` + strings.Repeat(`{"sku":"a-1","qty":1},`, 47_000) + `{"sku":"b","qty":9}]`
	const text = `event.data != null && event.data.exists(i, i.qty > 5 && i.sku == "b")`
	if got, err := match(t, text, expr.NewEvent("e", json.RawMessage(data), nil)); !got || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConcurrentUse(t *testing.T) {
	f, err := expr.CompileFilter(`event.data.items.map(i, i.qty) == [1, 7]`)
	if err != nil {
		t.Fatal(err)
	}
	event := order()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got, err := f.Match(event); !got || err != nil {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
	group.Wait()
}

func BenchmarkMatch(b *testing.B) {
	run := func(name, text string, event func() *expr.Event) {
		b.Run(name, func(b *testing.B) {
			f, err := expr.CompileFilter(text)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				_, _ = f.Match(event())
			}
		})
	}
	run("small", `event.data.n > 1 && event.data.name == "Ada"`, order)
	run("large", `event.data.m.a == 1`, large)
	parsed := large()
	_, _ = match(b, "event.data != null", parsed)
	for name, text := range hostile {
		run("hostile/"+name, text, func() *expr.Event { return parsed })
	}
}
