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
	"unicode/utf8"

	"github.com/belfry/belfry/trigger"
)

// overRead is read past the output's limit, so that a secret across the cut is still found:
// the longest header value, with every byte escaped.
const overRead = 64 << 10

// read turns a workflow's reply into an outcome. An error is a failed attempt.
func (t *Target) read(response *http.Response, envelope *trigger.Envelope, now time.Time) (trigger.Outcome, error) {
	outcome := trigger.Outcome{Status: response.StatusCode}
	var body []byte
	// The body of a 101 is the connection itself, which no time-out would end.
	if response.Body != http.NoBody && response.StatusCode != http.StatusSwitchingProtocols {
		var err error
		if body, err = io.ReadAll(io.LimitReader(response.Body, trigger.MaxOutput+overRead)); err != nil {
			return outcome, fmt.Errorf("the workflow's reply broke off: %w", err)
		}
		kept, shortened := cut(body, trigger.MaxOutput)
		outcome.Output, outcome.OutputCut = cut(t.secrets.scrub(body, len(kept)), trigger.MaxOutput)
		outcome.OutputCut = outcome.OutputCut || shortened
	}

	var err error
	switch class := response.StatusCode / 100; {
	case response.StatusCode == http.StatusMultiStatus:
		err = partialFailure(body, envelope.Events)
	case class == 3:
		err = fmt.Errorf("the workflow answered %d, and redirects are not followed", response.StatusCode)
	case class != 2:
		start, _ := cut(outcome.Output, 200)
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("the workflow answered %d: %s", response.StatusCode, strings.TrimSpace(string(start))), ": "))
	}
	if err != nil {
		outcome.Final = strings.EqualFold(response.Header.Get("Belfry-Retry"), "false")
		outcome.RetryAfter = retryAfter(response.Header.Get("Retry-After"), now)
	}
	return outcome, err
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

// cut shortens text to at most limit bytes, without splitting a character.
func cut(text []byte, limit int) (kept []byte, shortened bool) {
	if len(text) <= limit {
		return text, false
	}
	end := limit
	for end > limit-utf8.UTFMax+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], true
}
