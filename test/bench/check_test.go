package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestSinkReadsBothSidesBodies(t *testing.T) {
	now, due := time.Unix(5, 0), time.Unix(1, 2e6).UnixNano()
	for body, want := range map[string]arrival{
		`{"runId":"r1","scheduledAt":"1970-01-01T00:00:01.002Z","payload":` + string(data(7)) + `}`: {7, due, 5e9, "r1"},
		`{"data": {"pad": "x", "seq": 8}, "scheduledAt": "1970-01-01T00:00:01.002Z"}`:               {8, due, 5e9, ""},
		`{"runId":"r2","payload":null,"events":[{"data":` + string(data(9)) + `}]}`:                 {9, 0, 5e9, "r2"},
	} {
		if got := readArrival(now, []byte(body)); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
	for _, body := range []string{`{"runId":"r1"}`, `{"seq":7,"scheduledAt":"soon"}`} {
		if got := readArrival(now, []byte(body)); got.Seq != -1 {
			t.Errorf("%s was read as %+v", body, got)
		}
	}
	if got := len(data(123456)); got != 200 {
		t.Errorf("the data is %d bytes", got)
	}
}

func TestChecksCatchEachKindOfWrongDelivery(t *testing.T) {
	due := []time.Time{time.Unix(0, 10), time.Unix(0, 20)}
	first := arrival{Seq: 0, Due: 10, At: 10}
	for want, arrivals := range map[string][]arrival{
		"":            {first, {Seq: 1, Due: 20, At: 25}},
		"only 1 of 2": {first},
		"twice":       {first, first},
		"early":       {first, {Seq: 1, Due: 20, At: 19}},
		"but says":    {first, {Seq: 1, Due: 21, At: 25}},
		"lacks":       {first, {Seq: -1}},
		"was due at":  {first, {Seq: 1, At: 25}},
	} {
		wantError(t, checkOnce(arrivals, due), want)
	}

	event := arrival{Seq: 0, At: 10}
	for want, arrivals := range map[string][]arrival{
		"":                  {event, {Seq: 1, At: 25}},
		"only 1 of 2":       {event},
		"twice":             {event, event},
		"early":             {event, {Seq: 1, At: 19}},
		"has a scheduledAt": {event, {Seq: 1, Due: 20, At: 25}},
		"lacks":             {event, {Seq: -1}, {Seq: 2}},
	} {
		wantError(t, checkEvents(arrivals, due), want)
	}

	at := func(second int64) arrival { return arrival{Due: second * 1e9, At: second * 1e9} }
	for want, arrivals := range map[string][]arrival{
		"":             {at(5), at(65), at(125)},
		"ran 1 times":  {at(5), at(125)},
		"due 1s apart": {at(5), at(6)},
	} {
		_, err := checkMinutely(arrivals, 1, window{0, 120e9})
		wantError(t, err, want)
	}
}

func TestIngestAndCreateShareOneRiverStep(t *testing.T) {
	for chosen, want := range map[string]string{
		"ingest":        "belfry[ingest] river[ingest] ",
		"create":        "river[create] belfry[create] belfry[create] ",
		"create,ingest": "belfry[ingest] river[ingest create] belfry[create] belfry[create] ",
	} {
		opts := options{workloads: strings.Split(chosen, ","), sides: []string{belfrySide, riverSide}}
		got := ""
		for _, w := range workloads {
			for _, s := range w.steps {
				if names := w.serves(s, opts); len(names) > 0 {
					got += fmt.Sprintf("%s%v ", s.side, names)
				}
			}
		}
		if got != want {
			t.Errorf("%s: got steps %q, want %q", chosen, got, want)
		}
	}
}

func TestFiguresAndVerdicts(t *testing.T) {
	var arrivals []arrival
	for ms := range int64(200) {
		arrivals = append(arrivals, arrival{At: (200 - ms) * 1e6})
	}
	if p50, p99 := lateness(arrivals, 50), lateness(arrivals, 99); p50 != 100 || p99 != 198 {
		t.Errorf("of 1 to 200, the p50 is %v and the p99 %v", p50, p99)
	}
	if first, last := span(arrivals); first.UnixMilli() != 1 || last.UnixMilli() != 200 {
		t.Errorf("1 to 200 ms spans %v to %v", first, last)
	}
	for _, c := range []struct {
		figure       figure
		ours, theirs []float64
		want         string
	}{
		{herdP99, []float64{9, 1, 2}, []float64{4}, "0.5x yes"},
		{herdP99, []float64{2, 4}, []float64{4}, "0.75x NO"},
		{batchCreateRate, []float64{8}, []float64{2}, "4x NO"},
		{createRate, []float64{8}, []float64{2}, "4x yes"},
		{createRate, []float64{8}, nil, "- -"},
		{recurringP99, []float64{1001}, nil, "- NO"},
	} {
		if ratio, met := c.figure.judge(c.ours, c.theirs); ratio+" "+met != c.want {
			t.Errorf("%+v: got %s %s", c, ratio, met)
		}
	}
}
