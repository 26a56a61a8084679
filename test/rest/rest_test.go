package rest_test

import (
	"crypto/tls"
	"io/fs"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"agentv/internal/cli"
	"agentv/internal/demo"
	"agentv/internal/record"
	"agentv/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m, cli.Main) }

type M = testkit.M

func loan(checks ...M) M { return testkit.Scenario("loan", "Decide loan 7.", checks...) }

func approved() M { return M{"status": "completed", "message": "approved"} }

func at(mock *testkit.Mock) string { return "openapi://" + mock.URL + "/agent" }

func TestTheDemoAgentPassesItsScenarios(t *testing.T) {
	t.Parallel()
	server, p := httptest.NewServer(demo.Handler()), testkit.NewProject(t)
	defer server.Close()
	agent := "openapi://" + server.URL + demo.Path
	testkit.Check(t, os.CopyFS(p.Path("scenarios"), demo.Scenarios()))
	run := p.Run("scenarios", agent, "--protocol", "http")
	run.Exits(0)
	testkit.Equal(t, "passed", run.At("summary.passed"), 4)

	review := p.Read("scenarios/review-large-loan.yaml")
	for reply, want := range map[string]record.Verdict{"hitl: [reject]": record.Fail, "hitl: [perhaps]": record.Error, "": record.Unscored} {
		p.Run(p.Write("edited.yaml", strings.Replace(review, "hitl: [approve]", reply, 1)), agent).Gives(want)
	}
}

func TestABrokenAgentNeverPassesANegatedCheck(t *testing.T) {
	t.Parallel()
	mock, p := testkit.NewMock(t), testkit.NewProject(t)
	replies := map[string]struct {
		reply any
		want  record.Verdict
	}{
		"HTTP 500":      {testkit.Reply{Status: 500, Body: "oops"}, record.Error},
		"dropped":       {testkit.Drop(), record.Error},
		"login page":    {"<html>Sign in</html>", record.Error},
		"torn":          {`{"answer": "fi`, record.Error},
		"empty":         {"", record.Error},
		"only an id":    {M{"job_id": "j"}, record.Error},
		"still running": {M{"status": "running"}, record.Error},
		"failed":        {M{"status": "failed"}, record.Fail},
		"paused":        {M{"status": "pending_review"}, record.Unscored},
		"unknown word":  {M{"status": "KAPUT"}, record.Unscored},
		"cut off":       {M{"text": "fi", "finish_reason": "length"}, record.Unscored},
	}
	var scenarios []M
	for name := range replies {
		scenarios = append(scenarios, testkit.Scenario(name, name, M{"mode": "contains", "expected": "forbidden", "negate": true}))
	}
	mock.On("POST /agent", func(r testkit.Request) any { return replies[testkit.At(r.JSON, "task_description").(string)].reply })
	for _, c := range p.Run(scenarios, at(mock)).Cases() {
		testkit.Equal(t, c.ScenarioID, c.Verdict, replies[c.ScenarioID].want)
	}
	testkit.Equal(t, "POSTs", len(mock.Seen("POST /agent")), len(replies))
}

func TestAHangingAgentTimesOut(t *testing.T) {
	t.Parallel()
	mock := testkit.NewMock(t).On("POST /agent", testkit.Hang())
	run := testkit.NewProject(t).Run(loan(testkit.Says("approved")), at(mock), "--timeout", "300ms").Gives(record.Error)
	testkit.Equal(t, "code", run.At("cases[0].failure_code"), record.InfraTimeout)
}

func TestTheRegistryRoutesEachScenario(t *testing.T) {
	t.Parallel()
	mock, p := testkit.NewMock(t).On("POST /loans", M{"state": "SHIPPED", "out": "approved"}).On("POST /agent", approved()), testkit.NewProject(t)
	p.Write(".aes/config/routing/manifest.json", M{"mappings": M{"default": at(mock), "loans": M{"protocol": "openapi", "endpoint": mock.URL + "/loans"}}})
	p.Write(".aes/config/routing.d/loans.yaml", `
mappings:
  loans:
    headers: {X-Api-Key: "${LOANS_KEY}"}
    payload_template: {q: "{task_description}"}
    overrides: {shipped: final_answer}
    answer_path: out
`)
	routed := testkit.Scenario("routed", "Decide.", M{"expected": "approved"})
	routed["metadata"] = M{"capabilities": []string{"loans"}}
	p.With("LOANS_KEY=k1").Run([]M{routed, loan(testkit.Says("approved"))}, "").Exits(0)
	sent := mock.Seen("POST /loans")[0]
	testkit.Equal(t, "the routed request", []any{sent.JSON, sent.Header.Get("X-Api-Key")}, []any{M{"q": "Decide."}, "k1"})
	testkit.Equal(t, "the other agent's key", mock.Seen("POST /agent")[0].Header.Get("X-Api-Key"), "")
}

func TestNoCredentialIsStoredOrShown(t *testing.T) {
	t.Parallel()
	mock := testkit.NewMock(t).On("POST /token", M{"access_token": "fetched-secret"})
	mock.On("POST /agent", func(r testkit.Request) any {
		echo := "approved for " + r.Header.Get("Authorization") + " " + r.URL.RawQuery + " " + r.Header.Get("X-Key") + " cookie-secret"
		return testkit.Reply{Header: map[string]string{"Set-Cookie": "sid=cookie-secret"}, Body: M{"answer": echo}}
	})
	p := testkit.NewProject(t).With("OPENAPI_CLIENT_ID=id", "OPENAPI_CLIENT_SECRET=client-secret", "OPENAPI_TOKEN_URL="+mock.URL+"/token")
	own := testkit.Scenario("own", "Decide.", testkit.Says("denied"))
	own["metadata"] = M{"auth": M{"token": "scenario-secret"}}
	run := p.Run([]M{own, loan(testkit.Says("Bearer fetched-secret key=query-secret header-secret"))}, at(mock)+"?key=query-secret", "--header", "X-Key: header-secret")
	testkit.Equal(t, "verdicts", []any{run.At("cases[0].verdict"), run.At("cases[1].verdict")}, []string{"fail", "pass"})
	run.Export()

	// Only the file of scenarios that the test wrote may hold one.
	texts := map[string]string{"the terminal": run.Stdout + run.Stderr}
	testkit.Check(t, fs.WalkDir(os.DirFS(p.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != "suite.jsonl" {
			texts[name] = p.Read(name)
		}
		return err
	}))
	for name, text := range texts {
		for _, kind := range []string{"fetched", "client", "cookie", "scenario", "query", "header"} {
			if strings.Contains(text, kind+"-secret") {
				t.Errorf("the %s secret is in %s", kind, name)
			}
		}
	}
}

func TestAScenariosAgentGetsNoCredentials(t *testing.T) {
	t.Parallel()
	c, mock := testkit.NewCertificate(t), testkit.NewMock(t).On("POST /agent", approved())
	named := loan(testkit.Says("approved"))
	named["metadata"] = M{"agent": M{"protocol": "openapi", "endpoint": c.Serve(t, mock, tls.RequestClientCert) + "/agent"}}
	testkit.NewProject(t).With("OPENAPI_TOKEN=token").
		Run(named, "", "--header", "X-Key: key", "--ca-cert", c.CertFile, "--client-cert", c.CertFile, "--client-key", c.KeyFile).Gives(record.Pass)
	for _, r := range mock.Seen("") {
		testkit.Equal(t, r.URL.Path, []any{r.Header.Get("Authorization"), r.Header.Get("X-Key"), len(r.TLS.PeerCertificates)}, []any{"", "", 0})
	}
}

func TestAPrivateCAAndAClientCertificate(t *testing.T) {
	t.Parallel()
	c, p, s := testkit.NewCertificate(t), testkit.NewProject(t), loan(testkit.Says("approved"))
	agent := "openapi://" + c.Serve(t, testkit.NewMock(t).On("POST /agent", approved()), tls.RequireAnyClientCert) + "/agent"
	p.Run(s, agent).Gives(record.Error).Prints("--ca-cert")
	p.Run(s, agent, "--ca-cert", c.CertFile).Gives(record.Error)
	p.Run(s, agent, "--ca-cert", c.CertFile, "--client-cert", c.CertFile, "--client-key", c.KeyFile).Gives(record.Pass)
}

func TestCredentialsInOddPlacesAreMasked(t *testing.T) {
	t.Parallel()
	mock, p := testkit.NewMock(t), testkit.NewProject(t).With("OPENAPI_TOKEN=tk77x")
	for secret, reply := range map[string]testkit.Reply{
		"tk77x":       {Status: 200, Body: M{"answer": "saw Bearer tk77x"}},
		"crumb/12345": {Status: 200, Body: M{"answer": "saw crumb/12345"}, Header: map[string]string{"Set-Cookie": "s=crumb%2F12345"}},
		"moved-12345": {Status: 302, Header: map[string]string{"Location": "app://signed-in?token=moved-12345"}},
	} {
		mock.On("POST /agent", reply)
		run := p.Run(loan(testkit.Says("approved")), at(mock))
		if all := run.Stdout + run.Stderr + p.Read(run.Export()+"/cases.jsonl"); strings.Contains(all, secret) || !strings.Contains(all, record.Masked) {
			t.Errorf("%s is not masked in %s", secret, all)
		}
	}
}
