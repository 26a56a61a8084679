package rest

import (
	"encoding/json/v2"
	"strings"

	"agentv/internal/value"
)

// Answer finds the answer in a reply's body, as Reply.Text and Reply.Values. sent is what the agent was given.
func Answer(body any, sent ...any) (text string, values []string) {
	return Present(finder{}.find(body, layersOf(body)).value, sent...)
}

// Present returns an answer as Reply.Text and Reply.Values, without looking for another inside it.
func Present(answer any, sent ...any) (text string, values []string) {
	structure, ok := structured(answer)
	if !ok {
		return value.Text(answer), nil
	}
	// Growing the buffers of a large answer step by step would cost several times its size.
	scalars, size := measure(structure)
	values = newEchoes(sent).values(make([]string, 0, scalars), place{}, structure)
	var written strings.Builder
	if _, isText := answer.(string); !isText {
		written.Grow(size)
		if json.MarshalWrite(&written, answer, value.Encoding) == nil {
			return written.String(), values
		}
	}
	return value.Text(answer), values
}

// measure counts the scalars in v, and estimates the size of its JSON.
func measure(v any) (scalars, size int) {
	const punctuation, number = 4, 8
	add := func(key string, item any) {
		n, itemSize := measure(item)
		scalars, size = scalars+n, size+len(key)+itemSize+punctuation
	}
	switch x := v.(type) {
	case string:
		return 1, len(x)
	case []any:
		for _, item := range x {
			add("", item)
		}
	case map[string]any:
		for key, item := range x {
			add(key, item)
		}
	default:
		return 1, number
	}
	return scalars, size
}

// structured returns an object or a list, also one held in a string.
func structured(v any) (any, bool) {
	text, isText := v.(string)
	if !isText {
		return v, v != nil && !isScalar(v)
	}
	if text = strings.TrimSpace(text); text == "" || (text[0] != '{' && text[0] != '[') {
		return nil, false
	}
	parsed, err := value.Parse([]byte(text))
	return parsed, err == nil
}
