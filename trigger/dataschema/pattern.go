package dataschema

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxPatternSize bounds the instructions in all of a schema's patterns.
	maxPatternSize = 200_000
	// uninterrupted is the most instructions that a match runs between looks at the deadline.
	uninterrupted = 1 << 20
)

// pattern is a regular expression whose matches end at the meter's deadline.
type pattern struct {
	*regexp.Regexp
	size  int
	meter *meter
}

// patternEngine compiles each pattern of one schema once.
func (m *meter) patternEngine() jsonschema.RegexpEngine {
	known, total := map[string]*pattern{}, 0
	return func(source string) (jsonschema.Regexp, error) {
		if p, ok := known[source]; ok {
			return p, nil
		}
		parsed, err := syntax.Parse(source, syntax.Perl)
		if err != nil {
			return nil, err
		}
		p := &pattern{size: expandedSize(parsed), meter: m}
		if total += p.size; total > maxPatternSize {
			return nil, errors.New("the schema's patterns are too large once their repeats are written out")
		}
		if p.Regexp, err = regexp.Compile(source); err != nil {
			return nil, err
		}
		known[source] = p
		return p, nil
	}
}

func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

func (p *pattern) MatchString(text string) bool {
	if p.meter.spend(0); p.size*len(text) <= uninterrupted {
		return p.Regexp.MatchString(text)
	}
	return p.MatchReader(&watchedText{Reader: strings.NewReader(text), pattern: p})
}

// watchedText looks at the deadline as a match reads it.
type watchedText struct {
	*strings.Reader
	pattern *pattern
	work    int
}

func (w *watchedText) ReadRune() (rune, int, error) {
	if w.work += w.pattern.size; w.work > uninterrupted {
		w.work = 0
		w.pattern.meter.spend(0)
	}
	return w.Reader.ReadRune()
}
