package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentv/internal/record"
)

// Curl is a command that sends a recorded request again.
type Curl struct {
	Line string
	// LeftOut names the credentials, and any parts of the body that the record does not hold.
	LeftOut []string
	// BodyFile is the file that the command reads a long body from.
	BodyFile string
}

// NewCurl writes the command for an http_request event.
func NewCurl(request *record.Event) Curl {
	c := Curl{LeftOut: slices.Clone(request.Omitted)}
	address, query, _ := strings.Cut(request.URL, "?")
	var kept []string
	for pair := range strings.SplitSeq(query, "&") {
		if name, _, _ := strings.Cut(pair, "="); strings.Contains(pair, record.Masked) {
			c.LeftOut = append(c.LeftOut, name)
		} else if pair != "" {
			kept = append(kept, pair)
		}
	}
	if len(kept) > 0 {
		address += "?" + strings.Join(kept, "&")
	}
	parts := []string{"curl --globoff -X " + ShellWord(request.Method) + " --url " + ShellWord(address)}
	for _, name := range slices.Sorted(maps.Keys(request.Headers)) {
		switch text := request.Headers[name]; {
		case strings.Contains(text, record.Masked):
			c.LeftOut = append(c.LeftOut, name)
		// The old Idempotency-Key would bring back the old reply.
		case !slices.Contains([]string{"idempotency-key", "content-length", "accept-encoding"}, strings.ToLower(name)):
			parts = append(parts, "-H "+ShellWord(name+": "+text))
		}
	}
	body := string(request.Body) + request.Text
	if strings.Contains(body, record.Masked) {
		c.LeftOut = append(c.LeftOut, "what the body shows as "+record.Masked)
	}
	if len(body) > maxExcerpt {
		c.BodyFile = BodyFile(request)
		parts = append(parts, "--data-binary @"+c.BodyFile)
	} else if body != "" {
		parts = append(parts, "--data-raw "+ShellWord(body))
	}
	c.Line = strings.Join(parts, " \\\n  ")
	return c
}

// BodyFile is the name under which an exchange's body is downloaded.
func BodyFile(e *record.Event) string { return fmt.Sprintf("body-%d.txt", e.Seq) }

// ShellWord quotes text as one word of a command that the user may paste.
// Control characters are spelt out, since a terminal would act on them when pasted.
func ShellWord(text string) string {
	plain := func(r rune) bool {
		return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-./:@=,+", r)
	}
	if text != "" && strings.TrimFunc(text, plain) == "" {
		return text
	}
	// To fish, a backslash before a quote is an escape, and the text after it would be a command.
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl) && !strings.Contains(text+"'", `\'`) {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	var word strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			fmt.Fprintf(&word, `\x%02x`, b)
		} else {
			word.WriteByte(b)
		}
	}
	return "$'" + word.String() + "'"
}
