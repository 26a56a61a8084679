package explain

import (
	"maps"
	"slices"
	"strings"

	"agentv/internal/eval/scenario"
	"agentv/internal/value"
)

// writePatterns gives the paths that each of the scenario's tools may write, with * for a step that a template fills.
func (t *trace) writePatterns() map[string][]value.Path {
	if t.patterns != nil {
		return t.patterns
	}
	t.patterns = map[string][]value.Path{}
	played, err := scenario.Restore(t.Scenario, t.ScenarioID, t.Source)
	if err != nil {
		return t.patterns
	}
	for _, tool := range played.Tools {
		for _, response := range append(slices.Clip(tool.Responses), scenario.Response{Effect: tool.Effect}) {
			for _, change := range response.StateChanges {
				t.patterns[tool.Name] = append(t.patterns[tool.Name], parsePath(blankTemplates(change.Path)))
			}
		}
	}
	return t.patterns
}

func blankTemplates(path string) string {
	before, rest, opens := strings.Cut(path, "{{")
	_, after, closes := strings.Cut(rest, "}}")
	if !opens || !closes {
		return path
	}
	return before + "*" + blankTemplates(after)
}

func fitsPattern(pattern, path value.Path) bool {
	shared := min(len(pattern), len(path))
	return slices.EqualFunc(pattern[:shared], path[:shared], func(a, b string) bool { return a == b || strings.Contains(a, "*") })
}

func (t *trace) toolsThatWrite(path value.Path) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.writePatterns())), func(tool string) bool { return !t.pathsLike(tool, path, path) })
}

// pathsLike reports whether one of a tool's state changes could write either path.
func (t *trace) pathsLike(tool string, a, b value.Path) bool {
	return slices.ContainsFunc(t.writePatterns()[tool], func(pattern value.Path) bool { return fitsPattern(pattern, a) && fitsPattern(pattern, b) })
}
