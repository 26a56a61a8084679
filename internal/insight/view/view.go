// Package view holds what the console and the HTML report both show: the style sheet,
// the templates of a run and a case, and the shapes that those templates read.
package view

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentv/internal/insight/stats"
	"agentv/internal/record"
)

//go:embed assets templates
var files embed.FS

// Style is the style sheet.
func Style() []byte { return slices.Concat(asset("base.css"), asset("run.css")) }

// Script works the theme, the keys and the copy buttons.
func Script() []byte { return asset("page.js") }

// asset drops carriage returns, as a browser does before it checks an inline text's digest.
func asset(name string) []byte {
	text, _ := files.ReadFile("assets/" + name) // it is embedded
	return bytes.ReplaceAll(text, []byte("\r"), nil)
}

// Templates parses the shared templates. A caller adds its own pages to them.
func Templates() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"percent": stats.Percent,
		"points":  stats.Points,
		"number":  Number,
		"plural":  Plural,
		"ms":      Milliseconds,
		"clip":    func(limit int, text string) string { return record.Clip(text, limit) },
		"words":   func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"segment": url.PathEscape,
		"join":    strings.Join,
		"sub":     func(a, b int) int { return a - b },
		"at":      At,
		"between": func(from, to time.Time) string { return Milliseconds(record.Milliseconds(to.Sub(from))) },
		"shell":   ShellWord,
		"show":    Show,
		"shares":  Shares,
	}).ParseFS(files, "templates/*.html")
}

// Links says where a run's cases are. The zero value suits a report, which holds them itself.
type Links struct{ Run string }

// Case is the address of one case.
func (l Links) Case(ordinal int) string {
	if l.Run == "" {
		return "#case-" + strconv.Itoa(ordinal)
	}
	return l.Run + "/cases/" + strconv.Itoa(ordinal)
}

// Number writes a count with its thousands apart.
func Number(count any) string {
	digits := fmt.Sprint(count)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural counts a regular noun.
func Plural(count any, noun string) string {
	if text := Number(count); text != "1" {
		return text + " " + noun + "s"
	}
	return "1 " + noun
}

// Milliseconds writes a duration to about three digits.
func Milliseconds(ms float64) string {
	switch {
	case ms < 0.095:
		return strconv.FormatFloat(max(ms, 0), 'f', 2, 64) + " ms"
	case ms < 9.95:
		return strconv.FormatFloat(ms, 'f', 1, 64) + " ms"
	case ms < 999.5:
		return strconv.FormatFloat(ms, 'f', 0, 64) + " ms"
	case ms < 59950:
		return strconv.FormatFloat(ms/1000, 'f', 1, 64) + " s"
	}
	return time.Duration(ms * float64(time.Millisecond)).Round(time.Second).String()
}

// At writes a share from 0 to 1 as an SVG length. Plots are laid out in percentages, so they fit any width.
func At(share float64) string { return strconv.FormatFloat(share*100, 'f', 2, 64) + "%" }
