package main

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// sinkVariable holds an address, and makes this program the sink that listens there.
const sinkVariable = "BENCH_SINK_LISTEN"

// arrival is one request at the sink. Times are Unix nanoseconds.
type arrival struct {
	// Seq is the number in the run's data, or -1 if the body could not be read.
	Seq int
	// Due is the run's scheduledAt, or 0 if it has none.
	Due int64
	At  int64
	// RunID is empty for River.
	RunID string
}

// serveSink answers 200 at once. It shares the cores with what is measured, so it picks three
// fields out of each body without parsing the rest.
func serveSink(addr string) error {
	var mu sync.Mutex
	var arrivals []arrival
	sofar := func() []arrival {
		mu.Lock()
		defer mu.Unlock()
		return arrivals
	}
	return fasthttp.ListenAndServe(addr, func(c *fasthttp.RequestCtx) {
		switch string(c.Path()) {
		case "/run":
			a := readArrival(time.Now(), c.PostBody())
			mu.Lock()
			arrivals = append(arrivals, a)
			mu.Unlock()
		case "/count":
			from, _ := strconv.ParseInt(string(c.QueryArgs().Peek("from")), 10, 64)
			to, _ := strconv.ParseInt(string(c.QueryArgs().Peek("to")), 10, 64)
			count := 0
			for _, a := range sofar() {
				if (window{from, to}).holds(a) {
					count++
				}
			}
			fmt.Fprint(c, count)
		case "/arrivals":
			if err := gob.NewEncoder(c).Encode(sofar()); err != nil {
				c.Error(err.Error(), fasthttp.StatusInternalServerError)
			}
		default:
			c.NotFound()
		}
	})
}

func readArrival(now time.Time, body []byte) arrival {
	a := arrival{At: now.UnixNano(), RunID: string(field(body, `"runId":`))}
	var err error
	if a.Seq, err = strconv.Atoi(string(field(body, `"seq":`))); err != nil {
		a.Seq = -1
	}
	if text := field(body, `"scheduledAt":`); len(text) > 0 {
		var due time.Time
		if due.UnmarshalText(text) != nil {
			a.Seq = -1
		}
		a.Due = due.UnixNano()
	}
	return a
}

// field is the first plain string or number after a key, with or without the space that
// Postgres's jsonb puts before it.
func field(body []byte, key string) []byte {
	_, rest, _ := bytes.Cut(body, []byte(key))
	rest = bytes.TrimLeft(rest, ` "`)
	return rest[:max(0, bytes.IndexAny(rest, `",}`))]
}
