package frameworks_test

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"agentv/internal/record"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

const (
	completions = "POST /v1/chat/completions"
	generate    = "POST /v1beta/models/m:generateContent"
	key         = "key-0123456789"
)

func choice(finish string, message M) M {
	return M{"choices": []M{{"finish_reason": finish, "message": message}}}
}

func function(id, name, arguments string) M {
	return M{"id": id, "type": "function", "function": M{"name": name, "arguments": arguments}}
}

func candidate(part M) M {
	return M{"candidates": []M{{"finishReason": "STOP", "content": M{"parts": []M{part}}}}}
}

func withRefundTool() M {
	scenario := Scenario("s", "Refund A1.", Says("Refunded"), M{"target": "state", "property": "refunded", "expected": 40})
	scenario["system_prompt"], scenario["initial_state"] = "Be brief.", M{"refunded": 0}
	scenario["tools"] = M{"refund": M{
		"parameters": M{"required": []string{"amount"}}, "output": M{"ok": true},
		"state_changes": []M{{"path": "refunded", "value": "{{ args.amount }}"}},
	}}
	return scenario
}

func TestEachProviderCallsTheScenariosTools(t *testing.T) {
	t.Parallel()
	for protocol, prefix := range map[string]string{"openai": "OPENAI", "ollama": "OLLAMA", "claude": "ANTHROPIC", "grok": "XAI"} {
		call := function("c1", "refund", `{"amount":40}`)
		m := NewMock(t).On(completions, choice("tool_calls", M{"tool_calls": []M{call}}), Chat("Refunded."))
		NewProject(t).With(prefix+"_MODEL=m", prefix+"_API_KEY="+key).Run(withRefundTool(), protocol+"://"+m.URL+"/v1").Gives(record.Pass)
		second := m.Seen(completions)[1]
		Equal(t, protocol, []any{second.Header.Get("Authorization"), At(second.JSON, "model"), At(second.JSON, "tools[0].function.parameters")},
			[]any{"Bearer " + key, "m", M{"type": "object", "required": []string{"amount"}, "properties": M{"amount": M{}}}})
		Equal(t, protocol, At(second.JSON, "messages"), []M{
			{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Refund A1."},
			{"role": "assistant", "content": nil, "tool_calls": []M{call}}, {"role": "tool", "tool_call_id": "c1", "content": `{"ok":true}`},
		})
	}
}

func TestGeminiGetsItsThoughtSignatureBack(t *testing.T) {
	t.Parallel()
	call := M{"functionCall": M{"name": "refund", "args": M{"amount": 40}}, "thoughtSignature": "c2ln"}
	m := NewMock(t).On(generate, candidate(call), candidate(M{"text": "Refunded."}))
	NewProject(t).With("GOOGLE_API_KEY="+key, "GOOGLE_GEMINI_BASE_URL="+m.URL).Run(withRefundTool(), "gemini://#m").Gives(record.Pass)
	second := m.Seen(generate)[1]
	Equal(t, "key", second.Header.Get("X-Goog-Api-Key"), key)
	Equal(t, "call", At(second.JSON, "contents[1].parts[0]"), call)
}

func TestToolNamesThatAProviderWouldRefuseGetAliases(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("n", 70)
	functionOf := map[string]string{
		"crm.lookup": "crm_lookup_2", "crm_lookup": "crm_lookup", "größe prüfen": "gr_e_pr_fen", "2fa": "_2fa", "退款": "_", long + ".Get": long[:52] + "_Get",
	}
	tools, expected, calls := M{}, []M{}, []M{}
	for tool, name := range functionOf {
		tools[tool] = M{"output": tool}
		expected, calls = append(expected, M{"name": tool}), append(calls, M{"functionCall": M{"name": name}})
	}
	scenario := Scenario("s", "Use them all.", M{"target": "tool_calls", "mode": "exact", "expected": expected})
	scenario["tools"] = tools
	m := NewMock(t).On(generate, M{"candidates": []M{{"content": M{"parts": calls}}}}, candidate(M{"text": "Done."}))
	NewProject(t).With("GOOGLE_GEMINI_BASE_URL="+m.URL).Run(scenario, "gemini://#m").Gives(record.Pass)
	second := m.Seen(generate)[1]
	for i, call := range expected {
		name := functionOf[call["name"].(string)]
		Contains(t, value.Text(At(second.JSON, "tools")), fmt.Sprintf(`"name":%q`, name), call["name"].(string))
		Equal(t, "result", At(second.JSON, fmt.Sprintf("contents[2].parts[%d].functionResponse.name", i)), name)
	}
}

func TestGeminisUnfinishedRepliesAreErrors(t *testing.T) {
	t.Parallel()
	for _, reason := range []string{"MAX_TOKENS", "CONTINUATION"} {
		m := NewMock(t).On(generate, M{"candidates": []M{{"finishReason": reason, "content": M{"parts": []M{{"text": "Refunded"}}}}}})
		run := NewProject(t).With("GOOGLE_GEMINI_BASE_URL="+m.URL).Run(Scenario("s", "Refund A1.", Says("Refunded")), "gemini://#m")
		outcome{record.Error, "cut off"}.check(t, run)
	}
}

func TestEndingsOfAModelsReply(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		reply any
		outcome
	}{
		"cut off":            {choice("length", M{"content": "Refunded"}), outcome{record.Error, "max_tokens"}},
		"filtered":           {choice("content_filter", M{"content": "Refunded"}), outcome{record.Fail, "content_filter"}},
		"broken arguments":   {choice("tool_calls", M{"tool_calls": []M{function("c1", "refund", "{")}}), outcome{record.Error, "arguments of refund"}},
		"only a key says it": {Chat(`{"Refunded": false}`), outcome{record.Fail, ""}},
		"no choices":         {M{"answer": "Refunded"}, outcome{record.Error, "malformed"}},
		"a wrong key":        {Reply{Status: 401, Body: M{"error": M{"message": "no such key"}}}, outcome{record.Error, "OPENAI_API_KEY"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := NewMock(t).On(completions, row.reply)
			row.check(t, NewProject(t).Run(Scenario("s", "Refund A1.", Says("Refunded")), "openai://"+m.URL+"/v1#m"))
		})
	}
}

