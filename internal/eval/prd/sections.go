package prd

import (
	"slices"
	"strings"
	"unicode"
)

type sectionKind int

const (
	unknownSection sectionKind = iota
	overviewSection
	tasksSection
	topologySection
	policiesSection
	labelSection // a heading such as "Industry", with the value under it
)

type section struct {
	kind    sectionKind
	heading block // zero for what precedes the first heading
	body    []block
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
}

// sectionCalled knows a section by its whole name.
func sectionCalled(name string) sectionKind {
	if len(name) > 40 {
		return unknownSection
	}
	switch strings.Join(wordsOf(name), "") {
	case "overview", "summary", "introduction":
		return overviewSection
	case "tasks", "tasklist", "testcases", "tests", "testscenarios", "acceptancetests":
		return tasksSection
	case "topology", "agenttopology":
		return topologySection
	case "policies":
		return policiesSection
	}
	return unknownSection
}

// sectionOf also knows one by a word in its heading.
func sectionOf(name string) sectionKind {
	words := " " + strings.Join(wordsOf(name), " ") + " "
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(words, phrase) })
	}
	subject, _, _ := strings.Cut(name, "(") // "Tasks (not exhaustive)" are tasks
	switch {
	case has(" out of scope ", " not in scope ", " future "), slices.Contains(wordsOf(subject), "non"), slices.Contains(wordsOf(subject), "not"):
		return unknownSection
	case has("overview"):
		return overviewSection
	case has("tasks", "test cases", "testcases"), words == " task ", words == " test case ":
		return tasksSection
	case has("topology"):
		return topologySection
	case has("policies"), words == " policy ":
		return policiesSection
	case labelKey(words) != "":
		return labelSection
	}
	return sectionCalled(name)
}

// sections cuts the document at its headings. A deeper heading stays in the body of a known section.
func sections(blocks []block) []section {
	all := []section{{}}
	for _, b := range blocks {
		current := &all[len(all)-1]
		if b.kind == heading && opensSection(*current, b) {
			all = append(all, section{kind: sectionOf(b.text), heading: b})
		} else {
			current.body = append(current.body, b)
		}
	}
	return all
}

func opensSection(current section, b block) bool {
	level, named := current.heading.level, sectionCalled(b.text)
	if level == boldLevel {
		level = 2
	}
	switch {
	case current.kind == unknownSection || current.kind == labelSection:
		return true
	case current.kind == tasksSection && b.level >= level && named == unknownSection && startsWithTaskNumber(b.text):
		return false
	case current.kind == tasksSection && b.level > level:
		// A task may well be called "Summary", or list the policies that bear on it.
		return named == topologySection || named == tasksSection || b.level == boldLevel && current.heading.level == boldLevel && named != unknownSection ||
			named == policiesSection && !slices.ContainsFunc(current.body, func(b block) bool { return b.kind == heading })
	}
	return b.level <= level || named != unknownSection || sectionOf(b.text) == labelSection
}

// startsWithTaskNumber holds for "Task 2: …", but not for "2. …", which may number a section.
func startsWithTaskNumber(name string) bool {
	return patterns().numbering.MatchString(name) && !unicode.IsDigit(rune(name[0]))
}

// labelKey gives the scenario's key for a label, or "".
func labelKey(label string) string {
	return map[string]string{"industry": "industry", "usecase": "use_case", "corefunction": "core_function"}[strings.Join(wordsOf(label), "")]
}

// takeTitle removes the title from the document.
func (d *draft) takeTitle(blocks []block) []block {
	for i, b := range blocks {
		first, _, _ := strings.Cut(b.text, "\n")
		prefixed := b.kind != code && patterns().title.MatchString(first)
		switch {
		case b.kind == heading && (prefixed || b.level == 1 && sectionCalled(b.text) == unknownSection):
			d.name = patterns().title.ReplaceAllString(b.text, "")
			return slices.Delete(blocks, i, i+1)
		case b.kind == paragraph && prefixed:
			d.name = patterns().title.ReplaceAllString(first, "")
			return slices.Replace(blocks, i, i+1, statements(blocks[i : i+1])[1:]...)
		case b.kind == heading && sectionOf(b.text) != unknownSection:
			return blocks
		}
	}
	return blocks
}

// readProse takes the labels out of a section, and returns the blocks that are left.
func (d *draft) readProse(body []block) (rest []block) {
	for _, b := range body {
		switch b.kind {
		case paragraph, item:
			var kept []string
			for i, line := range strings.Split(b.text, "\n") {
				if left := d.takeLabels(line, b.line+i); hasText(left) {
					kept = append(kept, left)
				}
			}
			if b.text, b.children = strings.Join(kept, "\n"), d.readProse(b.children); b.text == "" && len(b.children) == 0 {
				continue
			}
		case table:
			b.children = slices.DeleteFunc(slices.Clone(b.children), func(row block) bool {
				return len(row.children) == 2 && d.takeLabels(strings.TrimSuffix(row.cell(0), ":")+": "+row.cell(1), row.line) == ""
			})
			if len(b.children) < 2 {
				continue
			}
		}
		rest = append(rest, b)
	}
	return rest
}

// takeLabels reads "Industry: X" and the like from a line, and returns what comes before them.
func (d *draft) takeLabels(line string, number int) string {
	found := patterns().label.FindAllStringSubmatchIndex(line, -1)
	if len(found) == 0 {
		return line
	}
	for i, at := range found {
		end := len(line)
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		d.setLabel(labelKey(line[at[2]:at[3]]), line[at[1]:end], number)
	}
	if before := line[:found[0][0]]; before != "" && line[found[0][0]] == '.' {
		return before + "."
	}
	return line[:found[0][0]]
}

func (d *draft) setLabel(key, text string, line int) {
	text = unquoted(strings.TrimSuffix(oneLine(text), "."))
	switch earlier := d.labels[key]; {
	case text == "":
		d.warn(line, "%s has no value on its line", key)
	case earlier == "":
		d.labels[key] = text
	case !strings.EqualFold(earlier, text):
		d.warn(line, "%s is already %q, so %q is left out", key, earlier, text)
	}
}

// unquoted removes quotation marks or backticks around the whole of a text.
func unquoted(text string) string {
	text = strings.TrimSpace(text)
	for _, pair := range [][2]string{{`"`, `"`}, {"`", "`"}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		inner, opens := strings.CutPrefix(text, pair[0])
		if inner, closes := strings.CutSuffix(inner, pair[1]); opens && closes && !strings.Contains(inner, pair[1]) {
			return inner
		}
	}
	return text
}

// prose writes blocks as the text of a task or a description.
func prose(blocks []block) string {
	var text strings.Builder
	for i, b := range blocks {
		if i > 0 && b.kind == item {
			text.WriteString("\n")
		} else if i > 0 {
			text.WriteString("\n\n")
		}
		switch b.kind {
		case item:
			text.WriteString("- " + strings.ReplaceAll(prose(append([]block{{kind: paragraph, text: b.text}}, b.children...)), "\n", "\n  "))
		case code:
			text.WriteString("```\n" + b.text + "\n```")
		case table:
			for _, row := range b.children {
				for _, cell := range row.children {
					text.WriteString("| " + cell.text + " ")
				}
				text.WriteString("|\n")
			}
		default:
			text.WriteString(oneLine(b.text))
		}
	}
	return strings.TrimSpace(text.String())
}
