package value

import (
	"fmt"
	"strconv"
	"strings"
)

// Path leads into a value, one key or list index a step. The empty path is the value itself.
type Path []string

// ParsePath reads a.b, a[0].b and a['k'], with or without a leading "$".
func ParsePath(text string) (Path, error) {
	rest := strings.TrimSpace(text)
	if rest == "$" || strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$[") {
		rest = strings.TrimPrefix(rest[1:], ".")
	}
	var path Path
	for rest != "" {
		step, after, ok := cutStep(rest)
		if !ok || after == "." || (after != "" && after[0] != '.' && after[0] != '[') {
			return nil, fmt.Errorf("%q is not a path such as a.b, a[0].b or a['k']", text)
		}
		if path = append(path, step); len(path) > MaxDepth {
			return nil, fmt.Errorf("the path is %w", ErrTooDeep)
		}
		rest = strings.TrimPrefix(after, ".")
	}
	return path, nil
}

func cutStep(text string) (step, rest string, ok bool) {
	switch {
	case strings.HasPrefix(text, `["`):
		quoted, err := strconv.QuotedPrefix(text[1:])
		if err != nil {
			return "", "", false
		}
		step, _ = strconv.Unquote(quoted)
		rest, ok = strings.CutPrefix(text[1+len(quoted):], "]")
		return step, rest, ok
	case strings.HasPrefix(text, "['"):
		return strings.Cut(text[2:], "']")
	case strings.HasPrefix(text, "["):
		step, rest, ok = strings.Cut(text[1:], "]")
		return step, rest, ok && step != ""
	}
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	return text[:end], text[end:], end > 0
}

// Get follows the path. It tells a missing step from a null. A negative index counts from the end.
func (p Path) Get(v any) (found any, ok bool) {
	for _, step := range p {
		switch container := v.(type) {
		case map[string]any:
			if v, ok = container[step]; !ok {
				return nil, false
			}
		case []any:
			i, ok := Index(step, len(container))
			if !ok {
				return nil, false
			}
			v = container[i]
		default:
			return nil, false
		}
	}
	return v, true
}

// Index reads a step as a position in a list of the given length.
func Index(step string, length int) (int, bool) {
	i, err := strconv.Atoi(step)
	if i < 0 {
		i += length
	}
	return i, err == nil && i >= 0 && i < length
}

// Key returns the path one key further, leaving p as it is.
func (p Path) Key(name string) Path { return append(p[:len(p):len(p)], name) }

// Item returns the path one list item further, leaving p as it is.
func (p Path) Item(i int) Path { return p.Key(strconv.Itoa(i)) }

// String writes the path so that ParsePath reads it back.
func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step == "" || step == "$" || strings.ContainsAny(step, ".[") || step != strings.TrimSpace(step):
			text.WriteString("[" + strconv.Quote(step) + "]")
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	return text.String()
}
