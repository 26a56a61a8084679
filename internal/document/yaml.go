package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"agentv/internal/value"
)

// maxYAMLBytes is below MaxBytes because the parser can take a hundred times the text in memory.
const maxYAMLBytes = 8 << 20

// ParseYAML parses one YAML document. With its aliases written out, it may not pass MaxBytes.
func ParseYAML(file string, text []byte) (*Document, error) {
	return parseYAML(text, &yamlReader{file: file})
}

func parseYAML(text []byte, reader *yamlReader) (*Document, error) {
	file := reader.file
	if len(text) > maxYAMLBytes {
		return nil, &Error{File: file, Err: fmt.Errorf("larger than the limit of %d MiB for YAML; JSON may be larger", maxYAMLBytes>>20)}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root, next yaml.Node
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, yamlError(file, text, err)
	}
	switch err := decoder.Decode(&next); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, yamlError(file, text, err)
	case err == nil && len(next.Content) > 0 && next.Content[0].ShortTag() != "!!null":
		return nil, &Error{file, next.Line, errors.New("a second YAML document starts here; give each its own file")}
	}
	d := &Document{File: file, firstLine: 1, text: text, places: &places{}}
	if len(root.Content) == 0 {
		return d, nil
	}
	d.yaml = root.Content[0]
	var err error
	d.Value, err = reader.value(d.yaml, 0)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func yamlError(file string, text []byte, err error) error {
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		return &Error{file, load.Mark.Line, withYAMLHint(errors.New(load.Message), text, load.Mark.Line)}
	}
	return &Error{File: file, Err: err}
}

type yamlReader struct {
	file       string
	strict     bool
	inAlias    int
	aliasBytes int
}

// aliasNodeBytes is about what one value costs in memory, so that many small values count too.
const aliasNodeBytes = 64

func (r *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, &Error{r.file, node.Line, value.ErrTooDeep}
	}
	if err := r.admit(node); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		r.inAlias++
		defer func() { r.inAlias-- }()
		return r.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return r.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = r.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return scalar(node), nil
	}
}

// admit counts a key or a value against the limit on aliases, and looks for text that it has lost.
func (r *yamlReader) admit(node *yaml.Node) error {
	if r.inAlias > 0 {
		if r.aliasBytes += aliasNodeBytes + len(node.Value); r.aliasBytes > MaxBytes {
			return &Error{r.file, node.Line, fmt.Errorf("the aliases expand past the limit of %d MiB", MaxBytes>>20)}
		}
	}
	if !r.strict {
		return nil
	}
	// `deny: !state.verified` is a tag on nothing.
	if strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!") {
		return &Error{r.file, node.Line, errors.New(`put quotes around a value that starts with "!"`)}
	}
	// `{expected: Hello, world}` has the key "world".
	for i := 3; node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle != 0 && i < len(node.Content); i += 2 {
		if key, item := node.Content[i-1], node.Content[i]; item.Kind == yaml.ScalarNode && item.Value == "" && item.Style == 0 {
			return &Error{r.file, key.Line, fmt.Errorf("%.40q is read as a key with no value; between { and }, put quotes around text that holds a comma", key.Value)}
		}
	}
	return nil
}

func (r *yamlReader) mapping(node *yaml.Node, depth int) (any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merged []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, &Error{r.file, key.Line, errors.New(`a key must be plain text; put quotes around a value that starts with "{{"`)}
		}
		if err := r.admit(key); err != nil {
			return nil, err
		}
		item, err := r.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.ShortTag() == "!!merge" {
			if sources, ok := item.([]any); ok {
				merged = append(merged, sources...)
			} else {
				merged = append(merged, item)
			}
			continue
		}
		if _, repeated := fields[key.Value]; repeated {
			return nil, &Error{r.file, key.Line, fmt.Errorf("the key %q is given twice", key.Value)}
		}
		fields[key.Value] = item
	}
	for _, source := range merged {
		defaults, ok := source.(map[string]any)
		if !ok {
			return nil, &Error{r.file, node.Line, errors.New("<< merges only objects")}
		}
		for key, item := range defaults {
			if _, set := fields[key]; !set {
				fields[key] = item
			}
		}
	}
	return fields, nil
}

var plainNumber = regexp.MustCompile(`^[-+]?(0|[1-9][0-9]*)?(\.[0-9]+)?([eE][-+]?[0-9]+)?$`)

// scalar keeps as text whatever only YAML would call a number or a date: 007, 0x1F, 2027-01-02.
func scalar(node *yaml.Node) any {
	switch node.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(node.Value, "true")
	case "!!int", "!!float":
		if plainNumber.MatchString(node.Value) {
			number, err := value.ParseNumber(strings.TrimPrefix(node.Value, "+"))
			if f, _ := value.Float(number); err == nil && !math.IsInf(f, 0) {
				return number
			}
		}
	}
	return node.Value
}
