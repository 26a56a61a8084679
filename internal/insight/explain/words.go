package explain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentv/internal/record"
	"agentv/internal/value"
)

// How much of a value, a name and a message a sentence quotes.
const (
	maxShown  = 140
	maxName   = 80
	maxClause = 400
)

// Describe tells one of a case's events in a sentence.
func Describe(c *record.Case, seq int) string {
	e := &c.Events[seq]
	switch e.Kind {
	case record.AgentRequest:
		if e.Text == "" {
			return "The agent was given the results."
		}
		return "The agent was told " + show(e.Text) + "."
	case record.AgentResponse:
		return describeResponse(e)
	case record.HTTPRequest:
		return fmt.Sprintf("%s %s was sent.", plain(e.Method), clause(e.URL))
	case record.HTTPResponse:
		return describeHTTPResponse(e)
	case record.ToolCall:
		return "The agent called " + signature(e.Tool, e.Arguments) + "."
	case record.ToolResult:
		if e.Error != "" {
			return fmt.Sprintf("%s failed: %s.", plain(e.Tool), clause(failureOf(e)))
		}
		return fmt.Sprintf("%s returned %s.", plain(e.Tool), show(parsed(e.Result)))
	case record.WorldStateChange:
		return fmt.Sprintf("%s became %s.", plain(e.Path), show(e.Value))
	case record.HITLPause:
		return "The agent paused to ask " + show(e.Text) + "."
	case record.HITLResume:
		return "The pause was answered with " + show(e.Text) + "."
	case record.Evaluation:
		return count(len(e.Checks), "check") + " ran."
	case record.Step:
		return describeStep(e)
	}
	return sentence(e.Error + e.Text)
}

func describeResponse(e *record.Event) string {
	switch {
	case e.Error != "":
		return "No usable reply came: " + clause(e.Error) + "."
	case e.Action == record.CallTool || e.Action == record.CallMultipleTools:
		return "The agent asked for tools."
	case e.Action == record.Processing:
		return "The agent said that it was still working."
	case e.Action == record.ActionError:
		return "The agent reported a failure: " + show(e.Text) + "."
	case e.Text == "":
		return "The agent's reply held no text."
	}
	return "The agent answered " + show(e.Text) + "."
}

func describeHTTPResponse(e *record.Event) string {
	if e.Error != "" {
		return "The exchange failed: " + clause(e.Error) + "."
	}
	if body := plainUpTo(string(e.Body)+e.Text, maxShown); body != "" {
		return fmt.Sprintf("The reply was HTTP %d: %s", e.Status, body)
	}
	return fmt.Sprintf("The reply was HTTP %d, with no body.", e.Status)
}

func describeStep(e *record.Event) string {
	switch {
	case e.Error != "":
		return fmt.Sprintf("The step %s failed: %s.", plain(e.Name), clause(e.Error))
	case e.Text != "":
		return fmt.Sprintf("The step %s ran (%s).", plain(e.Name), clause(e.Text))
	}
	return fmt.Sprintf("The step %s ran.", plain(e.Name))
}

func describeCheck(check *record.Check) string {
	outcome := "missed"
	if check.Verdict != record.Fail {
		outcome = "could not be judged"
	}
	why := fmt.Sprintf("expected %s, got %s", show(check.Expected), show(check.Actual))
	if missing, extra := len(check.MissingCalls), len(check.ExtraCalls); missing > 0 && check.Metric == "" {
		why = count(missing, "expected call") + " found no match"
	} else if extra > 0 && check.Metric == "" {
		why = count(extra, "call") + " should not have been made"
	} else if selfEvident := check.Mode == "exact" && !check.Negate && check.Actual != nil; !selfEvident && check.Reason != "" {
		why = clause(check.Reason)
	}
	return fmt.Sprintf("The check %q %s: %s.", plain(check.Name()), outcome, why)
}

// signature writes a call as name(key=value, ...). In a long one, lists and objects give way to the values that tell calls apart.
func signature(tool string, arguments any) string {
	fields, _ := arguments.(map[string]any)
	var whole, short []string
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		part := key + "=" + show(fields[key])
		switch whole = append(whole, part); fields[key].(type) {
		case []any, map[string]any:
		default:
			short = append(short, part)
		}
	}
	text := strings.Join(whole, ", ")
	if len(text) > maxShown && len(short) > 0 {
		text = strings.Join(short, ", ") + ", …"
	}
	return plain(tool) + "(" + record.Clip(text, maxShown) + ")"
}

// pathName writes positions in brackets, as in flights[0].date.
func pathName(path value.Path) string {
	var name strings.Builder
	for i, step := range path {
		if _, err := strconv.Atoi(step); err == nil {
			name.WriteString("[" + step + "]")
			continue
		}
		key := value.Path{step}.String()
		if i > 0 && key[0] != '[' {
			name.WriteByte('.')
		}
		name.WriteString(key)
	}
	return plain(name.String())
}

// show quotes a value.
func show(v any) string {
	if text, ok := v.(string); ok {
		return string(value.JSON(plainUpTo(text, maxShown)))
	}
	return record.Clip(string(value.JSON(v)), maxShown)
}

func plain(name string) string { return plainUpTo(name, maxName) }

func plainUpTo(text string, limit int) string {
	text = record.Clip(text, limit)
	if strings.ContainsAny(text, "\n\r\t") {
		return strings.Join(strings.Fields(text), " ")
	}
	return text
}

// clause makes a message fit inside a sentence.
func clause(text string) string { return strings.TrimRight(plainUpTo(text, maxClause), ". ") }

// sentence makes a message stand alone. Only an article is capitalised, since other first words may be names.
func sentence(text string) string {
	if text = clause(text); text == "" {
		return "The record gives no reason."
	}
	if first, _, _ := strings.Cut(text, " "); slices.Contains([]string{"the", "a", "an", "no"}, first) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return text + "."
}

// tidy drops the full stop after a quoted message that has its own ending, or was cut short.
func tidy(text string) string {
	text = strings.ReplaceAll(strings.TrimSpace(text), "….", "…")
	for _, ending := range []string{"?", "!", `."`, `?"`, `!"`} {
		if strings.HasSuffix(text, ending+".") {
			return text[:len(text)-1]
		}
	}
	return text
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
