package record

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"agentv/internal/value"
)

// Masked stands in for a secret.
const Masked = "[masked]"

// MinSecretLength keeps short values, which occur in ordinary text, from being masked by value.
const MinSecretLength = 8

// Secrets masks values wherever they occur, in their common encodings too.
// The zero value and nil are empty. It is safe for concurrent use.
type Secrets struct {
	parent *Secrets

	mu    sync.RWMutex
	known map[string]bool
	forms []form // longest first, and replaced rather than changed
}

// Add registers secrets. Those under eight characters are ignored: mask them by field.
func (s *Secrets) Add(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		if utf8.RuneCountInString(secret) < MinSecretLength || s.known[secret] {
			continue
		}
		if s.known == nil {
			s.known = map[string]bool{}
		}
		s.known[secret] = true
		s.forms = longestFirst(s.forms, formsOf(secret))
	}
}

func (s *Secrets) allForms() []form {
	if s == nil {
		return nil
	}
	s.mu.RLock()
	own := s.forms
	s.mu.RUnlock()
	if len(own) == 0 {
		return s.parent.allForms()
	}
	return longestFirst(own, s.parent.allForms())
}

func longestFirst(some, others []form) []form {
	all := slices.Concat(some, others)
	slices.SortStableFunc(all, func(a, b form) int { return cmp.Compare(len(b.text), len(a.text)) })
	return all
}

// Mask replaces every secret in text, and what Clip has left of one.
func (s *Secrets) Mask(text string) string { return mask(s.allForms(), text) }

func mask(forms []form, text string) string {
	for _, f := range forms {
		text = f.mask(text)
	}
	if len(forms) == 0 || !strings.Contains(text, ellipsis) {
		return text
	}
	pieces := strings.Split(text, ellipsis)
	for i, piece := range pieces[:len(pieces)-1] {
		for _, f := range forms {
			if start := cutSecretStart(piece, f.text); start >= 0 {
				pieces[i] = piece[:start] + Masked
				break
			}
		}
	}
	return strings.Join(pieces, ellipsis)
}

// cutSecretStart returns where a beginning of secret starts that runs to the end of piece, or -1.
func cutSecretStart(piece, secret string) int {
	for start := max(0, len(piece)-len(secret)); start <= len(piece)-MinSecretLength; start++ {
		if strings.HasPrefix(secret, piece[start:]) {
			return start
		}
	}
	return -1
}

func (s *Secrets) occurIn(encoded []byte) bool {
	forms := s.allForms()
	if len(forms) == 0 {
		return false
	}
	return bytes.Contains(encoded, []byte(ellipsis)) ||
		slices.ContainsFunc(forms, func(f form) bool { return f.occursIn(encoded) })
}

// masking masks free text, whole numbers and raw JSON, but not a record's field names or fixed words.
func (s *Secrets) masking() json.Options {
	forms := s.allForms()
	write := func(encoder *jsontext.Encoder, token jsontext.Token) error {
		if kind := token.Kind(); kind == '"' || kind == '0' {
			// A longer number that holds a secret's digits is another number, such as an id.
			text := token.String()
			if masked := mask(forms, text); masked != text && (kind == '"' || masked == Masked) {
				token = jsontext.String(masked)
			}
		}
		return encoder.WriteToken(token)
	}
	raw := func(encoder *jsontext.Encoder, text jsontext.Value) error {
		if len(text) == 0 {
			return encoder.WriteToken(jsontext.Null)
		}
		decoder := jsontext.NewDecoder(bytes.NewBuffer(text), value.Encoding)
		for {
			token, err := decoder.ReadToken()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = write(encoder, token)
			}
			if err != nil {
				return err
			}
		}
	}
	return json.WithMarshalers(json.JoinMarshalers(
		json.MarshalToFunc(func(e *jsontext.Encoder, text string) error { return write(e, jsontext.String(text)) }),
		json.MarshalToFunc(func(e *jsontext.Encoder, n int64) error { return raw(e, strconv.AppendInt(nil, n, 10)) }),
		json.MarshalToFunc(func(e *jsontext.Encoder, n value.BigInt) error { return raw(e, jsontext.Value(n)) }),
		json.MarshalToFunc(raw),
	))
}

const ellipsis = "…"

// Clip shortens text to at most limit bytes and an ellipsis. Masking still finds a secret that it cuts.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + ellipsis
}
