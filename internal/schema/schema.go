// Package schema checks values against JSON Schemas that come from users and agents.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"agentv/internal/value"
)

// Schema is compiled once and is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// Compile compiles the part of root at a JSON pointer ("" for all of it).
// References may lead anywhere in root, and never to a file or a URL.
func Compile(root any, pointer string) (*Schema, error) {
	const location = "mem:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, forLibrary(root)); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location + "#" + pointer)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = describe(invalid.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %s", strings.ReplaceAll(err.Error(), location, ""))
	}
	return &Schema{compiled}, nil
}

// Validate returns an error that names the fields at fault.
func (s *Schema) Validate(v any) error {
	return describe(s.compiled.Validate(forLibrary(v)))
}

const maxFaultsNamed = 5

func describe(err error) error {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	printer := message.NewPrinter(language.English)
	var faults []string
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		for _, cause := range e.Causes {
			collect(cause)
		}
		if len(e.Causes) == 0 {
			fault := e.ErrorKind.LocalizedString(printer)
			if len(e.InstanceLocation) > 0 {
				fault = value.Path(e.InstanceLocation).String() + ": " + fault
			}
			faults = append(faults, fault)
		}
	}
	collect(invalid)
	slices.Sort(faults)
	faults = slices.Compact(faults)
	return errors.New(strings.Join(faults[:min(len(faults), maxFaultsNamed)], "; "))
}

// forLibrary spells big integers the way the library knows, copying only values that hold one.
func forLibrary(v any) any {
	if !holdsBigInt(v) {
		return v
	}
	switch x := v.(type) {
	case []any:
		items := make([]any, len(x))
		for i, item := range x {
			items[i] = forLibrary(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(x))
		for key, item := range x {
			fields[key] = forLibrary(item)
		}
		return fields
	}
	return json.Number(value.Text(v))
}

func holdsBigInt(v any) bool {
	switch x := v.(type) {
	case value.BigInt:
		return true
	case []any:
		return slices.ContainsFunc(x, holdsBigInt)
	case map[string]any:
		for _, item := range x {
			if holdsBigInt(item) {
				return true
			}
		}
	}
	return false
}
