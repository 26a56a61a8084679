package cli

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"unicode"

	"golang.org/x/term"

	"agentv/internal/record"
	"agentv/internal/value"
)

// output writes to a terminal or a pipe. Text from agents and files goes through line, table or json,
// which keep it from being taken for escape sequences.
type output struct {
	*os.File
	terminal, colour bool
}

func newOutput(file *os.File) *output {
	terminal := term.IsTerminal(int(file.Fd()))
	return &output{file, terminal, terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// styled is text that line prints with its colour.
type styled string

const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (o *output) style(code, text string) styled {
	if !o.colour {
		return styled(printable(text))
	}
	return styled("\x1b[" + code + "m" + printable(text) + "\x1b[0m")
}

func (o *output) verdict(v record.Verdict) styled {
	code := yellow
	switch v {
	case record.Pass:
		code = green
	case record.Fail:
		code = red
	}
	return o.style(code, strings.ToUpper(string(v)))
}

// line prints one formatted line.
func (o *output) line(format string, args ...any) {
	for i, arg := range args {
		switch text := arg.(type) {
		case string:
			args[i] = printable(text)
		case error:
			args[i] = printable(text.Error())
		}
	}
	fmt.Fprintf(o, format+"\n", args...)
}

// table prints rows in aligned columns.
func (o *output) table(rows [][]string) {
	w := tabwriter.NewWriter(o, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = printable(oneLine(cell))
		}
		fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	w.Flush()
}

func (o *output) json(v any) error {
	if err := json.MarshalWrite(o, v, value.Encoding, jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := fmt.Fprintln(o)
	return err
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
