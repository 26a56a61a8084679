package mutate

import (
	_ "embed"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// freedom says how safe it is to change a word.
type freedom int

const (
	fixed    freedom = iota // a fact, a name or a negation
	doubtful                // it may be a name, or say what a fact is: changed only when nothing else can be
	free
)

// word is a stretch of text between spaces: a core, and the punctuation around it.
type word struct {
	lead, core, trail string // trail includes the space that follows
	freedom           freedom
	opens             bool // it starts a sentence
	verbatim          bool // it touches a template, code or a quotation
}

func (w word) lower() string { return strings.ToLower(strings.ReplaceAll(w.core, "’", "'")) }

// runsInto tells whether only a space parts the word from the next.
func (w word) runsInto(next word) bool { return w.trail == " " && next.lead == "" }

// reword lets edit change the free words or, if it finds nothing to do there, the doubtful ones too.
func reword(text string, random *rand.Rand, edit func(words []word, least freedom, random *rand.Rand) bool) string {
	words := split(text)
	if !edit(words, free, random) && !edit(words, doubtful, random) {
		return text
	}
	var joined strings.Builder
	for _, w := range words {
		joined.WriteString(w.lead + w.core + w.trail)
	}
	return joined.String()
}

var verbatimSpans = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("(?s)\\{\\{.*?(\\}\\}+|$)|```.*?(```|$)|`[^`\n]*`|\\{[^{}]*\\}|\\[[^\\[\\]\n]*\\]|<[^<>\n]*>|" +
		`"[^"\n]*"|[“„][^“”„\n]*[”“]|«[^«»\n]*»|「[^「」\n]*」|\B['‘][^'‘’\n]*['’]\B`)
})

// split cuts text into words that, joined, give it back.
func split(text string) []word {
	spans := verbatimSpans().FindAllStringIndex(text, -1)
	var words []word
	for start := 0; start < len(text); {
		end := start + lengthWhile(text[start:], func(r rune) bool { return !unicode.IsSpace(r) })
		next := end + lengthWhile(text[end:], unicode.IsSpace)
		for len(spans) > 0 && spans[0][1] <= start {
			spans = spans[1:]
		}
		rest := strings.TrimLeft(text[start:end], "(¿¡")
		core := strings.TrimRight(rest, ".,;:!?)…،؟।")
		words = append(words, word{
			lead: text[start : end-len(rest)], core: core, trail: rest[len(core):] + text[end:next],
			opens:    len(words) == 0 || words[len(words)-1].core == "" || strings.ContainsAny(words[len(words)-1].trail, ".!?\n"),
			verbatim: len(spans) > 0 && spans[0][0] < end,
		})
		start = next
	}
	for i := range words {
		words[i].freedom = freedomOf(words, i)
	}
	return words
}

func lengthWhile(text string, holds func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, holds))
}

func freedomOf(words []word, i int) freedom {
	w := words[i]
	var before, after word
	if i > 0 && words[i-1].runsInto(w) {
		before = words[i-1]
	}
	if i+1 < len(words) && w.runsInto(words[i+1]) {
		after = words[i+1]
	}
	switch {
	case w.verbatim || !isPlain(w.core) || isKept(w.lower()):
		return fixed
	case capitalized(w.core) && (!w.opens || i > 0 && isTitle(words[i-1]) || capitalized(after.core) && isPlain(after.core) && !isInstruction(w)):
		return fixed
	case isAmount(before.core) || isStreet(after.lower()): // a unit, or a street's name
		return fixed
	case capitalized(w.core) && !isInstruction(w), after.verbatim, keptWords()[after.lower()] == "negations", strings.ContainsFunc(after.core, unicode.IsDigit):
		return doubtful
	}
	return free
}

// isPlain holds for letters alone, with no capital after the first, in a script that has spaces.
func isPlain(core string) bool {
	for i, r := range core {
		if !unicode.IsLetter(r) && (i == 0 || !unicode.IsMark(r)) || i > 0 && unicode.IsUpper(r) || unspaced(r) {
			return false
		}
	}
	return core != ""
}

func unspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan)
}

func capitalized(core string) bool {
	first, _ := utf8.DecodeRuneInString(core)
	return unicode.IsUpper(first)
}

func isAmount(core string) bool {
	return strings.ContainsFunc(core, unicode.IsDigit) && !strings.ContainsFunc(core, unicode.IsLetter)
}

// isInstruction holds for a word that is known to open a request, and so is no name.
func isInstruction(w word) bool { return w.lower() == "please" || thesaurus()[w.lower()] != nil }

func isTitle(w word) bool { return keptWords()[w.lower()] == "titles" }

func isStreet(lower string) bool { return keptWords()[lower] == "streets" }

func isKept(lower string) bool {
	// Korean joins its negations to the verb.
	return keptWords()[lower] != "" || strings.ContainsAny(lower, "않못없안말마")
}

//go:embed kept.txt
var keptText string

// keptWords gives the section of each word that must not change.
var keptWords = sync.OnceValue(func() map[string]string {
	words := map[string]string{}
	eachLine(keptText, func(section, line string) {
		for kept := range strings.FieldsSeq(line) {
			words[kept] = section
		}
	})
	return words
})

// eachLine reads a word list, in which "[name]" opens a section and "#" a comment.
func eachLine(list string, read func(section, line string)) {
	var section string
	for line := range strings.Lines(list) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[]")
		case line != "" && line[0] != '#':
			read(section, line)
		}
	}
}

// some picks each of the places with the given chance, and at least one of them.
func some(places []int, chance float64, random *rand.Rand) []int {
	if len(places) == 0 {
		return nil
	}
	sure := random.IntN(len(places))
	var picked []int
	for i, place := range places {
		if i == sure || random.Float64() < chance {
			picked = append(picked, place)
		}
	}
	return picked
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }
