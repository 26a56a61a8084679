package catalog_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"agentv/internal/eval/catalog"
	"agentv/internal/eval/scenario"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

type M = testkit.M

func open(p *testkit.Project) *catalog.Catalog {
	return catalog.New(p.Root, func(s *scenario.Scenario) (catalog.Grade, error) {
		for _, err := range s.Rows() {
			if err != nil {
				return catalog.Grade{}, err
			}
		}
		return catalog.Grade{Score: 100, Status: "pass"}, nil
	})
}

func line(fields M) string {
	fields["workflow"] = []M{{"task_description": "Hi"}}
	return value.Text(fields) + "\n"
}

func ids(page catalog.Page) (ids []string) {
	for _, item := range page.Scenarios {
		ids = append(ids, item.ID)
	}
	return ids
}

func TestRankingAndFacets(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	p.Write("scenarios/all.jsonl", line(M{"id": "inside", "description": "Nonrefundable fares", "industry": "Real Estate"})+
		line(M{"id": "described", "description": "A refund for Zoë", "industry": "real_estate", "metadata": M{"difficulty": 2}})+
		line(M{"id": "tagged", "tags": []string{"refund", "Refund", "cards"}, "complexity_level": "high"})+
		line(M{"id": "titled", "name": "Refund desk", "metadata": M{"compliance_level": "Gold"}})+
		line(M{"id": "refund"})+line(M{"id": "other", "industry": "retail"}))
	c := open(p)
	page := c.Search(catalog.Query{Text: "REFUND"})
	testkit.Equal(t, "order", ids(page), []string{"refund", "titled", "tagged", "described", "inside"})
	testkit.Equal(t, "facets", page.Facets, M{
		"industry": M{"Real Estate": 2}, "difficulty": M{"2": 1, "high": 1}, "tag": M{"refund": 1, "cards": 1}, "compliance_level": M{"Standard": 4, "Gold": 1},
	})
	for query, want := range map[catalog.Query][]string{
		{Text: " zoË  refu"}:                       {"described"},
		{Industry: "REAL-ESTATE", Difficulty: "2"}: {"described"},
		{Tag: "Cards"}:                             {"tagged"},
		{ComplianceLevel: "gold"}:                  {"titled"},
		{Text: `"(*'`}:                             nil,
		{Industry: "mining"}:                       nil,
		{Page: math.MaxInt, Limit: 4}:              nil,
		{Page: 2, Limit: 4}:                        {"refund", "other"},
	} {
		testkit.Equal(t, fmt.Sprintf("%+v", query), ids(c.Search(query)), want)
	}
}

func TestPagesHoldExactlyWhatAPlainScanFinds(t *testing.T) {
	t.Parallel()
	p, random := testkit.NewProject(t), rand.New(rand.NewPCG(1, 2))
	letters := func(n int) (text string) {
		for range n {
			text += string([]rune("abcé- ")[random.IntN(6)])
		}
		return text
	}
	var file string
	descriptions := make([]string, 200)
	for i := range descriptions {
		descriptions[i] = letters(40)
		file += line(M{"id": i, "description": descriptions[i]})
	}
	p.Write("scenarios/all.jsonl", file)
	c := open(p)
	for range 200 {
		query := catalog.Query{Text: letters(random.IntN(7)), Limit: 1 + random.IntN(80)}
		var want, got []string
		for i, description := range descriptions {
			if !slices.ContainsFunc(strings.Fields(query.Text), func(word string) bool { return !strings.Contains(description, word) }) {
				want = append(want, fmt.Sprint(i))
			}
		}
		for query.Page = 1; (query.Page-1)*query.Limit <= len(want); query.Page++ {
			page := c.Search(query)
			got = append(got, ids(page)...)
			testkit.Equal(t, "total", page.Total, len(want))
		}
		testkit.Equal(t, query.Text, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
}

func TestTheCatalogFollowsItsFiles(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	c := open(p)
	becomes := func(want string) {
		t.Helper()
		testkit.WaitFor(t, want, func() bool { return fmt.Sprint(ids(c.Search(catalog.Query{})), c.Status().Problems) == want })
	}
	becomes("[] []")
	p.Write("scenarios/new/a.json", line(M{"id": "one"}))
	becomes("[one] []")
	p.Write("scenarios/new/a.json", line(M{"id": "two"}))
	s, err := c.Scenario("two")
	testkit.Check(t, err)
	testkit.Equal(t, "a scenario written just now", s.ID, "two")

	p.Write("industries/b.json", line(M{"dataset": "rows.csv"}))
	becomes("[two] [industries/b.json:1: dataset: rows.csv does not exist (the path starts at the scenario's folder)]")
	p.Write("industries/rows.csv", "a\n1\n")
	becomes("[two b] []")
	testkit.Check(t, os.RemoveAll(p.Path("scenarios")))
	becomes("[b] []")
	if _, err := c.Scenario("two"); !errors.Is(err, catalog.ErrUnknown) {
		t.Errorf("a removed scenario gives %v", err)
	}
}
