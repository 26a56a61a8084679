package prd

import (
	"cmp"
	"slices"
	"strings"
)

type task struct {
	line         int
	title, text  string
	expectations []string
	tools        []string
}

// readTasks makes a task of each sub-heading, and of each item and table row that has none above it.
func (d *draft) readTasks(body []block) {
	for len(body) > 0 {
		b, length := body[0], 1
		switch b.kind {
		case heading:
			if length += slices.IndexFunc(body[1:], func(next block) bool { return next.kind == heading && next.level <= b.level }); length == 0 {
				length = len(body)
			}
			d.readHeadedTask(b, body[1:length])
		case item:
			// An expectation or a code block that was not indented still belongs to the item above it.
			for length < len(body) && (isExpectation(body[length]) || body[length].kind == code) {
				length++
			}
			first := block{kind: paragraph, line: b.line, text: patterns().numbering.ReplaceAllString(b.text, "")}
			d.addTask(task{line: b.line}, slices.Concat([]block{first}, b.children, body[1:length]))
		case table:
			d.readTaskTable(b)
		default:
			d.warn(b.line, "%s is no list item or sub-heading, so it is no task", excerpt(b))
		}
		body = body[length:]
	}
}

func isExpectation(b block) bool {
	at := patterns().expectation.FindStringIndex(b.text)
	return b.kind != code && at != nil && at[0] == 0
}

func (d *draft) readHeadedTask(head block, body []block) {
	// A heading over several whole tasks only groups them.
	whole := 0
	for _, b := range body {
		if b.kind == item && !isExpectation(b) && patterns().expectation.MatchString(b.text) || b.kind == heading && startsWithTaskNumber(b.text) {
			whole++
		}
	}
	if whole > 1 {
		d.readTasks(body)
		return
	}
	t := task{line: head.line}
	t.title = oneLine(d.takeExpectations(&t, block{line: head.line, text: patterns().numbering.ReplaceAllString(head.text, "")}))
	d.addTask(t, body)
}

func (d *draft) readTaskTable(b block) {
	expected := b.column("expect", "goal", "outcome", "result")
	text := b.column("input", "prompt", "request", "description", "task", "step", "scenario", "test", "action")
	if text < 0 || text == expected {
		d.warn(b.line, `this table has no column such as "Task" or "Input", so it gives no tasks`)
		return
	}
	for _, row := range b.children[1:] {
		t := task{line: row.line}
		if hasText(row.cell(expected)) {
			t.expectations = []string{oneLine(row.cell(expected))}
		}
		d.addTask(t, []block{{kind: paragraph, line: row.line, text: row.cell(text)}})
	}
}

func (d *draft) addTask(t task, body []block) {
	if t.text = cmp.Or(prose(d.takeFields(&t, body)), t.title); t.text != "" {
		d.tasks = append(d.tasks, t)
	} else if len(t.expectations) > 0 {
		d.warn(t.line, "this expectation belongs to no task")
	}
}

// takeFields moves expectations and tools from a task's body into the task, so that the agent is not told the answer.
func (d *draft) takeFields(t *task, body []block) (rest []block) {
	for i := 0; i < len(body); i++ {
		b := body[i]
		if b.kind == markup {
			d.warn(b.line, "%s is HTML or struck out, and is left out", excerpt(b))
			continue
		}
		if b.kind == code || b.kind == table {
			rest = append(rest, b)
			continue
		}
		if before, announced := cutAnnouncement(b.text); announced {
			listed := b.children
			for ; len(b.children) == 0 && i+1 < len(body) && (body[i+1].kind == item || len(listed) == 0 && body[i+1].kind != heading); i++ {
				listed = append(listed, body[i+1])
			}
			d.expectEach(t, b.line, listed)
			b.text, b.children = before, nil
		}
		b.text = d.takeExpectations(t, b)
		if field := patterns().field.FindStringSubmatch(b.text); field != nil {
			if b.text = b.text[len(field[0]):]; strings.HasSuffix(strings.ToLower(field[1]), "tools") {
				t.tools, b.text = append(t.tools, names(b.text)...), ""
			} else if len(b.children) == 0 {
				b.kind = paragraph
			}
		}
		if b.children = d.takeFields(t, b.children); hasText(b.text) || len(b.children) > 0 {
			rest = append(rest, b)
		}
	}
	return rest
}

