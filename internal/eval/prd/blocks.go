package prd

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	east "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
)

type blockKind int

const (
	heading blockKind = iota
	paragraph
	item
	code
	table  // its children are rows, whose children are cells; the first row is the header
	markup // HTML, or text that was struck out
)

// boldLevel is the level of a bold line that stands for a heading.
const boldLevel = 7

// block is a part of the document, without its Markdown styling.
type block struct {
	kind     blockKind
	line     int
	level    int    // of a heading
	text     string // with its line breaks
	raw      string // as typed, for JSON
	children []block
}

type source struct {
	text       []byte
	lineStarts []int
	firstLine  int
}

func parseBlocks(lines []string, firstLine int) []block {
	s := source{text: []byte(strings.Join(lines, "\n") + "\n"), firstLine: firstLine}
	offset := 0
	for _, line := range lines {
		s.lineStarts, offset = append(s.lineStarts, offset), offset+len(line)+1
	}
	return s.blocks(parser.New(parser.WithExtensions(extension.NewTableParser(), extension.NewTaskListItemParser())).Parse(s.text))
}

// linesOf returns the source of a block's own text.
func linesOf(node ast.Node) []text.Segment {
	switch n := node.(type) {
	case *ast.CodeBlock:
		return n.Value.Segments()
	case *ast.HTMLBlock:
		return n.Value.Segments()
	case ast.BlockNode:
		return n.Source()
	}
	return nil
}

func (s source) lineOf(node ast.Node) int {
	for len(linesOf(node)) == 0 && node.HasChildren() {
		node = node.FirstChild()
	}
	offset := max(node.Pos(), 0)
	if lines := linesOf(node); len(lines) > 0 {
		offset = lines[0].Start
	}
	after, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return s.firstLine + after - 1
}

