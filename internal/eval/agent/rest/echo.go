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
	places    map[string]place
}

// mostSentences bounds the texts that are looked for inside every value. Others must be a whole value.
const mostSentences = 64

func newEchoes(sent []any) echoes {
	e := echoes{pairs: map[[2]string]bool{}, texts: map[string]bool{}, places: map[string]place{}}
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

// place is where in an answer a value stands.
type place struct {
	key     string // folded
	quoting bool   // this key, or one around it, says that it repeats the request
}

// placeOf remembers the keys that it has read, since a long list repeats the same few.
func (e echoes) placeOf(key string, within place) place {
	const mostKeys = 1024
	at, known := e.places[key]
	if !known {
		at.key = foldKey(key)
		at.quoting = slices.ContainsFunc(splitWords(key), func(word string) bool {
			return among(word, "input inputs request echo echoed received prompt query question task original sent asked")
		})
		if len(e.places) < mostKeys {
			e.places[key] = at
		}
	}
	at.quoting = at.quoting || within.quoting
	return at
}

// values appends the scalars in v that are the agent's own.
func (e echoes) values(into []string, at place, v any) []string {
	if structure, ok := structured(v); ok {
		v = structure
	}
	switch x := v.(type) {
	case nil:
	case map[string]any:
		at.quoting = at.quoting || Speaker(x) == "user"
		keys := make([]string, 0, 16) // on the stack
		for key := range x {
			keys = append(keys, key)
		}
		slices.Sort(keys)
		for _, key := range keys {
			if inner := e.placeOf(key, at); inner.key != "toolcalls" {
				into = e.values(into, inner, x[key])
			}
		}
	case []any:
		for _, item := range x {
			into = e.values(into, at, item)
		}
	default:
		text := value.Text(v)
		if e.repeats(at, strings.TrimSpace(text)) {
			break
		}
		for _, sentence := range e.sentences {
			text = strings.ReplaceAll(text, sentence, "")
		}
		into = append(into, text)
	}
	return into
}

func (e echoes) repeats(at place, text string) bool {
	return e.texts[text] && (at.quoting || isSentence(text) || e.pairs[[2]string{at.key, text}])
}
