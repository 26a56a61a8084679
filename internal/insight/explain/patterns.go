package explain

import (
	"maps"
	"slices"
	"strings"

	"agentv/internal/value"
)

// writePatterns gives the paths that each of the scenario's tools may write, with * for a step that a template fills.
func (t *trace) writePatterns() map[string][]value.Path {
	if t.patterns != nil {
		return t.patterns
	}
	t.patterns = map[string][]value.Path{}
	document, _ := value.Parse(t.Scenario) // without it there are no patterns
	declared, _ := value.Path{"tools"}.Get(document)
	tools, _ := declared.(map[string]any)
	for name, tool := range tools {
		for _, effect := range append(listAt(tool, "responses"), tool) {
			for _, change := range listAt(effect, "state_changes") {
				path, _ := value.Path{"path"}.Get(change)
				t.patterns[name] = append(t.patterns[name], parsePath(blankTemplates(value.Text(path))))
			}
		}
	}
	return t.patterns
}

func listAt(v any, key string) []any {
	found, _ := value.Path{key}.Get(v)
	list, _ := found.([]any)
	return slices.Clip(list)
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
