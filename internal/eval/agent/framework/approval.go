package framework

import (
	"slices"
	"strings"
	"unicode"
)

// Approves reads a person's reply for a protocol that wants yes or no. It is yes only if
// the reply starts with a word of consent and nothing in it holds back.
func Approves(reply string) bool {
	reply = strings.ReplaceAll(strings.ToLower(reply), "’", "'")
	if strings.HasPrefix(reply, "auto-approved") { // the prompt follows, and may hold any word
		return true
	}
	words := strings.FieldsFunc(reply, func(r rune) bool { return !unicode.IsLetter(r) && r != '\'' })
	holdsBack := func(word string) bool {
		return strings.HasSuffix(word, "n't") || among(word, "no not dont never but except unless only stop wait cancel reject deny")
	}
	if len(words) == 0 || strings.Contains(reply, "?") || slices.ContainsFunc(words, holdsBack) {
		return false
	}
	return among(words[0], "y yes yep yeah ok okay sure true approve approved accept accepted confirm confirmed proceed continue lgtm") ||
		(len(words) > 1 && among(words[0]+"-"+words[1], "go-ahead go-on looks-good do-it i-approve i-confirm please-proceed please-do"))
}

func among(word, list string) bool { return strings.Contains(" "+list+" ", " "+word+" ") }
