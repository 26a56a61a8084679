package document

import (
	"bytes"
	"fmt"
)

const fenceHint = "remove the Markdown fence (```) around the text"

// withJSONHint names the usual causes, for which the parser only names a character.
func withJSONHint(err error, text []byte, offset int) error {
	at := text[min(offset, len(text)):]
	starts := func(text []byte, prefixes ...string) bool {
		for _, prefix := range prefixes {
			if bytes.HasPrefix(bytes.TrimSpace(text), []byte(prefix)) {
				return true
			}
		}
		return false
	}
	switch {
	case starts(at, "```"):
		return fmt.Errorf("%w; %s", err, fenceHint)
	case starts(at, "//", "/*", "#"):
		return fmt.Errorf("%w; JSON has no comments", err)
	case starts(at, "NaN", "Infinity", "-Infinity", "None", "True", "False", "'"):
		return fmt.Errorf("%w; JSON has only numbers, true, false, null and text in double quotes", err)
	case starts(at, ",") && starts(bytes.TrimSpace(at)[1:], "}", "]"):
		return fmt.Errorf("%w; remove the comma after the last item", err)
	}
	return err
}

// withYAMLHint names the causes that are hard to see. The parser may notice one a line late.
func withYAMLHint(err error, text []byte, line int) error {
	number := 0
	for each := range bytes.Lines(text) {
		if number++; number < line-1 || number > line {
			continue
		}
		switch unindented := bytes.TrimLeft(each, " "); {
		case bytes.HasPrefix(unindented, []byte("```")):
			return fmt.Errorf("%w; %s", err, fenceHint)
		case bytes.HasPrefix(unindented, []byte("\t")):
			return fmt.Errorf("%w; indent with spaces, not tabs", err)
		case bytes.HasPrefix(unindented, []byte("\u00a0")) || bytes.Contains(each, []byte(":\u00a0")):
			return fmt.Errorf("%w; line %d has a no-break space where a plain one belongs", err, number)
		case number == line && (bytes.Contains(each, []byte(": {{")) || bytes.Count(each, []byte(": ")) > 1):
			return fmt.Errorf(`%w; put quotes around text that starts with "{{" or holds ": "`, err)
		}
	}
	return err
}
