package action

import "strings"

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

const tailBytes = 1000

func (t *tail) Write(p []byte) (int, error) {
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-tailBytes):]
	return len(p), nil
}

// String leaves out a first word that may be cut, since masking would not know the rest of a secret.
func (t *tail) String() string {
	words := strings.Fields(string(t.kept))
	if len(t.kept) == tailBytes && len(words) > 0 {
		words[0] = "…"
	}
	return strings.Join(words, " ")
}
