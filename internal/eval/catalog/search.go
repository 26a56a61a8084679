package catalog

import (
	"slices"
	"strings"
)

// MaxLimit is the largest page, and the size of one that is not asked for.
const MaxLimit = 10000

// Query selects scenarios. An empty field selects all; the others must all hold. Letter case never matters.
type Query struct {
	// Text is words, each of which must be part of the id, title, tags, industry or description.
	Text                                       string
	Industry, Difficulty, Tag, ComplianceLevel string
	Page                                       int // from 1
	Limit                                      int
}

// Page is one page of a search, best match first. Its items are shared and read-only.
type Page struct {
	Scenarios []*Item `json:"scenarios"`
	Total     int     `json:"total_count"`
	Page      int     `json:"page"`
	Limit     int     `json:"limit"`
	// Facets counts the values of industry, difficulty, tag and compliance_level over all the matches.
	Facets map[string]map[string]int `json:"facets"`
}

type hit struct{ item, score int32 }

// Search returns one page of the scenarios that match.
func (c *Catalog) Search(q Query) Page {
	if q.Limit <= 0 || q.Limit > MaxLimit {
		q.Limit = MaxLimit
	}
	x := c.index()
	hits := x.match(q)
	page := Page{Scenarios: []*Item{}, Total: len(hits), Page: max(q.Page, 1), Limit: q.Limit, Facets: map[string]map[string]int{}}
	for i, name := range facetNames {
		page.Facets[name] = x.facets[i].count(hits)
	}
	if page.Page-1 <= len(hits)/q.Limit {
		for _, item := range ranked(hits, (page.Page-1)*q.Limit, q.Limit) {
			page.Scenarios = append(page.Scenarios, x.items[item])
		}
	}
	return page
}

func (x *index) match(q Query) (hits []hit) {
	type filter struct {
		facet *facet
		code  int32
	}
	var filters []filter
	for i, label := range [facetCount]string{q.Industry, q.Difficulty, q.Tag, q.ComplianceLevel} {
		if key := facetKey(label); key != "" {
			code, known := x.facets[i].codes[key]
			if !known {
				return nil
			}
			filters = append(filters, filter{&x.facets[i], code})
		}
	}
	words := slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(q.Text))))
	needed := trigramsOf(words...)
items:
	for i := range int32(len(x.texts)) {
		for _, f := range filters {
			if !slices.Contains(f.facet.of(i), f.code) {
				continue items
			}
		}
		if text := &x.texts[i]; text.trigrams.cover(&needed) {
			if score, found := text.score(words); found {
				hits = append(hits, hit{i, score})
			}
		}
	}
	return hits
}

// ranked returns limit items from the given rank on: by score, then in the catalog's order. It is a counting sort.
func ranked(hits []hit, from, limit int) []int32 {
	var best int32
	for _, h := range hits {
		best = max(best, h.score)
	}
	next := make([]int, best+2) // the next rank, by distance from the best score
	for _, h := range hits {
		next[best-h.score+1]++
	}
	for i := 1; i < len(next); i++ {
		next[i] += next[i-1]
	}
	items := make([]int32, min(limit, len(hits)-from))
	for _, h := range hits {
		if rank := next[best-h.score] - from; rank >= 0 && rank < len(items) {
			items[rank] = h.item
		}
		next[best-h.score]++
	}
	return items
}

// searchText is an item's fields in lower case, a line each, the most telling first.
type searchText struct {
	trigrams                   trigrams
	lines                      string
	idEnd, titleEnd, labelsEnd int
}

func newSearchText(item *Item) searchText {
	t := searchText{lines: strings.ToLower(item.ID)}
	add := func(field string) (end int) {
		t.lines += "\n" + strings.ToLower(field)
		return len(t.lines)
	}
	t.idEnd = len(t.lines)
	t.titleEnd = add(item.Title)
	t.labelsEnd = add(strings.Join(item.Tags, "\n") + "\n" + item.Industry)
	add(item.Description)
	t.trigrams = trigramsOf(t.lines)
	return t
}

// score weighs where each word first occurs, and whether it is a whole word there.
func (t *searchText) score(words []string) (score int32, found bool) {
	for _, word := range words {
		start := strings.Index(t.lines, word)
		end := start + len(word)
		switch {
		case start < 0:
			return 0, false
		case start == 0 && end == t.idEnd:
			score += 20
		case start < t.titleEnd:
			score += 6
		case start < t.labelsEnd:
			score += 3
		}
		if start == 0 || !inWord(t.lines[start-1]) {
			score++
			if end == len(t.lines) || !inWord(t.lines[end]) {
				score++
			}
		}
	}
	return score, true
}

func inWord(b byte) bool { return b >= 0x80 || ('a' <= b && b <= 'z') || ('0' <= b && b <= '9') }

// trigrams has a bit for each run of three bytes in a text. Most texts that lack a word lack one of its bits.
type trigrams [8]uint64

func trigramsOf(texts ...string) (set trigrams) {
	for _, text := range texts {
		for i := 2; i < len(text); i++ {
			bit := (uint32(text[i-2])<<16 | uint32(text[i-1])<<8 | uint32(text[i])) * 2654435761 >> 23
			set[bit/64] |= 1 << (bit % 64)
		}
	}
	return set
}

func (t *trigrams) cover(other *trigrams) bool {
	missing := other[0]&^t[0] | other[1]&^t[1] | other[2]&^t[2] | other[3]&^t[3] |
		other[4]&^t[4] | other[5]&^t[5] | other[6]&^t[6] | other[7]&^t[7]
	return missing == 0
}
