package console_test

import (
	"regexp"
	"strings"
	"testing"

	"agentv/internal/cli"
	. "agentv/internal/testkit"
	"agentv/internal/testkit/browser"
)

func TestMain(m *testing.M) { Main(m, cli.Main) }

const key = "console-key-0123456789"

// TestInChromium shares one browser between the journeys. Each has a project and cookies of its own.
func TestInChromium(t *testing.T) {
	t.Parallel()
	chromium := browser.Start(t)
	for name, journey := range map[string]func(*testing.T, browser.Tab){
		"sign-in":                       signIn,
		"a live run":                    liveRun,
		"from a failure to its request": failureToRequest,
		"stopping a run":                stopRun,
		"a broken seal":                 brokenSeal,
		"a pause":                       answerPauses,
		"markup stays text":             markupStaysText,
		"a 10 MB reply":                 hugeReply,
		"compare":                       compareRuns,
		"scenarios":                     browseScenarios,
		"inspections":                   browseInspections,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			journey(t, chromium.NewTab(t))
		})
	}
}

// printed starts the console and returns the first match in what it prints.
func printed(t *testing.T, p *Project, pattern string) (found string) {
	t.Helper()
	server := p.Start("console", "--port", "0")
	WaitFor(t, "the server to listen", func() bool {
		if server.Ended() {
			t.Fatal(server.Output())
		}
		found = strings.TrimSpace(regexp.MustCompile(pattern + `\n`).FindString(server.Output()))
		return found != ""
	})
	return found
}

func serve(t *testing.T, p *Project) string {
	t.Helper()
	return printed(t, p.With("SERVICE_API_KEY="+key), `http://\S+`)
}

// enter starts the console, signs in, and returns its URL.
func enter(t *testing.T, tab browser.Tab, p *Project) string {
	t.Helper()
	url := serve(t, p)
	tab.Open(url + "/login#key=" + key)
	tab.Sees("h1", "Runs")
	return url
}

// answering is an agent whose answer depends on the task.
func answering(t *testing.T, answer func(task string) any) string {
	return NewMock(t).On("POST /", func(r Request) any {
		task, _ := At(r.JSON, "task_description").(string)
		return answer(task)
	}).URL + "/"
}

// suite writes a scenario for each id, whose task is its id and whose answer must hold "ok".
func suite(t *testing.T, ids ...string) *Project {
	p := NewProject(t)
	for _, id := range ids {
		p.Write("scenarios/"+id+".json", Scenario(id, id, Says("ok")))
	}
	return p
}
