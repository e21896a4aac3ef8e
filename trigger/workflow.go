package trigger

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"golang.org/x/net/http/httpguts"

	"github.com/belfry/belfry/trigger/input"
)

// WorkflowSettings is what users write of a workflow.
type WorkflowSettings struct {
	Name   string `json:"name" required:"true" minLength:"1" maxLength:"255" doc:"Unique in the project; belfry.* is reserved"`
	Active bool   `json:"active" default:"true"`
	Definition
	MaxConcurrency int `json:"maxConcurrency" minimum:"1" maximum:"10000" default:"256" doc:"Runs at once from each worker"`
}

// Definition is what a workflow does: the part that its digest covers.
type Definition struct {
	Target    Target `json:"target" required:"true"`
	TimeoutMs int    `json:"timeoutMs" minimum:"1" maximum:"604800000" default:"300000" doc:"For each attempt"`
}

// Target is where a workflow's runs are sent.
type Target struct {
	Type    string            `json:"type" required:"true" enum:"http"`
	URL     string            `json:"url" required:"true" minLength:"1" maxLength:"4096"`
	Method  string            `json:"method" enum:"POST,PUT,PATCH,DELETE,GET" default:"POST"`
	Headers map[string]string `json:"headers,omitempty" anyCase:"true" doc:"A value is a secret, shown as [redacted], or cfg:KEY"`
	Body    string            `json:"body" enum:"envelope,data" default:"envelope" doc:"data sends the event's data alone"`
}

// BodyData is the Target.Body that sends an event's data without the envelope.
const BodyData = "data"

// Workflow is the work that triggers start.
type Workflow struct {
	ID        uuid.UUID `json:"id"`
	ProjectID string    `json:"projectId"`
	WorkflowSettings
	Version       int64     `json:"version"`
	CreatedAt     time.Time `json:"createdAt"`
	UpdatedAt     time.Time `json:"updatedAt"`
	SigningSecret string    `json:"-"`
}

// Redacted stands for a secret in a reply. Sent back as a header's value, it keeps the value.
const Redacted = "[redacted]"

const (
	maxHeaders     = 64
	maxHeaderBytes = 8 << 10
)

// ConfigKey returns KEY for a value of the form cfg:KEY.
func ConfigKey(value string) (key string, ok bool) { return strings.CutPrefix(value, "cfg:") }

// ConfigKeys lists the app config that the target uses.
func (t *Target) ConfigKeys() []string {
	var keys []string
	for _, value := range t.Headers {
		if key, ok := ConfigKey(value); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Public returns the target without its secrets.
func (t Target) Public() Target {
	t.Headers = maps.Clone(t.Headers)
	for name, value := range t.Headers {
		if _, ok := ConfigKey(value); !ok {
			t.Headers[name] = Redacted
		}
	}
	return t
}

// KeepSecrets puts back the values of old that came back redacted.
func (t *Target) KeepSecrets(old Target) {
	for name, value := range t.Headers {
		for oldName, kept := range old.Headers {
			if value == Redacted && strings.EqualFold(name, oldName) {
				t.Headers[name] = kept
			}
		}
	}
}

// Digest identifies the definition. It leaves secrets out, so that it cannot be used to guess them.
func (d Definition) Digest() string {
	d.Target = d.Target.Public()
	return digest(&d)
}

// Timeout is how long one attempt may take.
func (d *Definition) Timeout() time.Duration { return time.Duration(d.TimeoutMs) * time.Millisecond }

// Check adds what is wrong with the settings to problems.
func (s *WorkflowSettings) Check(problems *input.Problems) {
	checkName(s.Name, problems)
	if strings.HasPrefix(strings.ToLower(s.Name), "belfry.") {
		problems.Add("name", "names that begin with belfry. are reserved", "choose another name")
	}
	s.Target.URL = strings.TrimSpace(s.Target.URL)
	checkURL(s.Target.URL, problems)
	checkHeaders(s.Target.Headers, problems)
}

func checkURL(text string, problems *input.Problems) {
	const field, example = "target.url", "write it as https://host/path"
	parsed, err := url.Parse(text)
	switch {
	case err != nil:
		problems.Add(field, "it is not a URL", example)
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		problems.Add(field, "it does not begin with http:// or https://", example)
	case parsed.Hostname() == "":
		problems.Add(field, "it has no host", example)
	case strings.Contains(parsed.RawQuery, " "):
		problems.Add(field, "its query holds a space", "write the space as %20")
	case parsed.User != nil:
		problems.Add(field, "it holds credentials, which viewers could read", "send them in an Authorization header")
	case parsed.Port() != "":
		if port, err := strconv.ParseUint(parsed.Port(), 10, 16); err != nil || port == 0 {
			problems.Add(field, "its port is out of range", "use 1 to 65535")
		}
	}
}

func checkHeaders(headers map[string]string, problems *input.Problems) {
	if len(headers) > maxHeaders {
		problems.Add("target.headers", fmt.Sprintf("there are %d", len(headers)), fmt.Sprintf("use at most %d", maxHeaders))
		return
	}
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		field, lower, value := "target.headers."+name, strings.ToLower(name), headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			problems.Add(field, "it is not a header name", "use letters, digits and hyphens")
		case isReservedHeader(lower):
			problems.Add(field, "Belfry sets this header", "remove it")
		case seen[lower] != "":
			problems.Add(field, "it is the same header as "+seen[lower], "keep one of them")
		case value == Redacted:
			problems.Add(field, Redacted+" stands for a stored value, and there is none", "send the real value")
		default:
			CheckHeaderValue(field, value, problems)
		}
		seen[lower] = name
	}
}

// CheckHeaderValue refuses a value that cannot be sent in a header.
func CheckHeaderValue(field, value string, problems *input.Problems) {
	if !httpguts.ValidHeaderFieldValue(value) {
		problems.Add(field, "the value holds a line break or control character, which a header cannot carry", "remove it")
	}
	if len(value) > maxHeaderBytes {
		problems.Add(field, "the value is too long for a header", fmt.Sprintf("keep it within %d bytes", maxHeaderBytes))
	}
}

func isReservedHeader(lower string) bool {
	switch lower {
	case "webhook-id", "webhook-timestamp", "webhook-signature",
		"content-length", "transfer-encoding", "connection", "upgrade", "trailer":
		return true
	}
	return strings.HasPrefix(lower, "belfry-")
}
