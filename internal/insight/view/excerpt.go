package view

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"sync"

	"agentv/internal/record"
	"agentv/internal/value"
)

const (
	// maxExcerpt bounds each text on a page, since a browser takes seconds to lay out megabytes.
	maxExcerpt = 20_000
	// maxOneLine is the longest JSON that is not spread over lines.
	maxOneLine = 72
)

// Excerpt is the start of a text or a JSON value.
type Excerpt struct {
	Text   string
	IsJSON bool
	Whole  string // the size of the original, if this is not all of it
	Link   string // where the original can be had, if anywhere
}

// Show excerpts a text as it is, and any other value as JSON.
func Show(v any) Excerpt {
	switch v := v.(type) {
	case string:
		return cut(v, len(v))
	case jsontext.Value:
		return showJSON(v)
	}
	return showJSON(value.JSON(v))
}

func cut(text string, size int) Excerpt {
	e := Excerpt{Text: record.Clip(text, maxExcerpt)}
	if len(text) > maxExcerpt {
		e.Whole = byteSize(size)
	}
	return e
}

// showJSON indents no more than it shows.
func showJSON(raw []byte) Excerpt {
	if len(raw) <= maxOneLine {
		line := jsontext.Value(bytes.Clone(raw))
		_ = line.Format(value.Encoding, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // else it stays as it is
		return Excerpt{Text: string(line), IsJSON: true}
	}
	var text strings.Builder
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), value.Encoding)
	encoder := jsontext.NewEncoder(&text, value.Encoding, jsontext.WithIndent("  "))
	for text.Len() <= maxExcerpt {
		token, err := decoder.ReadToken()
		if err != nil || encoder.WriteToken(token) != nil {
			return cut(string(raw), len(raw))
		}
		if decoder.StackDepth() == 0 {
			break
		}
	}
	e := cut(strings.TrimSuffix(text.String(), "\n"), len(raw))
	if e.IsJSON = true; decoder.StackDepth() > 0 {
		e.Whole = byteSize(len(raw))
	}
	return e
}

func (e Excerpt) from(link string) Excerpt {
	e.Link = link
	return e
}

var jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"?:?`) })

// HTML is the text, escaped, with the names and strings of JSON marked for colour.
func (e Excerpt) HTML() template.HTML {
	var out strings.Builder
	done := 0
	if e.IsJSON {
		for _, at := range jsonString().FindAllStringIndex(e.Text, -1) {
			class := "string"
			if strings.HasSuffix(e.Text[:at[1]], `":`) {
				class = "key"
			}
			fmt.Fprintf(&out, `%s<span class="%s">%s</span>`,
				template.HTMLEscapeString(e.Text[done:at[0]]), class, template.HTMLEscapeString(e.Text[at[0]:at[1]]))
			done = at[1]
		}
	}
	return template.HTML(out.String() + template.HTMLEscapeString(e.Text[done:]))
}

func byteSize(n int) string {
	if n < 1e6 {
		return fmt.Sprintf("%.0f kB", float64(n)/1e3)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}

// Tall reports whether the text has several lines.
func (e Excerpt) Tall() bool { return strings.Contains(e.Text, "\n") }
