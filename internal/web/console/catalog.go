package console

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"agentv/internal/eval/catalog"
)

const (
	maxFacetValues = 60
	maxProblems    = 50
)

type facet struct {
	Name   string
	Values []facetValue
}

type facetValue struct {
	Choice
	Count int
}

func (c *console) catalogPage(r *http.Request) (reply, error) {
	found := c.app.SearchCatalog(catalog.Query{
		Text: r.FormValue("q"), Industry: r.FormValue("industry"), Difficulty: r.FormValue("difficulty"), Tag: r.FormValue("tag"),
		ComplianceLevel: r.FormValue("compliance_level"), Page: numberIn(r, "page", 1), Limit: pageSize,
	})
	problems := c.app.CatalogStatus().Problems
	data := struct {
		catalog.Page
		Filters  []facet
		Problems []string
		Invalid  int
		Next     string
	}{Page: found, Problems: problems[:min(len(problems), maxProblems)], Invalid: len(problems)}
	if found.Page <= (found.Total-1)/pageSize {
		data.Next = strconv.Itoa(found.Page + 1)
	}
	for _, name := range []string{"industry", "difficulty", "tag", "compliance_level"} {
		if f := newFacet(Address{r.URL}, name, found.Facets[name]); len(f.Values) > 0 {
			data.Filters = append(data.Filters, f)
		}
	}
	return page{name: "catalog", Section: "scenarios", Title: "Scenarios", Data: data}, nil
}

// newFacet lists the commonest values or, once one is chosen, that one, with the link that drops it.
func newFacet(here Address, name string, counts map[string]int) facet {
	f := facet{Name: name}
	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	if chosen := here.Param(name); chosen != "" {
		count := 0
		if len(values) > 0 {
			count = counts[values[0]] // every match has the chosen value
		}
		f.Values = []facetValue{{Choice{chosen, here.With(name, ""), true}, count}}
		return f
	}
	for _, text := range values[:min(len(values), maxFacetValues)] {
		f.Values = append(f.Values, facetValue{here.Choice(name, text, text), counts[text]})
	}
	return f
}
