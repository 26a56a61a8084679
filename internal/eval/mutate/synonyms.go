package mutate

import (
	_ "embed"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

//go:embed synonyms.txt
var synonymsText string

// sense is what a word may become where it is a "verb", a "noun", or in "any" place.
type sense struct {
	place  string
	others []string
}

var thesaurus = sync.OnceValue(func() map[string][]sense {
	senses := map[string][]sense{}
	eachLine(synonymsText, func(place, line string) {
		for entry := range strings.SplitSeq(line, "; ") {
			head, others, _ := strings.Cut(entry, ": ")
			senses[head] = append(senses[head], sense{place, strings.Split(others, ", ")})
		}
	})
	return senses
})

// replaceSynonyms replaces most of the words that the list knows.
func replaceSynonyms(words []word, least freedom, random *rand.Rand) bool {
	var places []int
	choices := map[int][]string{}
	for i, w := range words {
		if w.freedom < least {
			continue
		}
		for _, s := range thesaurus()[w.lower()] {
			if s.place == "any" || s.place == placeOf(words, i) {
				places, choices[i] = append(places, i), s.others
				break
			}
		}
	}
	for _, i := range some(places, 0.7, random) {
		other := pick(random, choices[i]...)
		if i > 0 && words[i-1].runsInto(words[i]) && (words[i-1].lower() == "a" || words[i-1].lower() == "an") && (words[i-1].opens || !capitalized(words[i-1].core)) {
			words[i-1].core = words[i-1].core[:1] + articleEnding(other)
		}
		if capitalized(words[i].core) {
			other = strings.ToUpper(other[:1]) + other[1:]
		}
		words[i].core = other
	}
	return len(places) > 0
}

// placeOf tells a verb from a noun by the word before it, and returns "" when that leaves a doubt.
func placeOf(words []word, i int) string {
	// "Check in" and "send back" are verbs of their own.
	if i+1 < len(words) && slices.Contains([]string{"in", "out", "up", "down", "off", "back", "over", "away"}, words[i+1].lower()) {
		return ""
	}
	if words[i].opens {
		return "verb"
	}
	switch before := words[i-1].lower(); before {
	case "please", "kindly", "to", "then", "you", "i", "we", "can", "could", "must", "should", "will", "would", "also", "not", "don't", "never":
		return "verb"
	case "the", "a", "an", "my", "our", "your", "their", "his", "its", "this", "each", "every":
		return "noun"
	default:
		if strings.HasSuffix(before, "ly") && i > 1 && words[i-2].lower() == "please" {
			return "verb"
		}
		return ""
	}
}

func articleEnding(next string) string {
	if strings.ContainsAny(next[:1], "aeiou") && !strings.HasPrefix(next, "us") && !strings.HasPrefix(next, "uni") {
		return "n"
	}
	return ""
}