// cutAnnouncement finds a last line such as "Expected:", whose content comes in the blocks after it.
func cutAnnouncement(text string) (before string, found bool) {
	start := strings.LastIndexByte(text, '\n') + 1
	last := strings.TrimRight(text[start:], ": ") + ":"
	return text[:start], patterns().expectation.FindString(last) == last
}

func (d *draft) expectEach(t *task, line int, listed []block) {
	if len(listed) == 0 {
		d.warn(line, "this expectation is empty")
	}
	for _, b := range listed {
		b.kind = max(paragraph, b.kind)
		t.expectations = append(t.expectations, strings.TrimPrefix(prose([]block{b}), "- "))
	}
}

// takeExpectations cuts "(Expect: x)" and a closing "Expected: x" out of a block's text.
func (d *draft) takeExpectations(t *task, b block) string {
	var kept strings.Builder
	found, done := patterns().expectation.FindAllStringIndex(b.text, -1), 0
	for i, at := range found {
		if at[0] < done {
			continue
		}
		kept.WriteString(strings.TrimRight(b.text[done:at[0]], " \n"))
		var expected string
		if opener := b.text[at[0]]; opener == '(' || opener == '[' {
			length := lengthToClose(b.text[at[1]:], opener)
			expected, done = b.text[at[1]:at[1]+length], min(at[1]+length+1, len(b.text))
		} else {
			if done = len(b.text); i+1 < len(found) {
				done = found[i+1][0]
			}
			if expected = b.text[at[1]:done]; strings.ContainsRune(".!?", rune(opener)) {
				kept.WriteByte(opener)
			}
		}
		if expected = oneLine(expected); expected == "" {
			d.warn(b.line, "this expectation is empty")
		} else {
			t.expectations = append(t.expectations, expected)
		}
	}
	if rest := b.text[done:]; strings.TrimSpace(rest) != "." || !strings.HasSuffix(kept.String(), ".") {
		kept.WriteString(rest)
	}
	return kept.String()
}

// lengthToClose measures the text up to the bracket that closes opener, or all of it.
func lengthToClose(text string, opener byte) int {
	closer, depth := map[byte]byte{'(': ')', '[': ']'}[opener], 1
	for i := range len(text) {
		switch text[i] {
		case opener:
			depth++
		case closer:
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// check makes a contains check of a few literal words, and a judge check of a description of behaviour.
func check(expected string) map[string]any {
	mode, bare := "contains", strings.TrimSuffix(expected, ".")
	switch literal := unquoted(bare); {
	case literal != bare:
		expected = literal
	case describesBehaviour(bare):
		mode = "judge"
	default:
		expected = bare
	}
	return map[string]any{"target": "message", "mode": mode, "expected": asText(expected)}
}

const (
	// What an agent does, and the words with which one talks about it.
	behaviours = " acknowledge answer apologise apologize ask call check clarify confirm decline deny describe escalate explain give " +
		"include inform list mention offer provide refuse reject reply request respond return say show state suggest summarise summarize tell verify warn "
	commentary = " agent assistant bot should must shall does doesn never without or politely polite correct correctly appropriate helpful valid apology refusal "
)

func describesBehaviour(expected string) bool {
	words, length := wordsOf(expected), len(strings.Fields(expected))
	if length > 4 || len(words) == 0 {
		return length > 4
	}
	in := func(list, word string) bool { return strings.Contains(list, " "+word+" ") }
	first := words[0]
	stem, inflected := strings.CutSuffix(strings.Replace(first, "ies", "ys", 1), "s")
	return inflected && (in(behaviours, stem) || len(words) > 2 && in(" a an the ", words[1])) ||
		length > 2 && in(behaviours+"a an the it ", first) ||
		length > 1 && (first == "no" || slices.ContainsFunc(words, func(word string) bool { return in(commentary, word) }))
}
