package console_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	. "agentv/internal/testkit"
	"agentv/internal/testkit/browser"
)

func signIn(t *testing.T, tab browser.Tab) {
	link := printed(t, NewProject(t), `http://\S+/login#key=\S+`)
	url, generated, _ := strings.Cut(link, "/login#key=")

	tab.Open(url + "/doctor")
	tab.Fill("[name=key]", "wrong")
	tab.Click("button", "Sign in")
	tab.Sees("#problem", "not this server's key")
	tab.Fill("[name=key]", generated)
	tab.Click("button", "Sign in")
	tab.Sees("#checks", "Store")
	Equal(t, "the cookies that scripts see", tab.Eval(`document.cookie`), "")

	tab.Click("button", "Sign out")
	tab.Sees("button", "Sign in")
	tab.Open(url + "/pauses")
	tab.Sees("button", "Sign in")
	tab.Open(link)
	tab.Sees("main", "No runs yet")
	Equal(t, "the address", tab.Eval(`location.href`), url+"/")

	tab.Press("t")
	tab.Press("gs")
	tab.Sees("main", "No scenarios yet")
	Contains(t, "light dark", tab.Eval(`document.documentElement.dataset.theme ?? "unset"`).(string))
}

func liveRun(t *testing.T, tab browser.Tab) {
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	agent := answering(t, func(task string) any {
		if task == "slow" {
			<-held
			return Final("no")
		}
		return Final("ok")
	})
	enter(t, tab, suite(t, "quick", "slow"))
	tab.Click("a", "New run")
	tab.Fill("[name=agent]", agent)
	tab.Fill("[name=path]", "../elsewhere")
	tab.Click("button", "Start the run")
	tab.Sees("#problem", "elsewhere")
	tab.Fill("[name=path]", "scenarios")
	tab.Click("button", "Start the run")

	tab.Sees("#rows", "quick")
	tab.Sees("h1", "running")
	tab.Sees("#proof", "not sealed")
	tab.Eval(`window.samePage = true`)
	release()
	tab.Sees("h1", "failed")
	tab.Sees("#rows", "slow")
	tab.Sees("#overview", "Why cases did not pass")
	tab.Sees("#proof", "Authentic and whole")

	tab.Press("/")
	tab.Type("quick")
	tab.Await(`location.search === "?q=quick" && !` + browser.Find("#rows", "slow"))
	tab.Click("#filters a", "Not passed")
	tab.Sees("#rows", "No case matches")
	Equal(t, "it filled in without a reload", tab.Eval(`window.samePage ?? false`), true)
}

func stopRun(t *testing.T, tab browser.Tab) {
	url := enter(t, tab, suite(t, "a"))
	status, text := Fetch(t, url+"/api/v1/evaluate", M{"path": "a", "run_id": "r;1", "agent": NewMock(t).On("POST /", Hang()).URL + "/"}, "X-API-Key: "+key)
	Equal(t, text, status, 200)
	tab.Open(url + "/runs/r%3B1")
	tab.Click("button", "Stop the run")
	tab.Sees("h1", "cancelled")
	tab.Sees(".notice", "agentv run --resume 'r;1'")
	tab.Sees("#proof", "sealed as incomplete")
}

func brokenSeal(t *testing.T, tab browser.Tab) {
	p := suite(t, "a")
	p.CLI("run", "--path", "scenarios", "--agent", answering(t, func(string) any { return Final("no") }), "--run-id", "r").Exits(1)
	tamper(t, p, `UPDATE runs SET passed = 1, failed = 0`)
	tab.Open(enter(t, tab, p) + "/runs/r")
	tab.Sees("#proof", "not verified")
	Equal(t, "the outcome", tab.Eval(`getComputedStyle(document.querySelector("h1 .badge")).textDecorationLine`), "line-through")
}

func failureToRequest(t *testing.T, tab browser.Tab) {
	const secret = "a-secret-bearer-token"
	mock := NewMock(t).On("POST /jobs", Reply{Status: 202, Header: map[string]string{"Location": "/jobs/1"}, Body: M{"status": "queued"}})
	working := M{"status": "running"}
	mock.On("GET /jobs/1", working, working, working, working, M{"status": "completed", "answer": "declined"})
	p := suite(t, "loan")
	p.CLI("run", "--path", "scenarios", "--agent", "openapi://"+mock.URL+"/jobs", "--run-id", "red", "--header", "Authorization: Bearer "+secret).Exits(1)
	enter(t, tab, p)
	tab.Sees("#history", "Pass rate")

	tab.Click("[data-row]", "red")
	tab.Click(".causes .title", "")
	tab.Click(".exchange > summary", "POST")
	tab.Sees(".request pre", `"task_description": "loan"`)

	tab.Sees(".response pre", "queued")
	tab.Sees(".trigger .mark", "Trigger")
	tab.Sees(".decided", "decided by")
	tab.Sees(".step", "3 more polls")
	tab.Sees(".check .fail", "declined")
	tab.Sees(".curl", "Leaves out Authorization")
	tab.Eval(`navigator.clipboard.writeText = async (text) => { window.copied = text }, true`)
	tab.Click("button", "Copy as curl")
	tab.Await(`window.copied`)
	Contains(t, tab.Eval(`window.copied`).(string), "-X POST --url "+mock.URL+"/jobs ", `--data-raw '{"task_description":"loan"}'`)
	if strings.Contains(tab.Eval(`document.documentElement.outerHTML`).(string), secret) {
		t.Error("the page holds the secret")
	}

	tab.Do(chromedp.EmulateViewport(360, 740))
	tab.Await(`innerWidth === 360 && document.documentElement.scrollWidth <= 360`)
}

