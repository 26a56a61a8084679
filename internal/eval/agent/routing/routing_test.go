package routing_test

import (
	"fmt"
	"strings"
	"testing"

	"agentv/internal/config"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/scenario"
	"agentv/internal/testkit"
)

type M = testkit.M

const manifest = ".aes/config/routing/manifest.json"

type setup struct {
	files      map[string]any
	env        config.Env
	choice     routing.Choice
	request    bool // the choice is not from flags
	capability string
	own        any
}

func (s setup) resolve(t *testing.T) (routing.Route, error) {
	p := testkit.NewProject(t)
	for name, content := range s.files {
		p.Write(name, content)
	}
	router, err := routing.Load(config.Project{Root: p.Root, Env: s.env}, s.choice, !s.request)
	if err != nil {
		return routing.Route{}, err
	}
	return router.Resolve(&scenario.Scenario{Capabilities: []string{"other", s.capability}, Metadata: M{"agent": s.own}})
}

func registry(mappings M) map[string]any { return map[string]any{manifest: M{"mappings": mappings}} }

func TestPrecedenceAndTrust(t *testing.T) {
	t.Parallel()
	const a, b, c = "http://127.0.0.1:1/a", "http://127.0.0.1:1/b", "http://127.0.0.1:1/c"
	const refused = "a scenario or a request cannot name a command"
	loans := registry(M{"Loans": M{"protocol": "openapi", "endpoint": a}, "cmd": M{"protocol": "local", "endpoint": "./agent"}})
	withDefault := registry(M{"loans": "sse://" + a, "default": b})
	env := config.Env{"AGENT_API_URL": c, "AGENT_LOCAL_CMD": "./mine -v", "AGENT_SOCKET_ADDR": "unix:/run/mine"}
	for name, each := range map[string]struct {
		setup
		want string
	}{
		"nothing":                     {setup{}, "trusted " + routing.DefaultURL},
		"a prefix beats --protocol":   {setup{choice: routing.Choice{Agent: " OpenAPI://" + a, Protocol: "sse"}}, "trusted openapi://" + a},
		"a prefix and a bare host":    {setup{choice: routing.Choice{Agent: "openapi://127.0.0.1:1/a"}}, "trusted openapi://" + a},
		"a command that holds a URL":  {setup{choice: routing.Choice{Agent: "./x --to " + a, Protocol: "local"}}, "trusted local://./x --to " + a},
		"flags beat the registry":     {setup{files: loans, capability: "loans", choice: routing.Choice{Agent: b}}, "trusted " + b},
		"the default --protocol":      {setup{files: loans, capability: "LOANS", choice: routing.Choice{Protocol: "http"}}, "trusted openapi://" + a},
		"another --protocol":          {setup{files: loans, capability: "loans", choice: routing.Choice{Protocol: "sse"}}, "trusted sse://" + a},
		"the entry's own endpoint":    {setup{files: loans, choice: routing.Choice{Agent: a + "/"}}, "trusted openapi://" + a + "/"},
		"an entry by name":            {setup{files: loans, choice: routing.Choice{Agent: "cmd"}, request: true}, "trusted local://./agent"},
		"a capability beats default":  {setup{files: withDefault, capability: "loans"}, "trusted sse://" + a},
		"default beats the scenario":  {setup{files: withDefault, own: M{"endpoint": c}}, "trusted " + b},
		"the scenario beats the env":  {setup{env: env, own: M{"endpoint": b}}, "untrusted " + b},
		"the environment":             {setup{env: env}, "trusted " + c},
		"the environment's command":   {setup{env: env, files: withDefault, choice: routing.Choice{Protocol: "local"}}, "trusted local://./mine -v"},
		"the environment's socket":    {setup{env: env, own: M{"protocol": "socket"}}, "trusted socket://unix:/run/mine"},
		"an adapter's own address":    {setup{choice: routing.Choice{Protocol: "openai"}}, "trusted openai://"},
		"a scenario asks for a model": {setup{own: M{"protocol": "openai"}}, "untrusted openai://"},
		"a scenario names ours":       {setup{env: env, own: "openapi://" + c}, "trusted openapi://" + c},
		"ours, for another's key":     {setup{env: env, own: "openai://" + c}, "untrusted openai://" + c},
		"a request's protocol":        {setup{env: env, choice: routing.Choice{Protocol: "openai"}, request: true}, "untrusted openai://" + c},
		"a request's URL":             {setup{files: loans, choice: routing.Choice{Agent: b}, request: true}, "untrusted " + b},
		"a scenario's TCP socket":     {setup{own: "tcp:127.0.0.1:1"}, "untrusted socket://tcp:127.0.0.1:1"},
		"a scenario's command":        {setup{env: env, own: M{"protocol": "LOCAL", "endpoint": "./mine -x"}}, refused},
		"a scenario's unix socket":    {setup{own: M{"protocol": "socket", "endpoint": "/run/other"}}, refused},
		"a request's command":         {setup{choice: routing.Choice{Agent: "local://./agent"}, request: true}, refused},
		"a scenario's text as a command": {
			setup{choice: routing.Choice{Protocol: "local"}, own: M{"endpoint": "./theirs"}}, "the local protocol needs a command",
		},
	} {
		route, err := each.resolve(t)
		got := map[bool]string{true: "trusted ", false: "untrusted "}[route.Target.Trusted] + routing.Describe(route.Target)
		if err != nil {
			got = err.Error()[:min(len(err.Error()), len(each.want))]
		}
		testkit.Equal(t, name, got, each.want)
	}
}

