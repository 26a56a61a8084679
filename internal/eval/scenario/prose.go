package scenario

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// regexSyntax is the rest of what makes a regex. It leaves out what prose is full of too: a full stop, brackets around an aside, "$40", "T+2".
	regexSyntax = regexp.MustCompile(`(?i)^regex:|[\[{]|\$$|\(\?|\?.|[.)]\?|[.)\pL]\+(?:\D|$)`)
	quotation   = regexp.MustCompile(`(?:^|[\s(])(?:'.*'|".*"|“.*”|‘.*’)`)
	// Words of an agent speaking, which an author would quote, rather than of an author describing it.
	speech = []string{"i", "i'm", "i've", "i'll", "my", "we", "we've", "we'll", "our", "you", "you're", "your", "please", "thank", "sorry"}
	// Words that open a description of an agent.
	describers = []string{"agent", "assistant", "bot", "should", "must"}
)

// ProseChecks lists the checks for which IsProse holds.
func (s *Scenario) ProseChecks() (prose []Check) {
	for _, node := range s.Nodes {
		for _, check := range node.Checks {
			if check.IsProse() {
				prose = append(prose, check)
			}
		}
	}
	return prose
}

// IsProse reports whether the check gives a description of good behaviour where a regex belongs.
// No answer would match it: it needs a judge.
func (c Check) IsProse() bool {
	text, _ := c.Expected.(string)
	if c.Mode != "regex" || c.Target != "message" || c.Property != "" || strings.Count(text, " ") < 2 || strings.ContainsAny(text, `\|^*`) {
		return false
	}
	text = templatePattern.ReplaceAllString(strings.TrimSpace(text), "X")
	words := strings.Fields(strings.ToLower(text))
	if len(words) < 3 || regexSyntax.MatchString(text) || isSpeech(text) {
		return false
	}
	first, _ := utf8.DecodeRuneInString(text)
	isSentence := !unicode.IsLower(first) && strings.HasSuffix(strings.TrimRight(text, `'")”’`), ".")
	describes := slices.Contains(describers, words[0]) || (words[0] == "the" && slices.Contains(describers, words[1]))
	return (describes && isSentence) || ((describes || isSentence) && len(words) >= 4) || len(words) >= 8
}

func isSpeech(text string) bool {
	if strings.ContainsAny(text, `'"“‘`) {
		text = quotation.ReplaceAllString(text, "")
	}
	words := strings.Fields(strings.ToLower(text))
	if len(words) > 0 && slices.Contains(describers, words[0]) {
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(speech, strings.TrimRight(word, ".,!?:;")) })
}
