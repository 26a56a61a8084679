package scenario

import (
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"agentv/internal/document"
	"agentv/internal/value"
)

// Rows streams the dataset, and ends after an error. A dataset without rows is one.
// The cells of a CSV or TSV file are text. A scenario that has no dataset yields nothing.
func (s *Scenario) Rows() iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		if s.Dataset == "" {
			return
		}
		rows := jsonRows(s.Dataset)
		if !document.IsJSONLines(s.Dataset) {
			rows = tableRows(s.Dataset, s.columns())
		}
		empty := true
		for row, err := range rows {
			if empty = false; !yield(row, err) || err != nil {
				return
			}
		}
		if empty {
			yield(nil, &document.Error{File: s.Dataset, Err: errors.New("the dataset has no rows")})
		}
	}
}

func jsonRows(path string) iter.Seq2[map[string]any, error] {
	return func(yield func(map[string]any, error) bool) {
		for doc, err := range document.JSONLines(path) {
			var row map[string]any
			if err == nil {
				if row, _ = doc.Value.(map[string]any); row == nil {
					err = doc.Errorf(nil, "a row must be an object, not %s", value.Kind(doc.Value))
				}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// column is a column of the dataset that the scenario refers to.
type column struct {
	Name string
	// Required is set when a template has no way to do without it.
	Required bool
}

var (
	templatePattern = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	columnPattern   = regexp.MustCompile(`(?:^|[^\pL\pN_.'"])row(?:\??\.([\pL_][\pL\pN_]*)|\[\s*'([^']+)'\s*\]|\[\s*"([^"]+)"\s*\])`)
)

// columns lists, by name, what the scenario reads from a row.
func (s *Scenario) columns() (columns []column) {
	required := map[string]bool{}
	note := func(code string, needed bool) {
		for _, match := range columnPattern.FindAllStringSubmatch(code, -1) {
			name := match[1] + match[2] + match[3]
			required[name] = required[name] || needed
		}
	}
	fields, _ := s.Document.Value.(map[string]any)
	for _, part := range []string{"workflow", "evaluation", "system_prompt", "initial_state", "tools", "policies"} {
		eachText(fields[part], func(text string) {
			if !strings.Contains(text, "row") {
				return
			}
			note(text, false) // an expression has no braces
			for _, template := range templatePattern.FindAllString(text, -1) {
				note(template, !strings.Contains(template, "?"))
			}
		})
	}
	for name, needed := range required {
		columns = append(columns, column{name, needed})
	}
	slices.SortFunc(columns, func(a, b column) int { return strings.Compare(a.Name, b.Name) })
	return columns
}

func eachText(v any, visit func(string)) {
	switch v := v.(type) {
	case string:
		visit(v)
	case []any:
		for _, item := range v {
			eachText(item, visit)
		}
	case map[string]any:
		for _, item := range v {
			eachText(item, visit)
		}
	}
}
