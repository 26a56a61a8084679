// Package compat_test holds what earlier versions stored. Add a folder to testdata with each
// release that changes a format, and never edit one: users have such files.
package compat_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"agentv/internal/cli"
	. "agentv/internal/testkit"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

func unzipped(t *testing.T, path string) []byte {
	file, err := os.Open(path)
	Check(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	Check(t, err)
	content, err := io.ReadAll(reader)
	Check(t, err)
	return content
}

// Each folder has a store with three runs: "shop" (two passes and a failure, with tools), "killed"
// (the same scenarios, unsealed after one case) and an inspection; and the bundle of "shop".
func TestWhatEarlierVersionsStoredOpensWhole(t *testing.T) {
	versions, err := filepath.Glob("testdata/*")
	Check(t, err)
	Equal(t, "there are stored versions", len(versions) > 0, true)
	for _, version := range versions {
		t.Run(filepath.Base(version), func(t *testing.T) {
			p := NewProject(t)
			Check(t, os.CopyFS(p.Root, os.DirFS(version)))
			p.Write(".aes/data/agentv.db", unzipped(t, p.Path("agentv.db.gz")))
			p.Write(".aes/trusted/old.pem", p.Read("public_key.pem"))

			for _, run := range [][]string{{"--run-id", "shop"}, {"--bundle", "bundle"}} {
				p.CLI(append([]string{"verify"}, run...)...).Exits(0).Prints("2 passed, 1 failed")
				p.CLI(append([]string{"show"}, run...)...).Exits(0).Prints("tool_call refund", "world_state_change")
				analysis := At(p.CLI(append([]string{"explain", "--json"}, run...)...).Exits(0).JSON(), "analysis")
				Equal(t, "the blamed amount", At(analysis, "trigger.arguments.amount"), 40)
			}
			p.CLI("export", "--run-id", "shop", "--output", "again").Exits(0)
			for _, file := range []string{"cases.jsonl", "seal.dsse.json"} {
				Equal(t, file, p.Read("again/"+file), p.Read("bundle/"+file))
			}
			Equal(t, "passed when scored again", p.Reported("score", "--run-id", "shop", "--path", "shop.jsonl").At("summary.passed"), 2)
			p.CLI("show", "--run-id", "killed").Exits(0).Prints("PASS")

			inspection := At(p.CLI("runs", "--json", "--search", "pipes").JSON(), "runs[0].run_id").(string)
			p.CLI("verify", "--run-id", inspection).Exits(0)
			port := FreePort(t)
			p.With("LLM_MODE=fallback").Start("agent-service", "--standalone", "--port", port).WaitForPort(port)
			_, result := Fetch(t, "http://127.0.0.1:"+port+"/agents/results/"+inspection, nil)
			Equal(t, "the stored ticket", At(Parse(t, result), "ticket.recommended_action"), "HALT_PIPELINE")
			_, detections := Fetch(t, "http://127.0.0.1:"+port+"/detections/max_id", nil)
			Equal(t, "the stored detections", Parse(t, detections), M{"max_id": 24, "total_count": 24})
		})
	}
}
