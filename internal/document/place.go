package document

import (
	"bytes"
	"encoding/json/jsontext"
	"strconv"
	"sync"

	"go.yaml.in/yaml/v4"

	"agentv/internal/value"
)

// places maps a document's parts as they are asked for, so that a thousand questions cost about as much as one.
type places struct {
	mu   sync.Mutex
	root *place
}

// place is where one part stands in the text.
type place struct {
	line       int // of its key, if it has one
	start, end int // JSON: the bytes of its value
	valueLine  int // JSON
	node       *yaml.Node
	members    map[string]*place // nil until asked for
}

// Line returns the line of the given part, or of the nearest part around it that exists.
func (d *Document) Line(at value.Path) int {
	found, _ := d.find(at)
	return found.line
}

func (d *Document) find(at value.Path) (nearest *place, exact bool) {
	d.places.mu.Lock()
	defer d.places.mu.Unlock()
	if d.places.root == nil {
		d.places.root = &place{line: d.firstLine, valueLine: d.firstLine, end: len(d.text), node: d.yaml}
		if d.yaml != nil {
			d.places.root.line = d.yaml.Line
		}
	}
	nearest = d.places.root
	for _, step := range at {
		if nearest.members == nil && nearest.node != nil {
			nearest.members = yamlMembers(nearest.node)
		} else if nearest.members == nil {
			nearest.members = d.jsonMembers(nearest)
		}
		member := nearest.members[step]
		if member == nil {
			return nearest, false
		}
		nearest = member
	}
	return nearest, true
}

func yamlMembers(node *yaml.Node) map[string]*place {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	members := map[string]*place{}
	for i, item := range node.Content {
		if node.Kind == yaml.SequenceNode {
			members[strconv.Itoa(i)] = &place{line: item.Line, node: item}
		} else if i%2 == 1 {
			key := node.Content[i-1]
			members[key.Value] = &place{line: key.Line, node: item}
		}
	}
	return members
}

func (d *Document) jsonMembers(parent *place) map[string]*place {
	members := map[string]*place{}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.text[parent.start:parent.end]), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	open, _ := decoder.ReadToken() // the text has been parsed, so errors only mark the container's end
	kind := open.Kind()
	line, counted := parent.valueLine, parent.start
	next := func() (raw jsontext.Value, start int, err error) {
		if raw, err = decoder.ReadValue(); err == nil {
			start = parent.start + int(decoder.InputOffset()) - len(raw)
			line, counted = d.lineAfter(line, d.text[counted:start]), start
		}
		return raw, start, err
	}
	for kind == '{' || kind == '[' {
		raw, start, err := next()
		name, nameLine := strconv.Itoa(len(members)), line
		if err == nil && kind == '{' {
			unquoted, _ := jsontext.AppendUnquote(nil, raw)
			name = string(unquoted)
			raw, start, err = next()
		}
		if err != nil {
			break
		}
		members[name] = &place{line: nameLine, valueLine: line, start: start, end: start + len(raw)}
	}
	return members
}

// lineAfter returns the line reached by passing text from the given one.
func (d *Document) lineAfter(line int, text []byte) int {
	if d.firstLine == 0 {
		return 0
	}
	return line + bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
