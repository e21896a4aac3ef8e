package expr

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// Work is counted in units of about one byte read or copied.
const (
	budget = 32 << 20

	perNode      = 32     // one node of an expression, in one turn of a loop
	perBuilt     = 128    // a list or an inner loop that such a turn begins
	perMap       = 768    // a map that it builds
	perItem      = 8      // an item of a list that is passed on
	perEntry     = 32     // an entry of a map that is passed on
	perCompared  = 64     // a value inside a list or a map that is compared
	perConverted = 8      // a byte that is parsed, and quoted if that fails
	perMatched   = 3      // a byte, for each instruction of a pattern
	perZone      = 40_000 // loading a time zone
)

const nameEvaluation = "@evaluation"

// evaluation is one run of an expression: its variables, and what is left of its budget.
type evaluation struct {
	event *Event
	left  int64
}

// ResolveName implements [interpreter.Activation].
func (e *evaluation) ResolveName(name string) (any, bool) {
	if name == nameEvaluation {
		return e, true
	}
	return e.event.variable(name)
}

// Parent implements [interpreter.Activation].
func (*evaluation) Parent() interpreter.Activation { return nil }

// spend ends the evaluation if the budget does not cover the cost. It panics, as CEL's own
// limit does, because || and exists would swallow an error; Eval recovers.
func (e *evaluation) spend(cost int64) {
	if e.left -= cost; e.left < 0 {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "the expression exceeds its cost limit on this event"})
	}
}

// toll pays for what is about to be done with a value.
type toll func(*evaluation, ref.Val)

func flat(cost int64) toll {
	return func(e *evaluation, _ ref.Val) { e.spend(cost) }
}

// perByte pays for text, and nothing for other values.
func perByte(cost int64) toll {
	return func(e *evaluation, value ref.Val) { e.spend(cost * (1 + textLength(value))) }
}

func textLength(value ref.Val) int64 {
	switch value := value.(type) {
	case types.String:
		return int64(len(value))
	case types.Bytes:
		return int64(len(value))
	default:
		return 0
	}
}

// shallow pays for a value's own length.
func shallow(e *evaluation, value ref.Val) {
	switch value := value.(type) {
	case traits.Lister:
		e.spend(perItem * int64(value.Size().(types.Int)))
	case traits.Mapper:
		e.spend(perEntry * int64(value.Size().(types.Int)))
	default:
		e.spend(textLength(value))
	}
}

// deep pays for everything in a value, as often as it appears there.
func deep(e *evaluation, value ref.Val) {
	e.spend(perCompared + textLength(value))
	switch value := value.(type) {
	case traits.Lister:
		for i := range value.Size().(types.Int) {
			deep(e, value.Get(i))
		}
	case traits.Mapper:
		for keys := value.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			deep(e, key)
			deep(e, value.Get(key))
		}
	case *types.Optional:
		if value.HasValue() {
			deep(e, value.GetValue())
		}
	}
}

// searched pays for the right side of in. Looking in a map costs only the key.
func searched(e *evaluation, value ref.Val) {
	if _, isMap := value.(traits.Mapper); !isMap {
		deep(e, value)
	}
}
