package scenario

import (
	_ "embed"

	"agentv/internal/document"
)

// Starter is a commented scenario in YAML, to begin from.
//
//go:embed starter.yaml
var Starter string

//go:embed schema.yaml
var schemaText []byte

// Schema returns the JSON Schema of a scenario file, for editors.
func Schema() (any, error) {
	doc, err := document.ParseYAML("schema.yaml", schemaText)
	if err != nil {
		return nil, err
	}
	return doc.Value, nil
}
