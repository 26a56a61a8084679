package rest_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"agentv/internal/record"
	"agentv/internal/testkit"
)

// uvicorn serves a module's app and returns its address, with the protocol's prefix.
func uvicorn(t *testing.T, dir, module string) string {
	command := exec.Command(testkit.Python(t, "fastapi"), "-B", "-m", "uvicorn", "--app-dir", testkit.Source(t, dir), module+":app", "--host", "127.0.0.1", "--port", "0")
	server, announcement := testkit.Start(t, command), regexp.MustCompile(`running on (\S+) `)
	testkit.WaitFor(t, "uvicorn", func() bool { return server.Ended() || announcement.MatchString(server.Output()) })
	if server.Ended() {
		t.Fatal(server.Output())
	}
	return "openapi://" + announcement.FindStringSubmatch(server.Output())[1]
}

func TestTheFastAPIExampleNeedsNoConfiguration(t *testing.T) {
	t.Parallel()
	agent, p := uvicorn(t, "examples/fastapi", "app"), testkit.NewProject(t)
	testkit.Check(t, os.CopyFS(p.Path("scenarios"), os.DirFS(testkit.Source(t, "examples/fastapi/scenarios"))))
	for _, route := range []string{"/ask", "/jobs"} {
		run := p.Run("scenarios", agent+route)
		run.Exits(0)
		testkit.Equal(t, "passed on "+route, run.At("summary.passed"), 3)
		p.Run(testkit.Scenario("wrong", "Where is order B2?", testkit.Says("shipped")), agent+route).Gives(record.Fail)
	}
	p.Run(testkit.Scenario("s", "Where is order A1?", testkit.Says("shipped")), agent).Gives(record.Error).Prints("/ask, /jobs")
}

func TestEveryStyleOfFastAPIRoute(t *testing.T) {
	t.Parallel()
	agent, p := uvicorn(t, "test/rest/testdata", "styles"), testkit.NewProject(t)
	for _, route := range []string{"/query", "/form", "/string", "/chat", "/bots/b1/invoke", "/mounted/ask", "/mounted"} {
		t.Log(route)
		p.Run(testkit.Scenario("s", `zoë & "co" + 5%`, M{"expected": `ZOË & "CO" + 5%`}), agent+route).Gives(record.Pass)
	}
}
