package catalog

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

// Page is one page of a search, best match first. Its items and facets are shared and read-only.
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
	page := Page{Scenarios: []*Item{}, Total: len(hits), Page: max(q.Page, 1), Limit: q.Limit, Facets: x.countFacets(hits)}
	if page.Page-1 <= len(hits)/q.Limit {
		for _, item := range ranked(hits, (page.Page-1)*q.Limit, q.Limit) {
			page.Scenarios = append(page.Scenarios, x.items[item])
		}
	}
	return page
}

// match returns the hits in the catalog's order.
func (x *index) match(q Query) []hit {
	hits := make([]hit, len(x.items))
	for i := range hits {
		hits[i].item = int32(i)
	}
	hits = x.narrow(hits, q.Text)
	for i, label := range [facetCount]string{q.Industry, q.Difficulty, q.Tag, q.ComplianceLevel} {
		if key := facetKey(label); key != "" {
			hits = x.facets[i].narrow(hits, key)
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
	for i, missing := 0, len(items); missing > 0; i++ {
		h := hits[i]
		if rank := next[best-h.score] - from; rank >= 0 && rank < len(items) {
			items[rank] = h.item
			missing--
		}
		next[best-h.score]++
	}
	return items
}
