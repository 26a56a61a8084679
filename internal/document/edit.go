package document

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"agentv/internal/value"
)

// ReplaceWords returns the document's text with the word at each path replaced, and no other byte changed.
// Each path ends in a key. It passes over a word that is written through an anchor, an alias or an escape,
// and reports which paths it replaced.
func (d *Document) ReplaceWords(paths []value.Path, word string) (text []byte, replaced []value.Path, err error) {
	want, lengths := value.Clone(d.Value), map[int]int{}
	offsets := d.yamlOffsets(paths)
	for _, path := range paths {
		found, exact := d.find(path)
		current, _ := path.Get(d.Value)
		old, isText := current.(string)
		parent, _ := path[:len(path)-1].Get(want)
		fields, inObject := parent.(map[string]any)
		start := found.start
		if d.yaml != nil {
			start = offsets[found.node]
		}
		if bytes.HasPrefix(d.text[start:], []byte(`"`)) || bytes.HasPrefix(d.text[start:], []byte("'")) {
			start++
		}
		if exact && isText && inObject && bytes.HasPrefix(d.text[start:], []byte(old)) {
			fields[path[len(path)-1]], lengths[start], replaced = word, len(old), append(replaced, path)
		}
	}
	for i := 0; i < len(d.text); i++ {
		if length := lengths[i]; length > 0 {
			text, i = append(text, word...), i+length-1
		} else {
			text = append(text, d.text[i])
		}
	}
	if edited, err := Parse(d.File, d.firstLine, text); err != nil || !value.Equal(edited.Value, want) {
		return nil, nil, &Error{File: d.File, Err: errors.New("other parts of the file share what would be changed, through an alias")}
	}
	return text, replaced, nil
}

// yamlOffsets finds where the nodes at these paths start. The parser gives only lines, and columns in characters.
func (d *Document) yamlOffsets(paths []value.Path) map[*yaml.Node]int {
	if d.yaml == nil {
		return nil
	}
	nodes := make([]*yaml.Node, len(paths))
	for i, path := range paths {
		found, _ := d.find(path)
		nodes[i] = found.node
	}
	slices.SortFunc(nodes, func(a, b *yaml.Node) int { return slices.Compare([]int{a.Line, a.Column}, []int{b.Line, b.Column}) })
	offsets, offset, line, column := map[*yaml.Node]int{}, 0, 1, 1
	for _, node := range nodes {
		for offset < len(d.text) && (line < node.Line || (line == node.Line && column < node.Column)) {
			r, size := utf8.DecodeRune(d.text[offset:])
			offset, column = offset+size, column+1
			if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || (r == '\r' && !bytes.HasPrefix(d.text[offset:], []byte("\n"))) {
				line, column = line+1, 1
			}
		}
		offsets[node] = offset
	}
	return offsets
}

// EncodingOf returns the encoding that Text reads content in. Its encoder writes the byte order mark back.
func EncodingOf(content []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(content, []byte(byteOrderMark)):
		return unicode.UTF8BOM
	}
	return encoding.Nop
}
