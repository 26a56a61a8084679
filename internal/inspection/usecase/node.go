package usecase

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentv/internal/document"
	"agentv/internal/value"
)

// file gathers every fault of a document, and remembers which keys were read.
type file struct {
	*document.Document
	faults []error
	read   map[string]bool // by path; true if all that lies below was taken too
}

// node is a part of a file. One that is missing or null reads as empty.
type node struct {
	file  *file
	path  value.Path
	value any
	about string // the registry entry that it belongs to
}

func newFile(doc *document.Document) (*file, node) {
	f := &file{Document: doc, read: map[string]bool{}}
	return f, node{file: f, value: doc.Value}
}

func (n node) given() bool { return n.value != nil }

// written also holds for a key that was left without a value.
func (n node) written() bool {
	_, found := n.path.Get(n.file.Value)
	return found
}

func (n node) faultf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if n.about != "" {
		message = "(" + n.about + ") " + message
	}
	if len(n.path) > 0 {
		message = n.path.String() + " " + message
	}
	n.file.faults = append(n.file.faults, n.file.Errorf(n.path, "%s", message))
}

// take marks the node as read, with all below it.
func (n node) take() any {
	n.file.read[n.path.String()] = true
	return n.value
}

// fields returns a mapping's entries in order of key.
func (n node) fields() []node {
	mapping, ok := n.value.(map[string]any)
	if _, seen := n.file.read[n.path.String()]; !seen {
		n.file.read[n.path.String()] = false
		if !ok && n.given() {
			n.faultf("must be a mapping, not %s", value.Kind(n.value))
		}
	}
	var fields []node
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		fields = append(fields, node{n.file, n.path.Key(key), mapping[key], n.about})
	}
	return fields
}

func (n node) key() string { return n.path[len(n.path)-1] }

// field finds a key in any case, and with hyphens or spaces for its underscores.
func (n node) field(name string) node {
	plain := strings.NewReplacer("-", "_", " ", "_")
	found, matches := node{n.file, n.path.Key(name), nil, n.about}, 0
	for _, field := range n.fields() {
		if strings.EqualFold(plain.Replace(strings.TrimSpace(field.key())), plain.Replace(name)) {
			if matches++; matches > 1 {
				field.faultf("is given twice, also as %s", found.key())
			}
			found = field
		}
	}
	return found
}

func (n node) items() []node {
	list, ok := n.value.([]any)
	if n.file.read[n.path.String()] = false; !ok && n.given() {
		n.faultf("must be a list, such as [a, b], not %s", value.Kind(n.value))
	}
	items := make([]node, len(list))
	for i, item := range list {
		items[i] = node{n.file, n.path.Item(i), item, n.about}
	}
	return items
}

func (n node) text() string {
	text, ok := n.take().(string)
	if !ok && n.given() {
		n.faultf("must be text, not %s", value.Kind(n.value))
	}
	return strings.TrimSpace(text)
}

// name is text that must be there.
func (n node) name() string {
	text := n.text()
	if _, isText := n.value.(string); text == "" && (isText || !n.given()) {
		n.faultf("is missing or blank")
	}
	return text
}

// label is a name, or the number of a class.
func (n node) label() string {
	if number, ok := n.take().(int64); ok {
		return strconv.FormatInt(number, 10)
	}
	return n.name()
}

func (n node) number() (float64, bool) {
	if text, quoted := n.take().(string); quoted {
		number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		return number, err == nil
	}
	return value.Float(n.value)
}

func (n node) confidence(otherwise float64) float64 {
	number, ok := n.number()
	if !n.written() {
		return otherwise
	}
	if !ok || !(number >= 0 && number <= 1) {
		n.faultf("must be a number from 0 to 1, such as 0.7, not %.40s", value.JSON(n.value))
	}
	return number
}

func (n node) count(otherwise int) int {
	number, ok := n.number()
	if !n.given() {
		return otherwise
	}
	if !ok || number < 1 || number != math.Trunc(number) {
		n.faultf("must be a whole number from 1, not %.40s", value.JSON(n.value))
	}
	return int(min(number, math.MaxInt32))
}

// unread lists the settings that nothing took.
func (n node) unread() []string {
	whole, entered := n.file.read[n.path.String()]
	if whole || !n.given() || (len(n.path) > 0 && n.key() == "description") {
		return nil
	}
	if !entered {
		return []string{n.path.String()}
	}
	below := n.fields
	if _, isList := n.value.([]any); isList {
		below = n.items
	}
	var paths []string
	for _, part := range below() {
		paths = append(paths, part.unread()...)
	}
	return paths
}