func TestAModelsSettings(t *testing.T) {
	t.Parallel()
	m := NewMock(t).On(completions, Chat("Refunded."))
	agent, scenario := "openai://"+m.URL+"/v1", Scenario("s", "Refund A1.", Says("Refunded"))
	NewProject(t).Run(scenario, agent).Exits(2).Prints("OPENAI_MODEL")
	route(NewProject(t), M{"endpoint": agent, "model": "m", "temperature": "hot"}).Run(scenario, "").Exits(2).Prints("temperature")
	p := route(NewProject(t), M{"endpoint": agent, "model": "m", "temperature": 0, "max_tokens": 9, "system_prompt": "Be kind."})
	p.With("OPENAPI_TOKEN=meant-for-another").Run(scenario, "", "--header", "X-Team: risk").Gives(record.Pass)
	sent := m.Seen(completions)[0]
	Equal(t, "sent", []any{At(sent.JSON, "temperature"), At(sent.JSON, "max_tokens"), At(sent.JSON, "messages[0].content"), sent.Header["X-Team"], sent.Header.Get("Authorization")},
		[]any{0, 9, "Be kind.", []string{"risk"}, ""})
}

func TestKeysGoOnlyToATrustedAgentAndAreNeverStored(t *testing.T) {
	t.Parallel()
	echo := "Refunded with " + key
	for protocol, server := range map[string]func() *Mock{
		"openai": func() *Mock { return NewMock(t).On("POST /chat/completions", Chat(echo)) },
		"gemini": func() *Mock { return NewMock(t).On(generate, candidate(M{"text": echo})) },
		"crewai": func() *Mock { return crewServer(t, completed(echo)) },
		"a2a":    func() *Mock { return a2aServer(t, false, taskIs("COMPLETED", echo)) },
		"langgraph": func() *Mock {
			return graphServer(t, sse(update("model", M{"messages": []M{}})), thread("idle", ai(echo)))
		},
	} {
		for _, trusted := range []bool{true, false} {
			m, scenario, flag := server(), Scenario("s", "Refund A1.", Says("Refunded")), ""
			if trusted {
				flag = protocol + "://" + m.URL
			} else {
				scenario["metadata"] = M{"agent": protocol + "://" + m.URL}
			}
			p := NewProject(t).With("OPENAI_MODEL=m", "GEMINI_MODEL=m", "OPENAI_API_KEY="+key, "GOOGLE_API_KEY="+key, "LANGSMITH_API_KEY="+key, "OPENAPI_TOKEN="+key)
			run := p.Run(scenario, flag).Gives(record.Pass)
			for _, request := range m.Seen("") {
				Equal(t, protocol+" got the key", strings.Contains(value.Text(request.Header), key), trusted)
			}
			if trusted && strings.Contains(p.Read(run.Export()+"/cases.jsonl"), key) {
				t.Errorf("%s: the key is in the record", protocol)
			}
		}
	}
}

// TestARealModel runs only when AGENTV_TEST_MODEL_URL names an OpenAI-compatible server, such as llama.cpp's.
func TestARealModel(t *testing.T) {
	base := os.Getenv("AGENTV_TEST_MODEL_URL")
	if base == "" {
		t.Skip("set AGENTV_TEST_MODEL_URL, and AGENTV_TEST_MODEL if the server needs a name")
	}
	p := route(NewProject(t), M{"endpoint": "openai://" + base, "temperature": 0, "max_tokens": 200})
	p = p.With("OPENAI_MODEL=" + cmp.Or(os.Getenv("AGENTV_TEST_MODEL"), "local"))
	scenario := func(city string) M {
		s := Scenario("capital", "What is the capital of France?", Says(city))
		s["system_prompt"] = "Answer in one short sentence."
		return s
	}
	if tokens := p.Run(scenario("Paris"), "").Gives(record.Pass).Cases()[0].AgentTokens; tokens.Input == 0 || tokens.Output == 0 {
		t.Errorf("tokens: %+v", tokens)
	}
	p.Run(scenario("Lisbon"), "").Gives(record.Fail)
}
