// Package dataschema checks a run's data against a workflow's JSON Schema.
//
// Both come from users, so a schema loads nothing from outside, and a check is bounded.
package dataschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/belfry/belfry/trigger/input"
)

const (
	maxSize        = 64 << 10
	maxSchemaDepth = 128
	maxDataDepth   = 1000
	// maxSubschemas is there because compiling takes time by the square of their number.
	maxSubschemas = 5000
	// location is the schema's own address, against which its references resolve.
	location = "schema:///input"
)

// Schema is a compiled schema. Goroutines may share it, and take turns to validate.
type Schema struct {
	root *jsonschema.Schema
	// turn guards meter, which is wired into root.
	turn  sync.Mutex
	meter meter
}

// Compile reads a schema of at most 64 KiB, as draft 2020-12 unless its $schema names
// another. Its error is one line.
func Compile(schema json.RawMessage) (*Schema, error) {
	if len(schema) > maxSize {
		return nil, fmt.Errorf("the schema is %d bytes, and the limit is %d (64 KiB)", len(schema), maxSize)
	}
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return nil, errors.New(oneLine("the schema is not JSON: " + err.Error()))
	}
	if _, bad := survey(doc, maxSchemaDepth); bad != nil {
		return nil, errors.New(oneLine(fieldAt("schema", doc, bad.at) + ": " + bad.cause))
	}
	if n := countSubschemas(doc); n > maxSubschemas {
		return nil, fmt.Errorf("the schema has %d objects and booleans, and the limit is %d", n, maxSubschemas)
	}

	s := &Schema{}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // It knows no scheme; the default reads files.
	compiler.UseRegexpEngine(s.meter.patternEngine())
	if err = compiler.AddResource(location, doc); err == nil {
		s.root, err = compiler.Compile(location)
	}
	if err != nil {
		return nil, errors.New(oneLine(compileCause(err, doc)))
	}
	if err := s.meter.wire(append(dynamicTargets(compiler, doc, location+"#"), s.root)); err != nil {
		return nil, err
	}
	return s, nil
}

// countSubschemas counts the values that could be one.
func countSubschemas(value any) (n int) {
	switch value := value.(type) {
	case bool:
		return 1
	case map[string]any:
		for _, member := range value {
			n += countSubschemas(member)
		}
		return n + 1
	case []any:
		for _, item := range value {
			n += countSubschemas(item)
		}
	}
	return n
}

func compileCause(err error, doc any) string {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Sprintf("the schema refers to %s, and nothing is loaded from outside it", input.Quote(strings.TrimPrefix(load.URL, "schema:///")))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok && invalid.URL == location+"#" {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			first := problemsOf(failure, "schema", doc)[0]
			return first.Field + ": " + first.Cause
		}
	}
	return strings.ReplaceAll(err.Error(), location, "")
}

// Check lists up to 100 ways in which data breaks the schema, with fields named below
// path. Empty data is null. Data that is too costly to check is refused as a whole.
func (s *Schema) Check(path string, data json.RawMessage) input.Problems {
	var value any
	if len(bytes.TrimSpace(data)) > 0 {
		var err error
		if value, err = jsonschema.UnmarshalJSON(bytes.NewReader(data)); err != nil {
			return input.Problems{{Field: path, Cause: oneLine("it is not JSON: " + err.Error()), Fix: "send any JSON value"}}
		}
	}
	depth, bad := survey(value, maxDataDepth)
	if bad != nil {
		return input.Problems{{Field: fieldAt(path, value, bad.at), Cause: bad.cause, Fix: bad.fix}}
	}
	err := s.validate(value, len(data), depth)
	if failure, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return problemsOf(failure, path, value)
	}
	if err != nil {
		return input.Problems{{Field: path, Cause: err.Error(), Fix: "send less data, or simplify the schema"}}
	}
	return nil
}

func (s *Schema) validate(value any, size, depth int) (err error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	defer func() {
		if cause := recover(); cause == errTooCostly { //nolint:errorlint // It is the very value that the meter panics with.
			err = errTooCostly
		} else if cause != nil {
			panic(cause)
		}
	}()
	s.meter.start(size, depth)
	return s.root.Validate(value)
}
