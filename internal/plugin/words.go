package plugin

import (
	"errors"
	"strings"
	"unicode"
)

// Words splits a command line at spaces outside quotes, and expands nothing.
// A backslash escapes only a quote or a space, so Windows paths keep theirs.
func Words(line string) ([]string, error) {
	var (
		words  []string
		word   strings.Builder
		inWord bool
		quote  rune
	)
	runes := []rune(line + " ")
	for i := 0; i < len(runes); i++ {
		switch r := runes[i]; {
		case r == '\\' && i+2 < len(runes) && escapes(quote, runes[i+1]):
			i++
			word.WriteRune(runes[i])
			inWord = true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("the command has a quote that is not closed")
	}
	if len(words) == 0 {
		return nil, errors.New("the command is empty")
	}
	return words, nil
}

func escapes(quote, next rune) bool {
	return (quote != '\'' && next == '"') || (quote == 0 && (next == '\'' || next == ' '))
}
