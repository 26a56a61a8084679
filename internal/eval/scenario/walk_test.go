package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

const oneLine = `{"workflow": [{"task_description": "Hi"}]}`

// walked sums up each entry as "source id outcome".
func walked(p *testkit.Project, path string) (entries []string) {
	for entry := range Walk(p.Path(path), p.Root) {
		outcome := map[bool]string{true: "skipped", false: "ok"}[entry.Skipped]
		if entry.Err != nil {
			outcome = "invalid"
		}
		source, _ := filepath.Rel(p.Root, entry.Source)
		entries = append(entries, fmt.Sprint(filepath.ToSlash(source), " ", entry.ID, " ", outcome))
	}
	return entries
}

func only(p *testkit.Project, path string) Entry {
	return slices.Collect(Walk(p.Path(path), p.Root))[0]
}

func TestAFolderGivesEveryScenarioInOrder(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	for name, content := range map[string]string{
		"s/a/deep.YAML":         oneNode,
		"s/b.jsonl":             "{\"note\": 1}\r\n" + oneLine + "\r\n\r\n{torn\r\n\xff\r\n\ufeff" + `{"id": "last", ` + oneLine[1:],
		"s/c.json":              `{"id": "named", "workflow": []}`,
		"s/misspelt.yaml":       "workfow: [{task_description: Hi}]",
		"s/package.json":        `{"name": "x", "workflows": ["build"]}`,
		"s/rows.jsonl":          "{\"workflow\": \"onboarding\"}\n{\"a\": 2}\n",
		"s/torn.jsonl":          `{"id": "a", "work`,
		"s/rows.csv":            "a\n1",
		"s/.hidden/x.json":      oneLine,
		"s/._c.json":            "\x00",
		"s/node_modules/x.json": oneLine,
		"empty.jsonl":           "\n",
	} {
		p.Write(name, content)
	}
	testkit.Equal(t, "entries", walked(p, "s"), []string{
		"s/a/deep.YAML deep ok",
		"s/b.jsonl:1 b-1 invalid", "s/b.jsonl:2 b-2 ok", "s/b.jsonl:4 b-4 invalid", "s/b.jsonl:5 b-5 invalid", "s/b.jsonl:6 last ok",
		"s/c.json named invalid", "s/misspelt.yaml misspelt invalid", "s/package.json package skipped", "s/rows.jsonl rows skipped", "s/torn.jsonl torn invalid",
	})
	testkit.Equal(t, "named files", slices.Concat(walked(p, "s/package.json"), walked(p, "empty.jsonl")), []string{"s/package.json package invalid", "empty.jsonl empty invalid"})
}

func TestLinksAreFollowedOnceAndOnlyInTheProject(t *testing.T) {
	t.Parallel()
	p, elsewhere := testkit.NewProject(t), testkit.NewProject(t)
	p.Write("s/a.json", oneLine)
	p.Write("common/b.json", oneLine)
	elsewhere.Write("c.json", oneLine)
	for link, target := range map[string]string{"s/common": p.Path("common"), "s/loop": p.Path("s"), "s/out.json": elsewhere.Path("c.json"), "s/void.json": "nowhere"} {
		testkit.Check(t, os.Symlink(target, p.Path(link)))
	}
	testkit.Equal(t, "entries", walked(p, "s"), []string{"s/a.json a ok", "s/common/b.json b ok", "s/out.json out invalid", "s/void.json void invalid"})
}

func TestPathsInAScenarioAreConfined(t *testing.T) {
	t.Parallel()
	p, elsewhere := testkit.NewProject(t), testkit.NewProject(t)
	p.Write("data/rows.csv", "a\n1")
	p.Write(".aes/rows.csv", "a\n1")
	elsewhere.Write("rows.csv", "a\n1")
	testkit.Check(t, os.Symlink(elsewhere.Path("rows.csv"), p.Path("data/link.csv")))
	for line, want := range map[string]string{
		"dataset: ../data/rows.csv":              "<nil>",
		`dataset: ..\data\rows.csv`:              "<nil>",
		"dataset: ../.aes/rows.csv":              "leads outside",
		"dataset: ../data/link.csv":              "leads outside",
		"dataset: " + elsewhere.Path("rows.csv"): "leads outside",
		"tools: " + elsewhere.Path("rows.csv"):   "leads outside",
		"dataset: gone.csv":                      "s.yaml:2: dataset: gone.csv does not exist",
		"dataset: rows.xlsx":                     ".csv, .tsv or .jsonl",
	} {
		testkit.Contains(t, fmt.Sprint(only(p, p.Write("s/s.yaml", oneNode+line)).Err), want)
	}
	elsewhere.Write("s.yaml", oneNode+"dataset: rows.csv")
	for entry := range Walk(elsewhere.Path("s.yaml"), p.Root) {
		testkit.Check(t, entry.Err)
	}
}

func TestASharedWorld(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	p.Write("world.yaml", "initial_state: {a: 1, b: 1}\ntools:\n  pay: {output: 1}\npolicies:\n  pay: {max_limit: 5}\n")
	line := `{"tools": "world.yaml", "initial_state": {"b": 2}, ` + oneLine[1:] + "\n"
	entries := slices.Collect(Walk(p.Path(p.Write("s.jsonl", line+line)), p.Root))
	s := entries[1].Scenario
	if &s.Tools[0] != &entries[0].Scenario.Tools[0] {
		t.Error("the shared file was parsed twice")
	}
	testkit.Contains(t, s.Errorf(s.Tools[0].At.Key("output"), "x").Error(), "world.yaml:3: x")
	testkit.Contains(t, s.Errorf(s.Policies["pay"].At, "x").Error(), "world.yaml:5: x")
	testkit.Contains(t, s.Errorf(value.Path{"initial_state", "b"}, "x").Error(), "s.jsonl:2: x")

	restored, err := Restore(s.JSON(), s.ID, s.Source)
	testkit.Check(t, err)
	testkit.Equal(t, "restored", []any{restored.Tools[0].Output, restored.InitialState, restored.Policies["pay"].MaxLimit, strings.Count(string(s.JSON()), "\n")},
		[]any{1, testkit.M{"a": 1, "b": 2}, 5, 0})
	_, err = Restore([]byte(line), "s", "s.jsonl:1")
	testkit.Contains(t, fmt.Sprint(err), "s.jsonl:1: tools must be the tools themselves")

	p.Write("world.yaml", "pay:\n  outptu: 1\n")
	testkit.Contains(t, only(p, "s.jsonl").Scenario.Doubt(), `did you mean "output"`)
	p.Write("world.yaml", "tools: {pay: {}}\npolices: {pay: {max_limit: 1}}\n")
	testkit.Contains(t, fmt.Sprint(only(p, "s.jsonl").Err), "s.jsonl:1: tools: ", "world.yaml:2: ", `did you mean "policies"`)
}
