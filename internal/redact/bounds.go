package redact

import (
	"strings"
	"unicode/utf8"

	"github.com/belfry/belfry/trigger"
)

const (
	// Margin is how much to read past a cut, so that a secret across it is still found: the
	// longest header value, with every byte escaped.
	Margin = 64 << 10
	// ReadLimit is how much of a workflow's output Output needs to see.
	ReadLimit = trigger.MaxOutput + Margin

	maxError = 4 << 10
)

// Output returns what the run log keeps of a workflow's output, and whether that is not all.
func (s Secrets) Output(raw []byte) (output []byte, shortened bool) {
	return s.head(raw, trigger.MaxOutput)
}

// Error returns a message in the form of trigger.Outcome's Error.
func (s Secrets) Error(message string) string {
	text := strings.ToValidUTF8(strings.ReplaceAll(message[:min(len(message), maxError+Margin)], "\x00", ""), "\uFFFD")
	clean, _ := s.head([]byte(text), maxError)
	return string(clean)
}

// Tail returns about the last size bytes of raw, without secrets.
func (s Secrets) Tail(raw []byte, size int) []byte {
	start := max(0, len(raw)-size)
	for _, span := range s.find(raw) {
		if span[0] < start && start < span[1] {
			start = span[1]
		}
	}
	for range utf8.UTFMax - 1 {
		if start < len(raw) && !utf8.RuneStart(raw[start]) {
			start++
		}
	}
	return s.scrub(raw[start:], len(raw)-start)
}

func (s Secrets) head(raw []byte, limit int) ([]byte, bool) {
	kept, shortened := Cut(raw, limit)
	clean, grew := Cut(s.scrub(raw[:min(len(raw), limit+Margin)], len(kept)), limit)
	return clean, shortened || grew
}

// Cut shortens text to at most limit bytes, without splitting a character.
func Cut(text []byte, limit int) (kept []byte, shortened bool) {
	if len(text) <= limit {
		return text, false
	}
	end := limit
	for end > limit-utf8.UTFMax+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end], true
}
