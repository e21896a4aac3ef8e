// Package expr evaluates users' CEL expressions over an event.
//
// The one variable is event, with id (a string), data (any JSON) and meta (a map). The
// language is standard CEL with optional values. Every evaluation has the same budget of
// work, and ends with an error when that is spent. Everything here is safe for concurrent use.
package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

const (
	maxLength      = 4096
	maxNesting     = 100
	maxErrorLength = 200
)

var objectType = cel.MapType(cel.StringType, cel.DynType)

// environment declares event's fields under their full names too. CEL prefers the longest
// name, which gives each field its type and leaves the others unparsed.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable(nameEvent, objectType),
		cel.Variable(nameID, cel.StringType),
		cel.Variable(nameData, cel.DynType),
		cel.Variable(nameMeta, objectType),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ParserRecursionLimit(maxNesting),
		declareCharge(),
	)
})

// Filter decides whether an event runs.
type Filter struct{ program cel.Program }

// CompileFilter refuses text that cannot give a bool. Its error is one line.
func CompileFilter(text string) (*Filter, error) {
	program, err := compile(text, "true or false", types.BoolKind)
	if err != nil {
		return nil, err
	}
	return &Filter{program}, nil
}

// Match reports whether the event passes the filter.
func (f *Filter) Match(event *Event) (bool, error) {
	value, err := evaluate(f.program, event)
	if err != nil {
		return false, err
	}
	matched, ok := value.(types.Bool)
	if !ok {
		return false, wrongType(value.Type().TypeName(), "true or false")
	}
	return bool(matched), nil
}

// Key names the group of events that an event keeps its order in.
type Key struct{ program cel.Program }

const keyTypes = "a string, a number or a bool"

// CompileKey refuses text that cannot give a string, a number or a bool. Its error is one line.
func CompileKey(text string) (*Key, error) {
	program, err := compile(text, keyTypes, types.StringKind, types.IntKind, types.UintKind, types.DoubleKind, types.BoolKind)
	if err != nil {
		return nil, err
	}
	return &Key{program}, nil
}

// Of returns the event's key. A string comes back as it is, whatever its length and characters.
func (k *Key) Of(event *Event) (string, error) {
	value, err := evaluate(k.program, event)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case types.String:
		return string(value), nil
	case types.Int, types.Uint, types.Bool:
		return fmt.Sprint(value.Value()), nil
	case types.Double:
		if math.Abs(float64(value)) < 1e21 {
			return strconv.FormatFloat(float64(value)+0, 'f', -1, 64), nil
		}
		return fmt.Sprint(value.Value()), nil
	default:
		return "", wrongType(value.Type().TypeName(), keyTypes)
	}
}

func compile(text, want string, kinds ...types.Kind) (cel.Program, error) {
	if length := utf8.RuneCountInString(text); length > maxLength {
		return nil, fmt.Errorf("the expression has %d characters, and the limit is %d", length, maxLength)
	}
	if text = strings.TrimPrefix(text, "\uFEFF"); strings.TrimSpace(text) == "" {
		return nil, errors.New("the expression is empty")
	}
	env, err := environment()
	if err != nil {
		return nil, fmt.Errorf("set up CEL: %w", err)
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	tolls, err := addTolls(parsed.NativeRep())
	if err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	if err := checkFields(checked.NativeRep()); err != nil {
		return nil, err
	}
	if gives := checked.OutputType(); gives.Kind() != types.DynKind && !slices.Contains(kinds, gives.Kind()) {
		return nil, wrongType(gives.String(), want)
	}
	program, err := env.Program(checked, cel.CustomDecoratorV2(tolls.decorate), cel.OptimizeRegex(interpreter.MatchesRegexOptimization))
	if err != nil {
		return nil, errors.New(oneLine(err.Error()))
	}
	return program, nil
}

// checkFields refuses a field that no event has. Otherwise a slip such as event.payload
// would fail on every event.
func checkFields(tree *ast.AST) error {
	for _, node := range ast.MatchDescendants(ast.NavigateAST(tree), ast.KindMatcher(ast.SelectKind)) {
		of, field := node.AsSelect().Operand(), node.AsSelect().FieldName()
		isEvent := of.AsIdent() == nameEvent && tree.GetType(of.ID()).IsExactType(objectType)
		if isEvent && !slices.Contains([]string{nameID, nameData, nameMeta}, nameEvent+"."+field) {
			return errorAt(tree, node, fmt.Sprintf("event has no field %.40q, only id, data and meta", field))
		}
	}
	return nil
}

func evaluate(program cel.Program, event *Event) (ref.Val, error) {
	value, _, err := program.Eval(&evaluation{event: event, left: budget})
	if err != nil {
		return nil, errors.New(oneLine(err.Error()))
	}
	return value, nil
}

func wrongType(got, want string) error {
	return fmt.Errorf("the expression gives %.60s, not %s", got, want)
}

func firstIssue(issues *cel.Issues) error {
	first := issues.Errors()[0]
	return positioned(strings.TrimSuffix(first.Message, " (in container '')"), first.Location.Line(), first.Location.Column())
}

func errorAt(tree *ast.AST, node ast.Expr, cause string) error {
	at := tree.SourceInfo().GetStartLocation(node.ID())
	return positioned(cause, at.Line(), at.Column())
}

// positioned takes a column that counts from 0, and a line below 1 if there is no position.
func positioned(cause string, line, column int) error {
	if line < 1 {
		return errors.New(oneLine(cause))
	}
	return fmt.Errorf("%s (line %d, column %d)", oneLine(cause), line, max(column, 0)+1)
}

// oneLine makes a message that may quote users' text short, valid UTF-8 and free of control characters.
func oneLine(message string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", maxErrorLength, message))
}
