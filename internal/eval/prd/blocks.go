package prd

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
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
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table, extension.TaskList))
	return s.blocks(markdown.Parser().Parse(text.NewReader(s.text)))
}

func (s source) lineOf(node ast.Node) int {
	for node.Lines().Len() == 0 && node.HasChildren() {
		node = node.FirstChild()
	}
	offset := max(node.Pos(), 0)
	if node.Lines().Len() > 0 {
		offset = node.Lines().At(0).Start
	}
	after, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return s.firstLine + after - 1
}

func (s source) blocks(parent ast.Node) []block {
	var blocks []block
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		b := block{line: s.lineOf(node), raw: string(node.Lines().Value(s.text))}
		switch n := node.(type) {
		case *ast.Heading:
			b.kind, b.level, b.text = heading, n.Level, oneLine(s.inline(n))
		case *ast.Paragraph, *ast.TextBlock, *east.TableCell:
			b.kind, b.text = paragraph, strings.TrimSpace(s.inline(n))
			if parent.Kind() == ast.KindDocument {
				blocks = append(blocks, splitAtHeadings(b)...)
				continue
			}
		case *ast.List, *ast.Blockquote:
			blocks = append(blocks, s.blocks(n)...)
			continue
		case *ast.ListItem:
			b = asItem(b.line, s.blocks(n))
		case *ast.FencedCodeBlock:
			b.kind, b.text = code, strings.TrimRight(b.raw, "\n")
		case *ast.CodeBlock: // in a requirements document, indentation is layout far more often than code
			lines := strings.Split(b.raw, "\n")
			dedent(lines)
			blocks = append(blocks, parseBlocks(lines, b.line)...)
			continue
		case *east.Table, *east.TableHeader, *east.TableRow:
			b.kind, b.children = table, s.blocks(n)
		case *ast.HTMLBlock:
			if b.kind, b.text = markup, b.raw; n.HTMLBlockType == ast.HTMLBlockType2 { // a comment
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
		case *ast.CodeSpan:
			plain.WriteByte('`')
		case *ast.Emphasis:
			// The stars of 2*3*4 are no styling.
			if before, _ := utf8.DecodeLastRune(s.text[:max(n.Pos(), 0)]); unicode.IsLetter(before) || unicode.IsDigit(before) {
				plain.WriteString("**"[:n.Level])
			}
		case *ast.Link:
			if !entering && !bytes.HasSuffix(plain.Bytes(), n.Destination) {
				plain.WriteString(" (" + string(n.Destination) + ")")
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

func (s source) leaf(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Text:
		words := string(n.Value(s.text))
		if !n.IsRaw() {
			words = string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations([]byte(words)))))
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			words += "\n"
		}
		return words
	case *ast.AutoLink:
		return string(n.Label(s.text))
	case *ast.RawHTML: // usually a placeholder, such as <order id>
		tag := string(n.Segments.Value(s.text))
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
