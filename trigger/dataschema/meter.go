package dataschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A step is one subschema applied to one value. Steps bound a check's time and memory alike
// on every machine. The deadline is for work that they cannot foresee, such as a pattern's,
// so each step moves it by far more than a step takes on a busy machine.
const (
	baseSteps    = 200_000
	stepsPerByte = 2
	bytesPerStep = 32
	// levelsPerStep is the nesting that doubles a step's cost: each failure copies its path.
	levelsPerStep = 16
	timeLimit     = 2 * time.Second
	timePerStep   = 10 * time.Microsecond
)

var errTooCostly = errors.New("checking it against the schema takes too much work")

// meter is what is left to the check that is running.
type meter struct {
	steps    int
	deadline time.Time
	// tracksEvaluated is set if the schema has unevaluatedProperties or unevaluatedItems,
	// for which each subschema lists the members of its value.
	tracksEvaluated bool
}

func (m *meter) start(size, depth int) {
	m.steps = (baseSteps + stepsPerByte*size) / (1 + depth/levelsPerStep)
	m.deadline = time.Now().Add(timeLimit)
}

// spend panics when nothing is left, since the validator has no other way to stop.
func (m *meter) spend(steps int) {
	m.steps, m.deadline = m.steps-steps, m.deadline.Add(time.Duration(steps)*timePerStep)
	if m.steps < 0 || time.Until(m.deadline) < 0 {
		panic(errTooCostly)
	}
}

// mismatch is a failure that a guard found.
type mismatch string

func (m mismatch) Error() string { return string(m) }

// guard makes a subschema pay for its work before doing it. It poses as the subschema's
// format, which is the one hook that the validator calls before it descends.
//
// It also takes over const, enum and uniqueItems. The validator runs the first two before
// that hook, and its hash for the third lets chosen items collide.
func (m *meter) guard(s *jsonschema.Schema, applied int) {
	var choices []choice
	if s.Const != nil {
		choices = append(choices, newChoice([]any{*s.Const}))
	}
	if s.Enum != nil {
		choices = append(choices, newChoice(s.Enum.Values))
	}
	format, unique := s.Format, s.UniqueItems
	perMember, perObject, perItem := 1+len(s.PatternProperties), len(s.Required)/8+len(s.Dependencies)+len(s.DependentRequired), 1
	if m.tracksEvaluated {
		perMember, perItem = perMember+applied/2, perItem+applied/2
	}
	s.Const, s.Enum, s.UniqueItems = nil, nil, false
	s.Format = &jsonschema.Format{Validate: func(value any) error {
		steps := applied
		switch value := value.(type) {
		case map[string]any:
			steps += perObject + len(value)*perMember
		case []any:
			steps += len(value) * perItem
		case string:
			steps += len(value) / (8 * bytesPerStep)
			if format != nil && format.Name == "regex" {
				steps += len(value) * bytesPerStep // x{1000} compiles to a thousand instructions.
			}
		case json.Number:
			steps += digits(value) / bytesPerStep
		}
		m.spend(steps)

		for _, c := range choices {
			if !c.allowed[m.identity(value)] {
				return c.refusal
			}
		}
		if format != nil && format.Validate(value) != nil {
			return mismatch("it is not a valid " + format.Name)
		}
		if items, isList := value.([]any); isList && unique {
			return m.checkUnique(items)
		}
		return nil
	}}
}

func (m *meter) identity(value any) string {
	text := appendIdentity(nil, value)
	m.spend(len(text) / bytesPerStep)
	return string(text)
}

func (m *meter) checkUnique(items []any) error {
	seen := make(map[string]int)
	for i, item := range items {
		identity := m.identity(item)
		if earlier, repeated := seen[identity]; repeated {
			return mismatch(fmt.Sprintf("items %d and %d are equal, and all must differ", earlier, i))
		}
		seen[identity] = i
	}
	return nil
}

// choice is the values of an enum or a const, by identity.
type choice struct {
	allowed map[string]bool
	refusal error
}

func newChoice(values []any) choice {
	shown, _ := json.Marshal(values) // They were decoded from JSON.
	c := choice{map[string]bool{}, mismatch(oneLine("it is not one of " + string(shown)))}
	for _, value := range values {
		c.allowed[string(appendIdentity(nil, value))] = true
	}
	return c
}
