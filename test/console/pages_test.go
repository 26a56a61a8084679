package console_test

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"agentv/internal/record/store"
	. "agentv/internal/testkit"
)

// send makes one request, without following a redirect. A form makes it a POST.
func send(t *testing.T, address string, form url.Values, headers ...string) *http.Response {
	t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form.Encode()))
	Check(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	Check(t, err)
	return response
}

// tamper changes the project's store behind agentv's back.
func tamper(t *testing.T, p *Project, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", store.SQLitePath(p.Path(".aes/data"))+"?_pragma=busy_timeout(60000)")
	Check(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	Check(t, err)
}

func TestASessionAdmitsOnlyThisOrigin(t *testing.T) {
	t.Parallel()
	base := serve(t, suite(t, "a"))
	answer := func(path string, form url.Values, headers ...string) (int, http.Header) {
		response := send(t, base+path, form, headers...)
		defer response.Body.Close()
		return response.StatusCode, response.Header
	}
	for next, want := range map[string]string{"/runs/r?q=a": "/runs/r?q=a", "//elsewhere.invalid": "/", `/\elsewhere.invalid`: "/", "/\t/elsewhere.invalid": "/", "https://elsewhere.invalid": "/"} {
		_, header := answer("/login", url.Values{"key": {key}, "next": {next}})
		Equal(t, next, header.Get("Location"), want)
	}
	_, header := answer("/login", url.Values{"key": {key}})
	Contains(t, header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	Equal(t, "the cookie holds the key", strings.Contains(cookie, key), false)

	for _, path := range []string{"/", "/history", "/compare", "/scenarios", "/scenarios/a", "/scenarios/a/lint", "/pauses", "/inspections", "/classes", "/doctor/checks", "/api/runs"} {
		for given, admitted := range map[string]bool{cookie: true, "": false, strings.Replace(cookie, "=", "=9", 1): false} {
			status, _ := answer(path, nil, "Cookie", given)
			Equal(t, path+" with "+given, status == http.StatusOK, admitted)
		}
	}
	_, header = answer("/", nil, "Cookie", cookie)
	Contains(t, header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "style-src 'self';", "frame-ancestors 'none'")

	_, header = answer("/logout", url.Values{})
	Equal(t, "what signing out gives a stranger", header.Get("Set-Cookie"), "")
	_, header = answer("/logout", url.Values{}, "Cookie", cookie)
	Contains(t, header.Get("Set-Cookie"), "=; Path=/; Max-Age=0")

	for _, path := range []string{"/new", "/draft", "/pauses/1", "/runs/r/cancel"} {
		status, _ := answer(path, url.Values{})
		Equal(t, path+" without a session", status, http.StatusUnauthorized)
		status, _ = answer(path, url.Values{}, "Cookie", cookie, "Origin", "http://127.0.0.1:1")
		Equal(t, path+" from another origin", status, http.StatusForbidden)
	}
}

func TestARunIsPagedFilteredAndChecked(t *testing.T) {
	t.Parallel()
	p := NewProject(t)
	var lines strings.Builder
	for i := range 120 {
		fmt.Fprintf(&lines, `{"id": "s%d", "workflow": [{"task_description": "t%d", "expected_outcome": [{"expected": "ok"}]}]}`+"\n", i, i)
	}
	agent := answering(t, func(task string) any {
		if task == "t7" || task == "t110" {
			return Final(`Größe "unknown" ` + task)
		}
		return Final("ok")
	})
	p.CLI("run", "--path", p.Write("all.jsonl", lines.String()), "--agent", agent, "--run-id", "r").Exits(1)
	base := serve(t, p)
	get := func(path string, want int) string {
		status, text := Fetch(t, base+path, nil, "X-API-Key: "+key)
		Equal(t, path, status, want)
		return text
	}
	for query, want := range map[string]string{
		"": "50 from 0", "from=100": "20 from 100", "from=-3": "50 from 0", "verdict=not_passed": "2 from 7", "verdict=fail&from=8": "1 from 110",
		"verdict=pass&from=7": "50 from 8", "q=GR%C3%96%C3%9FE+t110": "1 from 110", "q=%22unknown%22": "2 from 7", "q=s11": "11 from 11",
		"code=logic_objective_misalignment": "2 from 7", "verdict=error": "", "mutation=typo": "",
	} {
		got := ""
		if rows := regexp.MustCompile(`data-row href="/runs/r/cases/(\d+)`).FindAllStringSubmatch(get("/runs/r?"+query, 200), -1); rows != nil {
			got = fmt.Sprint(len(rows), " from ", rows[0][1])
		}
		Equal(t, query, got, want)
	}
	for _, path := range []string{"/runs/none", "/runs/r/cases/120", "/runs/r/cases/x", "/runs/r/cases/0/body/99", "/scenarios/none", "/inspections/none", "/compare?run=none"} {
		get(path, http.StatusNotFound)
	}
	Contains(t, get("/api/v1/runs/r/report?format=html", 200), "<style>", "Why cases did not pass")

	Contains(t, get("/runs/r/proof", 200), "Authentic and whole")
	tamper(t, p, `UPDATE cases SET record = CAST(replace(CAST(record AS TEXT), 'unknown', 'known') AS BLOB) WHERE ordinal = 7`)
	Contains(t, get("/runs/r/proof?again", 200), "not verified")
	Contains(t, get("/runs/r/proof", 200), "not verified")
	Contains(t, get("/compare/changes?baseline=r&run=r", 200), "not verified")

	tamper(t, p, `UPDATE cases SET record = substr(record, 1, 20) WHERE ordinal = 3`)
	Contains(t, get("/runs/r", 200), "Its record is damaged")
	base = serve(t, p) // a server that remembers nothing of the run
	for _, path := range []string{"/runs/r/overview", "/runs/r/cases/3", "/api/v1/runs/r/report", "/api/v1/runs/r/cases", "/api/v1/runs/r/cases/3", "/api/v1/explain/r?ordinal=3"} {
		Contains(t, get(path, http.StatusInternalServerError), "record is damaged")
	}
	get("/history", 200)
	p.CLI("show", "--case", "3", "--json").Exits(2).Prints("record is damaged")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, base+"/api/v1/runs/r/stream", nil)
	Check(t, err)
	request.Header.Set("X-API-Key", key)
	response, err := http.DefaultClient.Do(request)
	Check(t, err)
	defer response.Body.Close()
	streamed, err := io.ReadAll(response.Body)
	Equal(t, "the stream is cut", err != nil, true)
	Contains(t, string(streamed), `"event":"stream_error"`, "record is damaged")

	tamper(t, p, `UPDATE cases SET record = CAST(replace(CAST(record AS TEXT), '"s5"', '"s' || x'ff' || '"') AS BLOB) WHERE ordinal = 5`)
	get("/api/v1/runs/r/cases/5", 200)
	get("/api/v1/runs/r/cases?from=4", 200)
}
