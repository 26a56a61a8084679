package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "agentv/internal/testkit"
)

var (
	link      = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
	fenced    = regexp.MustCompile("(?s)```.*?```")
)

func prose(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	Check(t, err)
	return fenced.ReplaceAllString(string(text), "")
}

func anchors(t *testing.T, path string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, path), -1) {
		names = append(names, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func pages(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(Source(t, pattern))
		Check(t, err)
		paths = append(paths, found...)
	}
	return paths
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t, "*.md", "docs/*.md", "examples/*/*.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor, hasAnchor := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil || (hasAnchor && !slices.Contains(anchors(t, target), anchor)) {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := prose(t, Source(t, "README.md"))
	for _, page := range pages(t, "docs/*.md") {
		if !strings.Contains(readme, "(docs/"+filepath.Base(page)) {
			t.Errorf("the README does not link to %s", filepath.Base(page))
		}
	}
}
