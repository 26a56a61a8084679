package rest

import (
	"maps"
	"slices"
	"strings"

	"agentv/internal/value"
)

// echoes knows what we sent, so that an agent earns nothing by repeating it.
type echoes struct {
	pairs     map[[2]string]bool // a folded key and its value's text
	texts     map[string]bool
	sentences []string
}

// mostSentences bounds the texts that are looked for inside every value. Others must be a whole value.
const mostSentences = 64

func newEchoes(sent []any) echoes {
	e := echoes{pairs: map[[2]string]bool{}, texts: map[string]bool{}}
	for _, v := range slices.Backward(sent) {
		e.learn("", v)
	}
	return e
}

func (e *echoes) learn(key string, v any) {
	switch x := v.(type) {
	case nil:
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(x)) {
			e.learn(foldKey(name), x[name])
		}
	case []any:
		for _, item := range x {
			e.learn(key, item)
		}
	default:
		text := strings.TrimSpace(value.Text(v))
		e.pairs[[2]string{key, text}] = true
		if isSentence(text) && !e.texts[text] && len(e.sentences) < mostSentences {
			e.sentences = append(e.sentences, text)
		}
		e.texts[text] = true
	}
}

// isSentence tells our prose from a short value, such as one of several options, which an agent may rightly pick.
func isSentence(text string) bool { return strings.Count(text, " ") >= 2 }

// values appends the scalars in v that are the agent's own.
func (e echoes) values(into []string, key string, v any) []string {
	if structure, ok := structured(v); ok {
		v = structure
	}
	switch x := v.(type) {
	case nil:
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(x)) {
			if folded := foldKey(name); folded != "toolcalls" {
				into = e.values(into, folded, x[name])
			}
		}
	case []any:
		for _, item := range x {
			into = e.values(into, key, item)
		}
	default:
		text := value.Text(v)
		if e.repeats(key, text) {
			break
		}
		for _, sentence := range e.sentences {
			text = strings.ReplaceAll(text, sentence, "")
		}
		into = append(into, text)
	}
	return into
}

func (e echoes) repeats(key, text string) bool {
	text = strings.TrimSpace(text)
	return e.pairs[[2]string{key, text}] ||
		(e.texts[text] && (isSentence(text) || among(key, "input inputs request echo received prompt query question task")))
}
