package rest

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"agentv/internal/value"
)

// field is one member of an object in a reply.
type field struct {
	within string // the path of its object with a final dot; empty at the top
	key    string
	value  any // nil if it is null or missing
}

func (f field) path() string { return f.within + f.key }

func (f field) text() string {
	text, _ := f.value.(string)
	return text
}

// object opens the field. It is empty unless the value is an object.
func (f field) object() fields {
	if _, ok := f.value.(map[string]any); !ok {
		return nil
	}
	return fieldsOf(f.path()+".", f.value)
}

// fields is an object's members that are not null, by their folded keys.
type fields map[string]field

// foldKey makes statusUrl, status_url and STATUS-URL one key.
func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

func fieldsOf(within string, v any) fields {
	object, _ := v.(map[string]any)
	folded := make(fields, len(object))
	for key, item := range object {
		// Of two spellings the same one wins every time.
		if name := foldKey(key); item != nil && key >= folded[name].key {
			folded[name] = field{within, key, item}
		}
	}
	return folded
}

// first returns the first of these fields that is there.
func (f fields) first(names ...string) field {
	for _, name := range names {
		if found, ok := f[name]; ok {
			return found
		}
	}
	return field{}
}

// matching returns the folded keys that match, in order.
func (f fields) matching(matches func(name string) bool) []string {
	var names []string
	for name := range f {
		if matches(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// layers are a reply's top level, then the wrappers directly inside it.
type layers []fields

func layersOf(body any) layers {
	if list, ok := body.([]any); ok && len(list) == 1 {
		body = list[0] // workflow tools such as n8n answer with a list of one
	}
	top := fieldsOf("", body)
	all := layers{top}
	for _, name := range [...]string{"data", "task", "job", "run", "operation", "properties", "result", "response", "body"} {
		if inner := top[name].object(); len(inner) > 0 {
			all = append(all, inner)
		}
	}
	if len(top) == 1 && len(all) == 1 {
		for name, only := range top {
			if inner := only.object(); len(inner) > 0 && !slices.Contains(answerKeys(), name) {
				all = append(all, inner)
			}
		}
	}
	return all
}

// first returns the first of these fields in the first layer that has one.
func (l layers) first(names ...string) field {
	for _, layer := range l {
		if found := layer.first(names...); found.value != nil {
			return found
		}
	}
	return field{}
}

// isEmpty is true of null, false, zero, blank text, and containers of nothing else.
func isEmpty(v any) bool {
	switch x := v.(type) {
	case string:
		return strings.TrimSpace(x) == ""
	case []any:
		return !slices.ContainsFunc(x, func(item any) bool { return !isEmpty(item) })
	case map[string]any:
		return isEmpty(slices.Collect(maps.Values(x)))
	}
	number, isNumber := value.Float(v)
	return v == nil || v == false || (isNumber && number == 0)
}

func isScalar(v any) bool {
	switch v.(type) {
	case nil, []any, map[string]any:
		return false
	}
	return true
}

// among reports whether word is one of the words, which are separated by single spaces.
func among(word, words string) bool {
	for each := range strings.SplitSeq(words, " ") {
		if each == word {
			return true
		}
	}
	return false
}

// isJobWord is true of what agents call a piece of long work.
func isJobWord(word string) bool {
	return among(word, "job task run execution operation kickoff prediction invocation workflowrun workflow")
}

// isSessionKey takes a folded key.
func isSessionKey(name string) bool {
	return among(strings.TrimSuffix(name, "id"), "session thread conversation chatsession chatthread usersession agentsession") ||
		among(name, "chatid contextid")
}

// isID tells by the key as written, so that "paid" and "valid" are not ids.
func isID(key string) bool {
	if !strings.HasSuffix(strings.ToLower(key), "id") {
		return false
	}
	words := splitWords(key)
	return among(words[len(words)-1], "id uuid") || isJobWord(strings.TrimSuffix(foldKey(key), "id"))
}