func (s source) blocks(parent ast.Node) []block {
	var blocks []block
	for node := range parent.Children() {
		b := block{line: s.lineOf(node), raw: string(text.NewLinesFromSegments(linesOf(node)).Bytes(s.text))}
		switch n := node.(type) {
		case *ast.Heading:
			b.kind, b.level, b.text = heading, n.Level, oneLine(s.inline(n))
		case *ast.Paragraph, *east.TableCell:
			b.kind, b.text = paragraph, strings.TrimSpace(s.inline(n))
			if parent.Kind() == ast.KindDocument {
				blocks = append(blocks, splitAtHeadings(b)...)
				continue
			}
		case *ast.List, *ast.Blockquote, *east.TableBody:
			blocks = append(blocks, s.blocks(n)...)
			continue
		case *ast.ListItem:
			b = asItem(b.line, s.blocks(n))
		case *ast.CodeBlock:
			if n.CodeBlockKind == ast.CodeBlockKindFenced {
				b.kind, b.text = code, strings.TrimRight(b.raw, "\n")
				break
			}
			// In a requirements document, indentation is layout far more often than code.
			lines := strings.Split(b.raw, "\n")
			dedent(lines)
			blocks = append(blocks, parseBlocks(lines, b.line)...)
			continue
		case *east.Table, *east.TableHeader, *east.TableRow:
			b.kind, b.children = table, s.blocks(n)
		case *ast.HTMLBlock:
			if b.kind, b.text = markup, b.raw; n.HTMLBlockKind == ast.HTMLBlockKind2 { // a comment
				continue
			}
		default:
			continue
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func asItem(line int, parts []block) block {
	b := block{kind: item, line: line, children: parts}
	if len(parts) > 0 && (parts[0].kind == paragraph || parts[0].kind == heading) {
		b.text, b.raw, b.children = parts[0].text, parts[0].raw, parts[1:]
	}
	if strings.HasPrefix(b.text, "~~") {
		b.kind = markup
	}
	return b
}

// splitAtHeadings finds the lines of a paragraph that serve as headings: a section's name, or all in bold.
func splitAtHeadings(p block) []block {
	lines, typed := strings.Split(p.text, "\n"), strings.Split(strings.TrimSpace(p.raw), "\n")
	if len(lines) != len(typed) {
		return []block{p}
	}
	var blocks []block
	start := 0
	flush := func(end int) {
		if end > start {
			blocks = append(blocks, block{kind: paragraph, line: p.line + start,
				text: strings.Join(lines[start:end], "\n"), raw: strings.Join(typed[start:end], "\n")})
		}
		start = end + 1
	}
	for i, line := range lines {
		bold := strings.TrimSpace(typed[i]) == "**"+line+"**"
		titled := !strings.HasSuffix(line, ".") && (strings.HasSuffix(line, ":") || startsUpper(line))
		if titled && sectionCalled(line) != unknownSection || bold && patterns().numbering.MatchString(line) {
			flush(i)
			blocks = append(blocks, block{kind: heading, level: boldLevel, line: p.line + i, text: line})
		}
	}
	flush(len(lines))
	return blocks
}

func startsUpper(line string) bool {
	first, _ := utf8.DecodeRuneInString(line)
	return unicode.IsUpper(first)
}

func (s source) inline(parent ast.Node) string {
	var plain bytes.Buffer
	_ = ast.Walk(parent, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // the walker never fails
		switch n := node.(type) {
		case *ast.Emphasis:
			plain.WriteString(s.withinWord(n, "*"))
		case *ast.Strong:
			plain.WriteString(s.withinWord(n, "**"))
		case *ast.Link:
			if address := n.Destination.Value(s.text); !entering && !bytes.HasSuffix(plain.Bytes(), []byte(address)) {
				plain.WriteString(" (" + address + ")")
			}
		default:
			if entering {
				plain.WriteString(s.leaf(node))
			}
		}
		return ast.WalkContinue, nil
	})
	return plain.String()
}

// withinWord returns the stars if they follow a letter or digit: those of 2*3*4 are no styling.
func (s source) withinWord(node ast.Node, stars string) string {
	if before, _ := utf8.DecodeLastRune(s.text[:max(node.Pos(), 0)]); unicode.IsLetter(before) || unicode.IsDigit(before) {
		return stars
	}
	return ""
}

func (s source) leaf(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Text:
		words := n.Value.Value(s.text)
		if n.SoftLineBreak() || n.HardLineBreak() {
			words += "\n"
		}
		return words
	case *ast.CodeSpan:
		code := n.Value.Str(s.text) // with its line breaks, by which a paragraph's lines are counted
		if !strings.Contains(code, "\n") {
			code = n.Value.Value(s.text) // without its padding
		}
		return "`" + code + "`"
	case *ast.AutoLink:
		return n.Label.Str(s.text)
	case *ast.RawHTML: // usually a placeholder, such as <order id>
		tag := n.Value.Str(s.text)
		if name := strings.ToLower(strings.Trim(tag, "</ >")); name == "br" {
			return "  " // which sets a label apart
		} else if strings.HasPrefix(tag, "<!--") || slices.Contains([]string{"b", "strong", "i", "em", "u"}, name) {
			return " "
		}
		return html.UnescapeString(tag)
	}
	return ""
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// statements yields blocks as the lines that people see: each item, each line of a paragraph, each code block and table.
func statements(blocks []block) []block {
	var all []block
	for _, b := range blocks {
		lines, typed := strings.Split(b.text, "\n"), strings.Split(b.raw, "\n")
		if b.kind != paragraph || len(typed) < len(lines) || strings.Contains(b.text, "{\n") {
			all = append(all, b)
			continue
		}
		for i, line := range lines {
			all = append(all, block{kind: paragraph, line: b.line + i, text: line, raw: typed[i]})
		}
	}
	return all
}

// column finds the first of a table's columns whose header holds one of the words, or returns -1.
func (b block) column(words ...string) int {
	for _, word := range words {
		holds := func(cell block) bool { return strings.Contains(strings.ToLower(cell.text), word) }
		if i := slices.IndexFunc(b.children[0].children, holds); i >= 0 {
			return i
		}
	}
	return -1
}

// cell returns a row's text in a column, which need not exist.
func (b block) cell(column int) string {
	if column < 0 || column >= len(b.children) {
		return ""
	}
	return b.children[column].text
}
