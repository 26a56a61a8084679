package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/eval/catalog"
)

func listCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:     "list [WORDS...]",
		Aliases: []string{"catalog-search"},
		Short:   "Search the scenarios under scenarios/ and industries/",
		Example: "  agentv list refund --industry finance",
	}
	var query catalog.Query
	flags := command.Flags()
	flags.StringVar(&query.Text, "search", "", "words, or parts of words, from the id, title, tags, industry or description")
	flags.StringVar(&query.Industry, "industry", "", "only this industry")
	flags.StringVar(&query.Difficulty, "difficulty", "", "only this difficulty")
	flags.StringVar(&query.Tag, "tag", "", "only scenarios with this tag")
	flags.StringVar(&query.ComplianceLevel, "compliance-level", "", "only this compliance level")
	flags.IntVar(&query.Limit, "limit", 50, fmt.Sprintf("scenarios on a page (0: the most, %d)", catalog.MaxLimit))
	flags.IntVar(&query.Page, "page", 1, "the page to show")
	asJSON := flags.Bool("json", false, "print the page as JSON, with its facets")
	command.RunE = func(_ *cobra.Command, words []string) error {
		if query.Limit < 0 || query.Page < 1 {
			return errors.New("--limit must not be negative, and --page starts at 1")
		}
		query.Text += " " + strings.Join(words, " ")
		page, status := s.SearchCatalog(query), s.CatalogStatus()
		if len(status.Problems) > 0 {
			defer s.err.line("Left out as invalid: %d. To see why: agentv lint", len(status.Problems))
		}
		switch {
		case *asJSON:
			return s.out.json(page)
		case status.Count == 0:
			s.out.line("No scenarios under scenarios/ or industries/. Try: agentv init")
		default:
			printCatalogPage(s.out, page, status.Count)
		}
		return nil
	}
	return command
}

func printCatalogPage(out *output, page catalog.Page, size int) {
	if len(page.Scenarios) > 0 {
		rows := [][]string{{"ID", "INDUSTRY", "LINT", "TITLE"}}
		for _, item := range page.Scenarios {
			rows = append(rows, []string{item.ID, cmp.Or(item.Industry, "-"), item.Status, item.Title})
		}
		out.table(rows)
	}
	summary := fmt.Sprintf("%d of %d match.", page.Total, size)
	if pages := (page.Total + page.Limit - 1) / page.Limit; page.Page < pages {
		summary += fmt.Sprintf(" This is page %d of %d; for the next, add --page %d.", page.Page, pages, page.Page+1)
	} else if page.Page > max(pages, 1) {
		summary += fmt.Sprintf(" The last page is %d.", max(pages, 1))
	}
	out.line("%s", summary)
}
