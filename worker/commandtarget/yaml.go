package commandtarget

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// document reads YAML from its syntax tree, which has each value's line and its spelling: as an
// argument, 007 is not 7. It collects what is wrong, and repeats no value, which may be a secret.
type document struct {
	anchors  []*ast.AnchorNode
	problems []error
}

// value is a part of a document.
type value struct {
	// node is nil for null.
	node      ast.Node
	key, path string
	line      int
}

func parse(raw []byte) (*document, value, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, 0) {
		return nil, value{}, errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	file, err := parser.ParseBytes(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, value{}, fmt.Errorf("line %d: it is not YAML: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, value{}, err
	}
	d, root := &document{}, value{line: 1}
	for _, part := range file.Docs {
		if part.Body == nil || part.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.node != nil {
			return nil, value{}, fmt.Errorf("line %d: a second YAML document begins; remove the --- before it", part.Body.GetToken().Position.Line)
		}
		for _, anchor := range ast.Filter(ast.AnchorType, part.Body) {
			d.anchors = append(d.anchors, anchor.(*ast.AnchorNode))
		}
		root = d.resolve(value{node: part.Body, line: part.Body.GetToken().Position.Line})
	}
	return d, root, nil
}

func (d *document) refuse(v value, format string, args ...any) {
	where := strings.TrimSuffix(fmt.Sprintf("line %d: %s", v.line, v.path), ": ")
	d.problems = append(d.problems, fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...)))
}

// resolve looks through anchors and aliases.
func (d *document) resolve(v value) value {
	switch node := v.node.(type) {
	case *ast.NullNode:
		v.node = nil
	case *ast.AnchorNode:
		v.node = node.Value
		return d.resolve(v)
	case *ast.AliasNode:
		for _, anchor := range slices.Backward(d.anchors) {
			if anchor.Name.String() == node.Value.String() && anchor.GetToken().Position.Offset < node.GetToken().Position.Offset &&
				!slices.Contains(ast.Filter(ast.AliasType, anchor), v.node) {
				v.node = anchor
				return d.resolve(v)
			}
		}
		d.refuse(v, "the alias has no anchor before it; quote text that begins with *")
		v.node = nil
	}
	return v
}

// members reads a mapping, with what its merge keys bring in.
func (d *document) members(v value) []value {
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		if v.node != nil {
			d.refuse(v, "it is not a mapping; write it as name: value")
		}
		return nil
	}
	var own, merged []value
	for _, pair := range mapping.Values {
		line := pair.Key.GetToken().Position.Line
		member := value{node: pair.Value, path: v.path, line: line}
		if pair.Key.IsMergeKey() {
			sources := []value{d.resolve(member)}
			if _, isList := sources[0].node.(*ast.SequenceNode); isList {
				sources = d.items(sources[0])
			}
			for _, source := range sources {
				merged = append(merged, d.members(source)...)
			}
			continue
		}
		member.key = d.text(value{node: pair.Key, path: v.path, line: line})
		member.path = strings.TrimPrefix(v.path+"."+member.key, ".")
		own = append(own, d.resolve(member))
	}
	for _, member := range merged {
		if !slices.ContainsFunc(own, func(o value) bool { return o.key == member.key }) {
			own = append(own, member)
		}
	}
	return own
}

func (d *document) items(v value) (items []value) {
	list, ok := v.node.(*ast.SequenceNode)
	if !ok {
		d.refuse(v, "it is not a list; write it like [first, second]")
		return nil
	}
	for i, node := range list.Values {
		items = append(items, d.resolve(value{node: node, path: fmt.Sprintf("%s[%d]", v.path, i), line: node.GetToken().Position.Line}))
	}
	return items
}

func (d *document) texts(v value) (texts []string) {
	for _, item := range d.items(v) {
		texts = append(texts, d.text(item))
	}
	return texts
}

// text reads a scalar as it is spelt.
func (d *document) text(v value) (text string) {
	switch node := v.node.(type) {
	case nil:
		d.refuse(v, `it has no value; write "" for empty text, and quote ~ and null`)
	case *ast.LiteralNode:
		text = node.Value.Value
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		text = node.GetToken().Value
	default:
		d.refuse(v, "it is not text; put it in quotes")
	}
	if strings.ContainsRune(text, 0) {
		d.refuse(v, "it holds a NUL character; remove it")
	}
	return text
}
