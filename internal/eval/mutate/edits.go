package mutate

import (
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// particles are the characters of Chinese and Japanese that can be doubled without touching a name, a number or a negation.
const particles = "请請的了我你吗嗎把をはがにの"

// misspell puts one slip into about a third of the words.
func misspell(words []word, least freedom, random *rand.Rand) bool {
	shortest := 4
	if least == doubtful {
		shortest = 2
	}
	var places []int
	for i, w := range words {
		if w.freedom >= least && utf8.RuneCountInString(w.core) >= shortest || !w.verbatim && lastParticle(w.core) >= 0 {
			places = append(places, i)
		}
	}
	for _, i := range some(places, 0.3, random) {
		words[i].core = slip(words[i].core, random)
	}
	return len(places) > 0
}

// lastParticle finds a particle outside any address, or returns -1.
func lastParticle(core string) int {
	if address := strings.IndexAny(core, `/\@`); address >= 0 {
		return strings.IndexAny(core[:address], particles)
	}
	return strings.LastIndexAny(core, particles)
}

// slip swaps, drops or doubles a letter. The first stays, and no slip makes a word such as "not" out of "note".
func slip(core string, random *rand.Rand) string {
	if at := lastParticle(core); at >= 0 {
		_, size := utf8.DecodeRuneInString(core[at:])
		return core[:at+size] + core[at:]
	}
	letters := lettersOf(core)
	if len(letters) < 4 {
		return core + letters[len(letters)-1]
	}
	at := 1 + random.IntN(len(letters)-2)
	edited := slices.Clone(letters)
	switch random.IntN(3) {
	case 0:
		edited[at], edited[at+1] = edited[at+1], edited[at]
	case 1:
		edited = slices.Delete(edited, at, at+1)
	}
	if slipped := strings.Join(edited, ""); slipped != core && !isKept(strings.ToLower(slipped)) {
		return slipped
	}
	return strings.Join(slices.Insert(letters, at, letters[at]), "")
}

// lettersOf keeps each letter with its combining marks.
func lettersOf(core string) []string {
	var letters []string
	for core != "" {
		_, size := utf8.DecodeRuneInString(core)
		size += lengthWhile(core[size:], unicode.IsMark)
		letters, core = append(letters, core[:size]), core[size:]
	}
	return letters
}

// jumble swaps neighbours within a clause. No word moves more than one place, or past a fixed one.
func jumble(words []word, least freedom, random *rand.Rand) bool {
	var places []int
	for i := 0; i+1 < len(words); i++ {
		a, b := words[i], words[i+1]
		atEdge := a.opens || a.lead != "" || strings.TrimSpace(b.trail) != ""
		if min(a.freedom, b.freedom) >= least && a.runsInto(b) && a.core != b.core && (least == doubtful || !atEdge) {
			places = append(places, i)
		}
	}
	moved := -1
	for _, i := range some(places, 0.4, random) {
		if i > moved {
			words[i].core, words[i+1].core = words[i+1].core, words[i].core
			moved = i + 1
		}
	}
	return len(places) > 0
}

// hedge sounds unsure, but takes nothing back and offers no other course.
func hedge(random *rand.Rand) string {
	return pick(random,
		"I think that is how it works, anyway.",
		"Sorry if that is vague, you probably know what I mean.",
		"Hopefully that makes some kind of sense.",
		"I may be putting this badly, but you get the idea.",
		"At least, I guess that is what it is called.",
		"It is a bit hard to explain, to be honest.",
	)
}

// separator keeps added words from reading as part of the last sentence, or of a block.
func separator(text string) string {
	if last, _ := utf8.DecodeLastRuneInString(text); strings.ContainsRune(".!?。！？", last) && !strings.Contains(text, "\n") {
		return " "
	}
	return "\n"
}
