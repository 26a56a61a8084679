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

// ParseYAML parses one YAML document. With its aliases written out, it may not pass MaxBytes.
func ParseYAML(file string, text []byte) (*Document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root, next yaml.Node
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, yamlError(file, err)
	}
	switch err := decoder.Decode(&next); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, yamlError(file, err)
	case err == nil && len(next.Content) > 0 && next.Content[0].ShortTag() != "!!null":
		return nil, &Error{file, next.Line, errors.New("a second YAML document starts here; give each its own file")}
	}
	d := &Document{File: file, firstLine: 1, text: text, places: &places{}}
	if len(root.Content) == 0 {
		return d, nil
	}
	d.yaml = root.Content[0]
	var err error
	d.Value, err = (&yamlReader{file: file}).value(d.yaml, 0)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func yamlError(file string, err error) error {
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		return &Error{file, load.Mark.Line, errors.New(load.Message)}
	}
	return &Error{File: file, Err: err}
}

type yamlReader struct {
	file       string
	inAlias    int
	aliasBytes int
}

// aliasNodeBytes is about what one value costs in memory, so that many small values count too.
const aliasNodeBytes = 64

func (r *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, &Error{r.file, node.Line, value.ErrTooDeep}
	}
	if r.inAlias > 0 {
		if r.aliasBytes += aliasNodeBytes + len(node.Value); r.aliasBytes > MaxBytes {
			return nil, &Error{r.file, node.Line, fmt.Errorf("the aliases expand past the limit of %d MiB", MaxBytes>>20)}
		}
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

func (r *yamlReader) mapping(node *yaml.Node, depth int) (any, error) {
	fields := make(map[string]any, len(node.Content)/2)
	var merged []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, &Error{r.file, key.Line, errors.New(`a key must be plain text; put quotes around a value that starts with "{{"`)}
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
