package catalog

import (
	"slices"
	"strings"
)

// What a match is worth, by where it is and how much of a word it covers.
const (
	inDescription = 1
	inLabels      = 4
	inTitle       = 7
	startOfWord   = 1
	wholeWord     = 2
	wholeID       = 20
)

// searchField is text of an item, in lower case.
type searchField struct {
	text   string
	weight int32
}

type searchText [3]searchField // the most telling first

func newSearchText(item *Item) searchText {
	return searchText{
		{strings.ToLower(item.ID + "\n" + item.Title), inTitle},
		{strings.ToLower(strings.Join(item.Tags, "\n") + "\n" + item.Industry), inLabels},
		{strings.ToLower(item.Description), inDescription},
	}
}

func (t *searchText) contains(term string) bool {
	return slices.ContainsFunc(t[:], func(f searchField) bool { return strings.Contains(f.text, term) })
}

func betweenWords(r rune) bool { return r < 0x80 && (r < 'a' || r > 'z') && (r < '0' || r > '9') }

// vocabulary lists each distinct word once, with the items that have it. It is far shorter
// than the items' text, so that looking through all of it for part of a word is quick.
type vocabulary struct {
	words  string // each ends in a space
	starts []int  // of each word, and then the end
	hits   [][]hit
	ids    map[string][]int32
}

func newVocabulary(items []*Item) vocabulary {
	v := vocabulary{starts: []int{0}, ids: make(map[string][]int32, len(items))}
	var words strings.Builder
	numbers := map[string]int{}
	for i, item := range items {
		id := strings.ToLower(item.ID)
		v.ids[id] = append(v.ids[id], int32(i))
		for _, field := range item.text {
			for word := range strings.FieldsFuncSeq(field.text, betweenWords) {
				n, known := numbers[word]
				if !known {
					n, numbers[word] = len(v.hits), len(v.hits)
					words.WriteString(word + " ")
					v.starts, v.hits = append(v.starts, words.Len()), append(v.hits, nil)
				}
				if !known || v.hits[n][len(v.hits[n])-1].item != int32(i) {
					v.hits[n] = append(v.hits[n], hit{int32(i), field.weight})
				}
			}
		}
	}
	v.words = words.String()
	return v
}

// weigh raises each item's entry in best to the worth of its best word that holds part.
func (v *vocabulary) weigh(part string, best []int32) {
	for n := 0; ; n++ {
		offset := strings.Index(v.words[v.starts[n]:], part)
		if offset < 0 {
			return
		}
		if offset += v.starts[n]; offset >= v.starts[n+1] {
			skipped, _ := slices.BinarySearch(v.starts[n:], offset+1)
			n += skipped - 1
		}
		var bonus int32
		if offset == v.starts[n] && v.words[offset+len(part)] == ' ' {
			bonus = wholeWord
		} else if offset == v.starts[n] {
			bonus = startOfWord
		}
		for _, h := range v.hits[n] {
			best[h.item] = max(best[h.item], h.score+bonus)
		}
	}
}

// narrow keeps the hits that hold every term of text, and scores them.
func (x *index) narrow(hits []hit, text string) []hit {
	terms := slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(text))))
	if len(terms) == 0 {
		return hits
	}
	best := make([]int32, len(x.items))
	for _, part := range slices.Compact(slices.Sorted(strings.FieldsFuncSeq(strings.Join(terms, " "), betweenWords))) {
		if len(hits) == 0 {
			return nil
		}
		clear(best)
		x.vocabulary.weigh(part, best)
		kept := hits[:0]
		for _, h := range hits {
			if worth := best[h.item]; worth > 0 {
				kept = append(kept, hit{h.item, h.score + worth})
			}
		}
		hits = kept
	}
	for _, term := range terms {
		// The vocabulary knows only the words of a term such as "card-refund".
		if strings.ContainsFunc(term, betweenWords) {
			hits = slices.DeleteFunc(hits, func(h hit) bool { return !x.items[h.item].text.contains(term) })
		}
		for _, item := range x.vocabulary.ids[term] {
			if i, found := slices.BinarySearchFunc(hits, item, func(h hit, item int32) int { return int(h.item - item) }); found {
				hits[i].score += wholeID
			}
		}
	}
	return hits
}
