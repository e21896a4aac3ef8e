package httptarget

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/belfry/belfry/internal/redact"
	"github.com/belfry/belfry/trigger"
	"github.com/belfry/belfry/trigger/input"
)

// read turns a workflow's reply into an outcome. An error is a failed attempt.
func (t *Target) read(response *http.Response, call *trigger.Call, secrets redact.Secrets) (trigger.Outcome, error) {
	outcome := trigger.Outcome{Status: response.StatusCode, Partial: response.StatusCode == http.StatusMultiStatus}
	if values := response.Header["Belfry-Usage"]; values != nil {
		outcome.Usage = t.usage(values[0], secrets)
	}
	var body []byte
	// The body of a 101 is the connection itself, which no time-out would end.
	if response.Body != http.NoBody && response.StatusCode != http.StatusSwitchingProtocols {
		var err error
		if body, err = io.ReadAll(io.LimitReader(response.Body, redact.ReadLimit)); err != nil {
			return outcome, fmt.Errorf("the workflow's reply broke off: %w", err)
		}
		outcome.Output, outcome.OutputCut = secrets.Output(body)
	}

	var err error
	switch class := response.StatusCode / 100; {
	case class == 2 && t.callback:
		outcome.Accepted = true
	case outcome.Partial:
		err = partialFailure(body, call.Envelope.Events)
	case class == 3:
		err = fmt.Errorf("the workflow answered %d, and redirects are not followed", response.StatusCode)
	case class != 2:
		start, _ := redact.Cut(outcome.Output, 200)
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("the workflow answered %d: %s", response.StatusCode, strings.TrimSpace(string(start))), ": "))
	}
	if err != nil {
		outcome.Final = strings.EqualFold(response.Header.Get("Belfry-Retry"), "false")
		outcome.RetryAfter = retryAfter(response.Header.Get("Retry-After"), call.Now)
	}
	return outcome, err
}

// usage reads a Belfry-Usage header. A bad one fails no attempt, since the work is done.
func (t *Target) usage(header string, secrets redact.Secrets) map[string]int64 {
	clean, _ := secrets.Output([]byte(header))
	usage, problems := input.New[map[string]int64](clean)
	err := trigger.CheckUsage(usage)
	if len(problems) > 0 {
		err = errors.New("it is not a JSON object of whole numbers")
	}
	if err != nil {
		t.warnOnce.Do(func() { t.log.Warn("the workflow's Belfry-Usage header is ignored", "error", err) })
		return nil
	}
	return usage
}

// partialFailure reads the body of a 207.
func partialFailure(body []byte, events []trigger.Event) error {
	var reply struct{ Failed []string }
	if json.Unmarshal(body, &reply) != nil || reply.Failed == nil {
		return errors.New(`the workflow answered 207 without a readable {"failed": [event ids]}`)
	}
	for _, id := range reply.Failed {
		if !slices.ContainsFunc(events, func(e trigger.Event) bool { return e.ID == id }) {
			return errors.New("the workflow answered 207 and listed an event that the run does not have")
		}
	}
	if len(reply.Failed) > 0 {
		return errors.New("the workflow answered 207 and listed the event as failed")
	}
	return nil
}

// retryAfter reads the header's two forms, seconds and a date.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return at.Sub(now)
	}
	return 0
}
