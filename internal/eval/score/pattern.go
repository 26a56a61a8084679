package score

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
)

const (
	matchTimeLimit    = 2 * time.Second
	maxBacktrackSlots = 1 << 23
	maxPatternBytes   = 16 << 10
)

// pattern is a regular expression in Python's syntax, unanchored and blind to case.
// Go's engine, which takes linear time, runs it wherever the two mean the same.
type pattern struct {
	// words are the pieces between the dots of a pattern that has no other operator. Most are prose
	// that does not match, and this finds out without compiling.
	words        []string
	linear       func() (*regexp.Regexp, error)
	backtracking func() (*regexp2.Regexp, error)
	usesClasses  bool // \w, \b, \d or \s, which in Go know only ASCII
	usesDollar   bool // which in Python also matches before a last newline
}

func (s *Scorer) pattern(source string) (*pattern, error) {
	if known, ok := s.patterns.Get(source); ok {
		return known, nil
	}
	p, err := newPattern(source)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid regular expression: %w", quote(source), err)
	}
	s.patterns.Add(source, p)
	return p, nil
}

func newPattern(source string) (*pattern, error) {
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPatternBytes)
	}
	p := &pattern{}
	p.linear = sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile("(?i)" + source) })
	p.backtracking = sync.OnceValues(func() (*regexp2.Regexp, error) {
		compiled, err := regexp2.Compile(source, regexp2.IgnoreCase,
			regexp2.OptionMaintainCaptureOrder(), regexp2.OptionMaxBacktrackingStackSize(maxBacktrackSlots))
		if err == nil {
			compiled.MatchTimeout = matchTimeLimit
		}
		return compiled, err
	})
	if !strings.ContainsAny(source, `\^$*+?()[{|`) {
		p.words = strings.Split(foldCase(source), ".")
		return p, nil
	}
	var err error
	if source, err = p.translate(source); err != nil {
		return nil, err
	}
	if _, err = p.linear(); err != nil || p.usesClasses || p.usesDollar {
		_, err = p.backtracking()
	}
	return p, err
}

// translate respells what only Python writes, in the syntax that both engines share.
func (p *pattern) translate(source string) (string, error) {
	var out strings.Builder
	classStart := -1 // where the members of the open [class] begin
	for i := 0; i < len(source); {
		rest, read, write := source[i:], 1, source[i:i+1]
		switch inClass := classStart >= 0; {
		case rest[0] == '\\' && len(rest) > 1:
			read, write = 2, translateEscape(rest[:2])
			p.usesClasses = p.usesClasses || strings.IndexByte("wWbBdDsS", rest[1]) >= 0
		case inClass && strings.HasPrefix(rest, "[:") && strings.Contains(rest, ":]"):
			return "", errors.New(`classes such as [:digit:] are not Python's syntax; write \d, \w or [a-z]`)
		case inClass && (rest[0] == '[' || (rest[0] == ']' && i == classStart)):
			write = `\` + write
		case inClass:
			if rest[0] == ']' {
				classStart = -1
			}
		case rest[0] == '[':
			if strings.HasPrefix(rest, "[^") {
				read, write = 2, "[^"
			}
			classStart = i + read
		case rest[0] == '$':
			p.usesDollar = true
		case strings.HasPrefix(rest, "{,") && strings.HasPrefix(strings.TrimLeft(rest[2:], "0123456789"), "}"):
			write = "{0"
		case strings.HasPrefix(rest, "(?P<"):
			read, write = 4, "(?<"
		case strings.HasPrefix(rest, "(?P=") && strings.Contains(rest, ")"):
			read = strings.IndexByte(rest, ')') + 1
			write = `\k<` + rest[4:read-1] + ">"
		}
		out.WriteString(write)
		i += read
	}
	return out.String(), nil
}

func translateEscape(escape string) string {
	switch c := escape[1]; {
	case c == 'Z':
		return `\z`
	case c == '_' || c == '<' || c == '\'' || c >= utf8.RuneSelf:
		return escape[1:]
	}
	return escape
}

var errMatchTooCostly = fmt.Errorf("the regular expression needs more than %s, or too much memory, on this text", matchTimeLimit)

func (p *pattern) matches(text string) (bool, error) {
	if p.words != nil {
		folded := foldCase(text)
		for _, word := range p.words {
			if !strings.Contains(folded, word) {
				return false, nil
			}
		}
		if len(p.words) == 1 {
			return true, nil
		}
	}
	differs := (p.usesDollar && strings.HasSuffix(text, "\n")) || (p.usesClasses && beyondGoClasses(text))
	if linear, err := p.linear(); err == nil && !differs {
		return linear.MatchString(text), nil
	}
	backtracking, err := p.backtracking()
	if err != nil {
		return false, err
	}
	found, err := backtracking.MatchString(text)
	if err != nil {
		return false, errMatchTooCostly // the library's own message holds the whole text
	}
	return found, nil
}

// beyondGoClasses reports a character that is a letter, a digit or a space to Python and not to Go.
func beyondGoClasses(text string) bool {
	differs := func(r rune) bool { return r >= utf8.RuneSelf && !unicode.IsPunct(r) && !unicode.IsSymbol(r) }
	return strings.Contains(text, "\v") || (!isASCII(text) && strings.ContainsFunc(text, differs))
}

// foldCase maps every case of a letter to one, such as the three forms of sigma.
func foldCase(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, text)
}

// isASCII reads eight bytes at a time, since every check on a long answer asks.
func isASCII(text string) bool {
	for len(text) >= 8 && binary.LittleEndian.Uint64([]byte(text[:8]))&0x8080808080808080 == 0 {
		text = text[8:]
	}
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
