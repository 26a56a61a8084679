//go:build unix

package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "agentv/internal/testkit"
	"agentv/internal/testkit/plant"
)

func TestEveryPageOnBothStores(t *testing.T) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		visitEveryPage(t, suite(t, "a", "b"))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		visitEveryPage(t, suite(t, "a", "b").With("AGENTV_DATABASE_URL="+Postgres(t).URL))
	})
}

func visitEveryPage(t *testing.T, p *Project) {
	p.CLI("run", "--path", "scenarios", "--agent", answering(t, func(string) any { return Final("ok") }), "--run-id", "green").Exits(0)
	agent := answering(t, func(string) any { return Final("no") })
	p.CLI("run", "--path", "scenarios", "--agent", agent, "--run-id", "red").Exits(1)
	inspect := func(storage *Mock) string {
		service := plant.Start(t, plant.Offline(p, storage.URL))
		defer service.Stop()
		id := service.Trigger(M{"min_id": 0, "max_id": 3})
		service.Result(id)
		return id
	}
	found, errored := inspect(plant.Detections(3, "Rupture", 0.9).Storage(t)), inspect(NewMock(t))
	base := serve(t, p)

	for path, shown := range map[string]string{
		"/?q=RED":                                         "/runs/red",
		"/?before=red":                                    "/runs/green",
		"/history?q=e":                                    "green: 100%",
		"/runs/red?verdict=fail&from=1":                   "/runs/red/cases/1",
		"/runs/red?q=b":                                   "/runs/red/cases/1",
		"/runs/red/overview":                              "Why cases did not pass",
		"/runs/red/proof":                                 "Authentic and whole",
		"/runs/red/cases/0?event=1":                       "Next failure",
		"/runs/red/cases/0/record":                        `"verdict":"fail"`,
		"/runs/red/cases/0/body/1":                        "task_description",
		"/compare?baseline=green&run=red":                 "selected",
		"/compare/changes?baseline=green&run=red":         "Broke",
		"/compare/case?baseline=green&run=red&scenario=a": "What went wrong",
		"/scenarios?page=1&q=a":                           "/scenarios/a",
		"/scenarios/a?mutation=ambiguity":                 "<mark>",
		"/scenarios/a/lint?path=a":                        "<p",
		"/new?attempts=2":                                 "Start the run",
		"/pauses?run=red":                                 "Nobody is waiting",
		"/inspections?only=high&q=rupture":                found,
		"/inspections?before=" + errored:                  found,
		"/inspections?only=errors":                        errored,
		"/inspections/" + found:                           "violation",
		"/inspections/" + errored:                         "nothing is known about these detections",
		"/runs/" + errored + "/cases/0":                   "What went wrong",
		"/classes?range=week":                             "Rupture",
		"/doctor/checks":                                  "healthy",
	} {
		status, text := Fetch(t, base+path, nil, "X-API-Key: "+key)
		Equal(t, path, status, http.StatusOK)
		Contains(t, text, shown)
		for _, spoilt := range spoil(t, path) {
			blamesTheCaller(t, base+spoilt, nil)
		}
	}
	for _, odd := range oddValues {
		blamesTheCaller(t, base+"/new", url.Values{"path": {odd}, "agent": {agent}})
		blamesTheCaller(t, base+"/new", url.Values{"path": {"a"}, "agent": {agent}, "mutate": {odd}})
		blamesTheCaller(t, base+"/new", url.Values{"path": {"a"}, "agent": {agent}, "protocol": {odd}})
		blamesTheCaller(t, base+"/draft", url.Values{"markdown": {odd}})
		blamesTheCaller(t, base+"/draft", url.Values{"markdown": {"## Tasks\n- Pay (Expect: paid)"}, "path": {odd + ".yaml"}, "save": {""}})
		blamesTheCaller(t, base+"/pauses/"+url.PathEscape(odd), url.Values{"action": {"approve"}})
		blamesTheCaller(t, base+"/runs/"+url.PathEscape(odd)+"/cancel", url.Values{})
	}
	blamesTheCaller(t, base+"/draft", url.Values{"markdown": {"## Tasks\n- Pay (Expect: paid)"}, "path": {"scenarios/a.json/b.yaml"}, "save": {""}})
}

var oddValues = []string{"-1", "9223372036854775807", "a\x00\xff", strings.Repeat("x", 300)}

// spoil puts each odd value in the place of each segment and each parameter of an address.
func spoil(t *testing.T, address string) (spoilt []string) {
	path, rawQuery, _ := strings.Cut(address, "?")
	for _, odd := range oddValues {
		for i := 2; i <= strings.Count(path, "/"); i++ {
			segments := strings.Split(path, "/")
			segments[i] = url.PathEscape(odd)
			spoilt = append(spoilt, strings.Join(segments, "/")+"?"+rawQuery)
		}
		query, err := url.ParseQuery(rawQuery)
		Check(t, err)
		for name, was := range query {
			query[name] = []string{odd}
			spoilt = append(spoilt, path+"?"+query.Encode())
			query[name] = was
		}
	}
	return spoilt
}

func blamesTheCaller(t *testing.T, address string, form url.Values) {
	t.Helper()
	response := send(t, address, form, "X-API-Key", key)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusInternalServerError {
		t.Errorf("%s with %q gave %s", address, form, response.Status)
	}
}