func TestOptions(t *testing.T) {
	t.Parallel()
	const endpoint = "http://127.0.0.1:1/a"
	s := setup{
		files: map[string]any{
			manifest: M{"mappings": M{"loans": M{
				"endpoint": endpoint, "overrides": M{"A": "error"}, "payload_template": M{"q": 1}, "auth": M{"token": "${KEY}"},
				"metadata": M{"overrides": M{"B": "error"}, "payload_template": M{"old": 1}, "poll_url": "/first"},
			}, "unused": M{"endpoint": "${UNSET}"}}},
			".aes/config/routing.d/1.yaml":   "mappings:\r\n  loans: {metadata: {poll_url: /second}}\r\n",
			".aes/config/routing.d/2.JSON":   "\xef\xbb\xbf" + `{"mappings": {"LOANS": {"metadata": {"poll_url": "/third"}}}}`,
			".aes/config/routing.d/3.yml":    "# nothing yet\n",
			".aes/config/routing.d/note.txt": "not routing",
		},
		env: config.Env{"KEY": "k"}, choice: routing.Choice{Agent: "openapi://" + endpoint},
		own: M{"answer_path": "a", "poll_url": "/theirs", "headers": M{"Host": "theirs"}},
	}
	route, err := s.resolve(t)
	testkit.Check(t, err)
	testkit.Equal(t, "options", route.Target.Options, M{
		"overrides": M{"A": "error", "B": "error"}, "payload_template": M{"q": 1}, "auth": M{"token": "k"}, "poll_url": "/third", "answer_path": "a",
	})
	again, _ := s.resolve(t)
	s.own = nil
	other, _ := s.resolve(t)
	testkit.Equal(t, "keys are equal", []bool{route.Key == again.Key, route.Key == other.Key}, []bool{true, false})

	route, err = setup{files: registry(M{"default": M{"auth": M{"token": "k"}, "answer_path": "a"}}), own: endpoint}.resolve(t)
	testkit.Check(t, err)
	testkit.Equal(t, "options of a scenario's agent", route.Target.Options, M{"answer_path": "a"})
}

func TestFaultsInTheRegistryAreNamed(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"{\n\"mappings\": {,}}": "manifest.json:2",
		`{"default": {}}`:       "must look like",
		"{\"mappings\": {\n\n\"default\": {\"endpoint\": 5}}}": "manifest.json:3: mappings.default: endpoint must be text",
		`{"mappings": {"default": {"url": "x"}}}`:              `write the key "url" as "endpoint"`,
		`{"mappings": {"default": {"endpoint": "${HOST}/a"}}}`: "${HOST}, which is not set",
	} {
		_, err := setup{files: map[string]any{manifest: content}}.resolve(t)
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}

func TestDescribeShowsNoCredentials(t *testing.T) {
	t.Parallel()
	for _, target := range []agent.Target{
		{Protocol: "openapi", Endpoint: "http://me:pw1@127.0.0.1/a?v=2&api_key=pw1"},
		{Protocol: "http", Endpoint: "http://me:pw1/%@127.0.0.1/a"},
		{Protocol: "local", Endpoint: "env TOKEN=pw1 ./a --api-key pw1 --password=pw1 http://me:pw1@127.0.0.1/a"},
	} {
		if shown := routing.Describe(target); strings.Contains(shown, "pw1") || !strings.Contains(shown, "127.0.0.1/a") {
			t.Errorf("%s is shown as %s", target.Endpoint, shown)
		}
	}
}
