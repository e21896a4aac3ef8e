package trigger

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/belfry/belfry/trigger/input"
)

// The types of target.
const (
	TargetHTTP     = "http"
	TargetHandler  = "handler"
	TargetCommand  = "command"
	TargetTemporal = "temporal"
)

// Target is where a workflow's runs are sent. The fields of other types than its own are zero.
type Target struct {
	Type string `json:"type" required:"true" enum:"http,handler,command,temporal" doc:"A PATCH that changes it starts the target afresh"`

	URL        string            `json:"url,omitempty" of:"http" needed:"true" minLength:"1" maxLength:"4096" doc:"Required for http"`
	Method     string            `json:"method,omitempty" of:"http" enum:"POST,PUT,PATCH,DELETE,GET" usually:"POST" doc:"For http. Default: POST."`
	Headers    map[string]string `json:"headers,omitempty" of:"http" anyCase:"true" doc:"For http. A value is a secret, shown as [redacted], or cfg:KEY."`
	Body       string            `json:"body,omitempty" of:"http" enum:"envelope,data" usually:"envelope" doc:"For http. data sends the event's data alone. Default: envelope."`
	Completion string            `json:"completion,omitempty" of:"http" enum:"response,callback" usually:"response" doc:"For http. With callback a 2xx only means accepted. Default: response."`

	Name string `json:"name,omitempty" of:"handler,command" needed:"true" doc:"Required for handler and command: the name that the operator gave it"`

	IntegrationID uuid.UUID `json:"integrationId,omitzero" of:"temporal" needed:"true" doc:"Required for temporal"`
	WorkflowType  string    `json:"workflowType,omitempty" of:"temporal" needed:"true" minLength:"1" maxLength:"250" doc:"Required for temporal"`
	TaskQueue     string    `json:"taskQueue,omitempty" of:"temporal" needed:"true" minLength:"1" maxLength:"250" doc:"Required for temporal"`
}

const (
	// BodyData is the Target.Body that sends an event's data without the envelope.
	BodyData = "data"
	// CompletionCallback is the Target.Completion under which a 2xx only means accepted.
	CompletionCallback = "callback"
)

// Redacted stands for a secret in a reply. Sent back in the secret's place, it keeps the value.
const Redacted = "[redacted]"

// ConfigKey returns KEY for a value of the form cfg:KEY.
func ConfigKey(value string) (key string, ok bool) { return strings.CutPrefix(value, "cfg:") }

// ResolveValue returns a field's value, or for cfg:KEY the app config's.
func ResolveValue(field, value string, appConfig map[string]string, problems *input.Problems) string {
	if key, ok := ConfigKey(value); ok {
		if value, ok = appConfig[key]; !ok {
			problems.Add(field, "there is no app config "+input.Quote(key), "set it first, with PUT /v1/config/{key}")
		}
	}
	return value
}

func refuseRedacted(field string, problems *input.Problems) {
	problems.Add(field, Redacted+" stands for a stored value, and there is none", "send the real value")
}

func configKeys(values []string) []string {
	var keys []string
	for _, value := range values {
		if key, ok := ConfigKey(value); ok {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// public is what a reply shows of a secret.
func public(value string) string {
	if _, ok := ConfigKey(value); ok {
		return value
	}
	return Redacted
}

// ConfigKeys lists the app config that the target uses.
func (t *Target) ConfigKeys() []string { return configKeys(slices.Collect(maps.Values(t.Headers))) }

// Public returns the target without its secrets.
func (t Target) Public() Target {
	t.Headers = maps.Clone(t.Headers)
	for name, value := range t.Headers {
		t.Headers[name] = public(value)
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

// IsLocal is true of the targets that only a worker with an Offer for them can run.
func (t *Target) IsLocal() bool { return t.Type == TargetHandler || t.Type == TargetCommand }

func (t *Target) check(problems *input.Problems) {
	if t.Type == TargetHTTP || t.URL != "" {
		t.URL = strings.TrimSpace(t.URL)
		checkURL(t.URL, problems)
	}
	checkHeaders(t.Headers, problems)
	if t.IsLocal() && !IsOfferName(t.Name) {
		problems.Add("target.name", input.Quote(t.Name)+" is not the name of a "+t.Type, OfferNameRule)
	}
	if t.Type == TargetTemporal {
		trimRequired("target.workflowType", &t.WorkflowType, problems)
		trimRequired("target.taskQueue", &t.TaskQueue, problems)
	}
}

func trimRequired(field string, text *string, problems *input.Problems) {
	if *text = strings.TrimSpace(*text); *text == "" {
		problems.Add(field, "it is blank", "give it a value")
	}
}

// Offer is a handler or a command that a worker has.
type Offer struct {
	Type     string   `json:"type"`
	Name     string   `json:"name"`
	Projects []string `json:"projects"`
}

// NewOffer returns an offer to the projects, or to the default project if there are none.
func NewOffer(targetType, name string, projects []string) Offer {
	if len(projects) == 0 {
		projects = []string{DefaultProject}
	}
	return Offer{targetType, name, projects}
}

// Serves reports whether a project's target means this offer, and may use it.
func (o Offer) Serves(projectID string, t *Target) bool {
	return o.Type == t.Type && o.Name == t.Name && slices.Contains(o.Projects, projectID)
}

// OfferNameRule says what IsOfferName takes.
const OfferNameRule = "use 1 to 255 printable characters, with no space at either end"

var offerName = regexp.MustCompile(`^[^\pC\x{FFFD}]{1,255}$`)

// IsOfferName reports whether a handler or a command may have the name.
func IsOfferName(name string) bool {
	return offerName.MatchString(name) && name == strings.TrimSpace(name)
}
