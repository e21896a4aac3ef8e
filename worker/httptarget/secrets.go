package httptarget

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/belfry/belfry/trigger"
)

// minSecret is the length under which a value is too common to hunt for in replies.
const minSecret = 8

// secrets are the values that must not reach the run log, even if the workflow echoes them.
type secrets [][]byte

func (s *secrets) add(value string) {
	if len(value) >= minSecret {
		*s = append(*s, []byte(value))
	}
}

func (s *secrets) addHeader(name, value string) {
	switch http.CanonicalHeaderKey(name) {
	case "Accept", "Content-Type", "Host", "User-Agent":
		return
	}
	s.add(strings.TrimSpace(value))
	// The token of "Bearer TOKEN" may come back alone.
	if _, token, ok := strings.Cut(value, " "); ok {
		s.add(strings.TrimSpace(token))
	}
}

func (s secrets) scrub(text []byte) []byte {
	for _, secret := range s {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(trigger.Redacted))
		}
	}
	return text
}
