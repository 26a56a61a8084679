package record

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json/jsontext"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// form is one encoding of a secret. Its letters and digits stand as they are, and its other characters may be escaped.
type form struct {
	text string
	// core is the longest part that no escaping changes. Where it is missing, so is the form.
	core    string
	escaped func() *regexp.Regexp // nil if the core is all of the text
}

func formsOf(secret string) []form {
	hexed := hex.EncodeToString([]byte(secret))
	texts := []string{secret, hexed, strings.ToUpper(hexed)}
	// These two are listed so that they are also found where Clip has cut them.
	quoted, _ := jsontext.AppendQuote(nil, secret) // invalid UTF-8 is replaced, as in a record
	texts = append(texts, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret))
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		texts = append(texts, encoding.EncodeToString([]byte(secret)))
		// Inside a longer base64 text the secret may start at any of three offsets.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), secret...))
			texts = append(texts, encoded[(offset*8+5)/6:(offset+len(secret))*8/6])
		}
	}
	slices.Sort(texts)
	var forms []form
	for _, text := range slices.Compact(texts) {
		forms = append(forms, newForm(text))
	}
	return forms
}

func newForm(text string) form {
	f := form{text: text}
	for part := range strings.FieldsFuncSeq(text, mayBeEscaped) {
		if len(part) > len(f.core) {
			f.core = part
		}
	}
	if f.core != text {
		f.escaped = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(escapedPattern(text)) })
	}
	return f
}

func mayBeEscaped(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_' && r != '.'
}

// escapedPattern matches text as any library escapes it for JSON, a URL or HTML, also several times over.
func escapedPattern(text string) string {
	const escape = `%(?:25)*[[:xdigit:]]{2}|\\+(?:u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|[nrt])|&(?:amp;)*#?[[:alnum:]]+;`
	var pattern strings.Builder
	for _, r := range text {
		literal := regexp.QuoteMeta(string(r))
		switch {
		case !mayBeEscaped(r):
			pattern.WriteString(literal)
		case r == ' ':
			pattern.WriteString(`(?:` + escape + `|[ +])`)
		case r < utf8.RuneSelf:
			pattern.WriteString(`(?:` + escape + `|\\*` + literal + `)`)
		default:
			pattern.WriteString(`(?:(?:` + escape + `){1,4}|` + literal + `)`)
		}
	}
	return pattern.String()
}

func (f form) mask(text string) string {
	switch {
	case !strings.Contains(text, f.core):
		return text
	case f.escaped == nil:
		return strings.ReplaceAll(text, f.text, Masked)
	}
	return f.escaped().ReplaceAllLiteralString(text, Masked)
}

// occursIn takes an encoded record, which is one more round of escaping.
func (f form) occursIn(encoded []byte) bool {
	return bytes.Contains(encoded, []byte(f.core)) && (f.escaped == nil || f.escaped().Match(encoded))
}
