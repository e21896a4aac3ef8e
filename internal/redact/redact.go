// Package redact makes a workflow's output and errors fit for the run log: bounded, and without secrets.
package redact

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/belfry/belfry/trigger"
)

// A value shorter than this is too common to hunt for in replies: to redact every "v2" or
// "true" would spoil them. The bar is lower for one that is known to be a credential.
const (
	minSecret     = 8
	minCredential = 4
)

var (
	credentialName = regexp.MustCompile(`(?i)auth|token|key|secret|pass|cookie|credential|signature`)
	alphanumerics  = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// Secrets are the values that must not reach the run log, even if the workflow echoes them.
type Secrets []secret

type secret struct {
	value []byte
	// core is its longest part that no encoder escapes. Most replies are cleared by this alone.
	core []byte
}

// Add adds a credential.
func (s *Secrets) Add(credential string) { s.add(credential, minCredential) }

// AddVariable adds an environment variable's value if its name suggests a credential, and the
// password of one that is a URL.
func (s *Secrets) AddVariable(name, value string) {
	if credentialName.MatchString(name) {
		s.Add(value)
	}
	if parsed, err := url.Parse(value); err == nil {
		password, _ := parsed.User.Password()
		s.Add(password)
	}
}

func (s *Secrets) add(value string, minLength int) {
	if value = strings.TrimSpace(value); len(value) < minLength {
		return
	}
	core := slices.MaxFunc(append(alphanumerics.FindAllString(value, -1), ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	*s = append(*s, secret{[]byte(value), []byte(core)})
	if inQuery := strings.ReplaceAll(value, " ", "+"); inQuery != value {
		*s = append(*s, secret{[]byte(inQuery), []byte(core)})
	}
}

// AddHeader adds a header's value, and the parts of it that may come back alone.
func (s *Secrets) AddHeader(name, value string, fromConfig bool) {
	name, minLength := http.CanonicalHeaderKey(name), minSecret
	if fromConfig || credentialName.MatchString(name) {
		minLength = minCredential
	} else if name == "Accept" || name == "Content-Type" || name == "Host" || name == "User-Agent" {
		return
	}
	s.add(value, minLength)
	if _, token, ok := strings.Cut(value, " "); ok {
		s.add(token, minLength)
	}
	request := http.Request{Header: http.Header{name: {value}}}
	if user, password, ok := request.BasicAuth(); ok {
		s.add(user, minSecret) // Some APIs take their key as the user.
		s.add(password, minCredential)
	}
	for _, cookie := range request.Cookies() {
		s.add(cookie.Value, minSecret)
	}
}

// find lists where in text the secrets are, in order of their start.
func (s Secrets) find(text []byte) (spans [][2]int) {
	var all []reading
	for _, secret := range s {
		if !bytes.Contains(text, secret.core) {
			continue
		}
		if all == nil {
			all = readings(text)
		}
		for _, r := range all {
			for from := 0; ; {
				i := bytes.Index(r.text[from:], secret.value)
				if i < 0 {
					break
				}
				start := from + i
				from = start + len(secret.value)
				spans = append(spans, [2]int{r.offset(start), r.offset(from)})
			}
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return cmp.Compare(a[0], b[0]) })
	return spans
}

// scrub returns text[:end] without the secrets that begin in it, also those that overlap or go past end.
func (s Secrets) scrub(text []byte, end int) []byte {
	var clean []byte
	done := 0
	for _, span := range s.find(text) {
		if span[0] >= end {
			break
		}
		if span[0] >= done {
			clean = append(append(clean, text[done:span[0]]...), trigger.Redacted...)
		}
		done = max(done, span[1])
	}
	if clean == nil {
		return text[:end]
	}
	return append(clean, text[min(done, end):end]...)
}