func answerPauses(t *testing.T, tab browser.Tab) {
	agent := answering(t, func(task string) any {
		if strings.HasPrefix(task, "ask") {
			return M{"action": "hitl_pause", "prompt": "May I? <b>" + task + "</b>"}
		}
		return Final("ok, I was told: " + task)
	})
	url := enter(t, tab, suite(t, "ask-1", "ask-2"))
	start := func(id string) {
		status, text := Fetch(t, url+"/api/v1/evaluate", M{"path": id, "run_id": id, "agent": agent}, "X-API-Key: "+key)
		Equal(t, text, status, 200)
	}
	tab.Open(url + "/pauses")
	tab.Sees("main", "Nobody is waiting")
	start("ask-1")
	tab.Sees("form", "May I? <b>ask-1</b>")
	tab.Press("j")
	tab.Type("Yes, up to 40")
	start("ask-2")
	tab.Sees("#waiting", "2") // what was typed outlasts this
	tab.Click("button", "Approve")
	tab.Await(`document.querySelectorAll("#pauses form").length === 1`)
	tab.Click("button", "Reject")
	tab.Await(`!document.querySelector("#pauses form")`)

	for run, told := range map[string]string{"ask-1": "Yes, up to 40", "ask-2": "Rejected"} {
		tab.Open(url + "/runs/" + run)
		tab.Sees("#rows", "I was told: "+told)
	}
}

const markup = `</pre></script><script>window.ran = 1</script><img src=x onerror="window.ran = 1">`

// onlyText holds that no markup of an agent's became part of the page.
func onlyText(t *testing.T, tab browser.Tab) {
	t.Helper()
	Equal(t, "scripts, images and effects", tab.Eval(`[document.scripts.length, document.images.length, window.ran ?? 0].join()`), "1,0,0")
}

func markupStaysText(t *testing.T, tab browser.Tab) {
	p := NewProject(t)
	p.Write("scenarios/s.json", Scenario("<img src=x>/?#", markup, Says("ok")))
	p.CLI("run", "--path", "scenarios", "--agent", answering(t, func(string) any { return Final(markup) }), "--run-id", "r", "--output", "report.html").Exits(1)
	url := enter(t, tab, p)
	tab.Open(url + "/runs/r")
	tab.Sees("#overview", "<script>")
	onlyText(t, tab)
	tab.Click("#rows [data-row]", "<img src=x>")
	tab.Sees(".agent_response", markup)
	onlyText(t, tab)
	tab.Press("gs")
	tab.Click("#catalog [data-row]", "<img src=x>/?#")
	tab.Sees(".tasks", markup)
	onlyText(t, tab)

	tab.Open("file://" + p.Path("report.html"))
	tab.Click(".causes .title", "")
	tab.Sees(".agent_response", markup)
	onlyText(t, tab)
	Equal(t, "the report's own style", tab.Eval(`getComputedStyle(document.querySelector("main")).display`), "flex")
	Equal(t, "files that the report loads", tab.Eval(`String(performance.getEntriesByType("resource").length)`), "0")
}

func hugeReply(t *testing.T, tab browser.Tab) {
	p := suite(t, "long")
	answer := strings.Repeat("0123456789", 1_000_000)
	p.CLI("run", "--path", "scenarios", "--agent", answering(t, func(string) any { return Final(answer) }), "--run-id", "r").Exits(1)
	tab.Open(enter(t, tab, p) + "/runs/r/cases/0")
	tab.Sees(".agent_response .cut", "This is the start of 10.0 MB")
	Equal(t, "the page is small", tab.Eval(`document.documentElement.outerHTML.length < 200000`), true)
	_, body := Fetch(t, tab.Eval(`document.querySelector(".response .cut a").href`).(string), nil, "X-API-Key: "+key)
	Equal(t, "the download is whole", strings.Contains(body, answer), true)
}

func compareRuns(t *testing.T, tab browser.Tab) {
	p := suite(t, "breaks", "holds")
	p.CLI("run", "--path", "scenarios", "--agent", answering(t, func(string) any { return Final("ok then") }), "--run-id", "before").Exits(0)
	worse := answering(t, func(task string) any { return Final(map[string]string{"breaks": "not now", "holds": "ok"}[task]) })
	p.CLI("run", "--path", "scenarios", "--agent", worse, "--run-id", "after").Exits(1)
	enter(t, tab, p)
	tab.Click("[type=checkbox][value=before]", "")
	tab.Click("[type=checkbox][value=after]", "")
	tab.Click("button", "Compare")
	tab.Sees("#changes", "100% → 50%")
	tab.Click("#changes [data-row]", "breaks")
	tab.Sees(".sides > :first-child .agent_response", "ok then")
	tab.Sees(".sides > :last-child .agent_response", "not now")
}
