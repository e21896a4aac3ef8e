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
	} {
		if got := readArrival(now, []byte(body)); got != want {
			t.Errorf("%s: got %+v, want %+v", body, got, want)
		}
	}
	if got := readArrival(now, data(7)); got.Seq != -1 {
		t.Errorf("a body with no due time was read as %+v", got)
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
	} {
		wantError(t, checkOnce(arrivals, due), want)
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

func TestFiguresAndVerdicts(t *testing.T) {
	var arrivals []arrival
	for ms := range int64(200) {
		arrivals = append(arrivals, arrival{At: (200 - ms) * 1e6})
	}
	if got := p99(arrivals); got != 198 {
		t.Errorf("the p99 of 1 to 200 is %v", got)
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
