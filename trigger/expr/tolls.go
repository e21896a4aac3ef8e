package expr

import (
	"fmt"
	"regexp/syntax"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// CEL's own cost limit charges for a call after it has run, and by the outer size of its
// arguments, so one comparison or match may run for minutes. Instead, each costly argument
// is wrapped in a call that pays first. No user can write that function's name.
const chargeFunction = "@charge"

const maxPatternSize = 10_000

func declareCharge() cel.EnvOption {
	t := cel.TypeParamType("T")
	return cel.Function(chargeFunction, cel.Overload("charge", []*cel.Type{t}, t, cel.UnaryBinding(func(v ref.Val) ref.Val { return v })))
}

// tolls gives what each call of chargeFunction pays, by the call's id.
type tolls map[int64]toll

func (t tolls) decorate(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := node.(interpreter.InterpretableCall); ok && call.Function() == chargeFunction {
		return &gate{id: call.ID(), inner: call.Args()[0], toll: t[call.ID()]}, nil
	}
	return node, nil
}

// gate is a planned call of chargeFunction.
type gate struct {
	id    int64
	inner interpreter.InterpretableV2
	toll  toll
}

func (g *gate) ID() int64 { return g.id }

func (g *gate) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, g.Exec)
}

func (g *gate) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := g.inner.Exec(frame)
	e, _ := frame.ResolveName(nameEvaluation)
	g.toll(e.(*evaluation), value)
	return value
}

// rewriter adds the calls of chargeFunction to a parsed expression.
type rewriter struct {
	tree    *ast.AST
	factory ast.ExprFactory
	nextID  int64
	tolls   tolls
}

func addTolls(tree *ast.AST) (tolls, error) {
	r := &rewriter{tree: tree, factory: ast.NewExprFactory(), nextID: ast.MaxID(tree), tolls: tolls{}}
	for _, node := range nodesOf(tree.Expr()) {
		switch node.Kind() {
		case ast.CallKind:
			if err := r.call(node.AsCall()); err != nil {
				return nil, err
			}
		case ast.ComprehensionKind:
			loop := node.AsComprehension()
			r.charge(loop.IterRange(), shallow)
			r.always(loop.LoopCondition(), flat(costOfTurn(loop.LoopStep())))
		case ast.MapKind:
			for _, entry := range node.AsMap().Entries() {
				r.untype(entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
				r.charge(entry.AsMapEntry().Key(), shallow)
			}
		case ast.ListKind:
			r.untype(node.AsList().Elements()...)
		}
	}
	return r.tolls, nil
}

func (r *rewriter) call(call ast.CallExpr) error {
	name, args := call.FunctionName(), call.Args()
	// The target in optional.of(x) is a namespace.
	if call.IsMemberFunction() && call.Target().AsIdent() != "optional" {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	pay := toll(shallow)
	switch name {
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.NotStrictlyFalse, operators.Conditional,
		operators.OptSelect, "or", "orValue", "hasValue", "value":
		return nil
	case overloads.TypeConvertType, "of", "ofNonZeroValue":
		r.untype(args...)
		return nil
	case operators.Index, operators.OptIndex:
		args = args[1:]
	case operators.Equals, operators.NotEquals:
		if isLiteral(args[0]) || isLiteral(args[1]) {
			return nil
		}
		pay = deep
	case operators.In:
		r.charge(args[1], searched)
		args = args[:1]
	case overloads.Size:
		pay = perByte(1)
	case overloads.TypeConvertInt, overloads.TypeConvertUint, overloads.TypeConvertDouble, overloads.TypeConvertBool,
		overloads.TypeConvertTimestamp, overloads.TypeConvertDuration:
		pay = perByte(perConverted)
	case overloads.Matches:
		if len(args) == 2 {
			return r.match(args[0], args[1])
		}
	default:
		if strings.HasPrefix(name, "get") && len(args) == 2 { // getHours(zone) and its like
			r.always(args[0], flat(perZone))
			args, pay = args[1:], perByte(perConverted)
		}
	}
	for _, arg := range args {
		r.charge(arg, pay)
	}
	return nil
}

func (r *rewriter) match(text, pattern ast.Expr) error {
	source, ok := pattern.AsLiteral().(types.String)
	if !ok {
		return errorAt(r.tree, pattern, "the pattern of matches must be a string in quotes")
	}
	parsed, err := syntax.Parse(string(source), syntax.Perl)
	if err != nil {
		return errorAt(r.tree, pattern, err.Error())
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || len(program.Inst) > maxPatternSize {
		return errorAt(r.tree, pattern, fmt.Sprintf("the pattern expands to more than %d steps", maxPatternSize))
	}
	r.always(text, perByte(perMatched*int64(len(program.Inst))))
	return nil
}

// charge makes a node pay for its value, unless that is a literal, which its loop pays for,
// or a macro's result so far, which grows in place.
func (r *rewriter) charge(node ast.Expr, pay toll) {
	if !isLiteral(node) && node.AsIdent() != r.factory.AccuIdentName() {
		r.always(node, pay)
	}
}

// untype hides the types of values that go inside another. The checker's time grows steeply
// with the size of a type, and a chain of macros can double that at each link.
func (r *rewriter) untype(nodes ...ast.Expr) {
	for _, node := range nodes {
		if !isLiteral(node) {
			r.wrap(node, overloads.TypeConvertDyn)
		}
	}
}

// always makes a node pay, whatever it is.
func (r *rewriter) always(node ast.Expr, pay toll) {
	r.wrap(node, chargeFunction)
	r.tolls[node.ID()] = pay
}

// wrap turns a node into a call of a function with what the node was.
func (r *rewriter) wrap(node ast.Expr, function string) {
	inner := r.factory.NewUnspecifiedExpr(r.nextID)
	r.nextID++
	inner.SetKindCase(node)
	if place, ok := r.tree.SourceInfo().GetOffsetRange(node.ID()); ok {
		r.tree.SourceInfo().SetOffsetRange(inner.ID(), place)
	}
	node.SetKindCase(r.factory.NewCall(node.ID(), function, inner))
}

// costOfTurn prices one turn of a loop: the nodes that were written, and their literals.
func costOfTurn(step ast.Expr) int64 {
	var cost int64
	for _, node := range nodesOf(step) {
		switch kind := node.Kind(); {
		case kind == ast.MapKind:
			cost += perMap
		case kind == ast.ListKind || kind == ast.ComprehensionKind:
			cost += perBuilt
		case kind != ast.CallKind || node.AsCall().FunctionName() != chargeFunction:
			cost += perNode + perConverted*textLength(node.AsLiteral())
		}
	}
	return cost
}

func isLiteral(node ast.Expr) bool { return node.Kind() == ast.LiteralKind }

// nodesOf lists each node after its children.
func nodesOf(root ast.Expr) []ast.Expr {
	var nodes []ast.Expr
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(node ast.Expr) { nodes = append(nodes, node) }))
	return nodes
}
