package llm_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"agentv/internal/config"
	"agentv/internal/llm"
	. "agentv/internal/testkit"
	"agentv/internal/value"
)

const (
	key         = "key-0123456789"
	completions = "POST /chat/completions"
	generate    = "POST /v1beta/models/m:generateContent"
)

func client(t *testing.T, provider string, mock *Mock) *llm.Client {
	t.Helper()
	c, err := llm.New(llm.Config{Provider: provider, Model: "m", BaseURL: mock.URL, Key: key})
	Check(t, err)
	return c
}

func TestSettings(t *testing.T) {
	t.Parallel()
	for variables, want := range map[string]string{
		"OPENAI_API_KEY=k GOOGLE_API_KEY=k":                                 "none",
		"JUDGE_MODEL=m":                                                     "ollama m http://127.0.0.1:11434/v1/chat/completions <nil>",
		"JUDGE_MODEL=m OLLAMA_HOST=box":                                     "http://box:11434/v1/chat/completions",
		"JUDGE_MODEL=m OLLAMA_HOST=http://box:1/v1/":                        "http://box:1/v1/chat/completions",
		"JUDGE_PROVIDER=OpenAI OPENAI_MODEL=m OPENAI_API_KEY=k":             "openai m https://api.openai.com/v1/chat/completions <nil>",
		"JUDGE_PROVIDER=openai JUDGE_MODEL=m":                               "set OPENAI_API_KEY",
		"JUDGE_PROVIDER=openai OPENAI_API_KEY=k":                            "JUDGE_MODEL",
		"JUDGE_PROVIDER=openai JUDGE_MODEL=m OPENAI_BASE_URL=http://box/v3": "http://box/v3/chat/completions <nil>",
		"JUDGE_PROVIDER=claude ANTHROPIC_BASE_URL=http://box/v1/messages":   "http://box/v1/chat/completions",
		"JUDGE_PROVIDER=anthropic JUDGE_MODEL=m ANTHROPIC_API_KEY=k":        "https://api.anthropic.com/v1/chat/completions <nil>",
		"JUDGE_PROVIDER=xai JUDGE_MODEL=m XAI_API_KEY=k":                    "https://api.x.ai/v1/chat/completions <nil>",
		"JUDGE_PROVIDER=gemini GEMINI_MODEL=models/m GOOGLE_API_KEY=k":      "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent <nil>",
		"JUDGE_PROVIDER=luna":                                               `"luna" is not a provider`,
		"JUDGE_PROVIDER=openai OPENAI_BASE_URL=box:80":                      "not a URL",
		"JUDGE_MODEL=m JUDGE_TIMEOUT=soon":                                  "JUDGE_TIMEOUT",
	} {
		env := config.Env{}
		for variable := range strings.FieldsSeq(variables) {
			name, text, _ := strings.Cut(variable, "=")
			env[name] = text
		}
		got := "none"
		if c, err := llm.FromEnv(env); err != nil {
			got = err.Error()
		} else if c != nil {
			got = fmt.Sprintf("%s %s %v", c, c.Endpoint(), c.Ready())
		}
		Contains(t, got, want)
	}
}

// afterCall is a conversation in which the model's calls have been answered.
func afterCall(calls []llm.ToolCall) llm.Request {
	request := llm.Request{
		System: "be brief", Temperature: new(0.0), MaxTokens: 9, Tools: []llm.Tool{{Name: "find"}},
		Messages: append(llm.Ask("hi"), llm.Message{Role: llm.Assistant, Calls: calls}),
	}
	for _, call := range calls {
		request.Messages = append(request.Messages, llm.Message{Role: llm.ToolRole, CallID: call.ID, Name: call.Name, Content: `{"n":1}`})
	}
	return request
}

func TestChatCompletionsRoundTrip(t *testing.T) {
	t.Parallel()
	calls := []M{{"id": "c1", "type": "function", "function": M{"name": "find", "arguments": `{"id":9007199254740993}`}}}
	mock := NewMock(t).On(completions, M{
		"choices": []M{{"finish_reason": "tool_calls", "message": M{"content": nil, "tool_calls": calls}}},
		"usage":   M{"prompt_tokens": 3, "completion_tokens": 4},
	})
	c := client(t, llm.OpenAI, mock)
	reply, err := c.Complete(t.Context(), llm.Request{Messages: llm.Ask("hi")})
	Check(t, err)
	Equal(t, "reply", []any{reply.Finish, reply.Usage}, []any{llm.Stop, llm.Usage{Input: 3, Output: 4}})
	_, err = c.Complete(t.Context(), afterCall(reply.Calls))
	Check(t, err)
	sent := mock.Seen(completions)[1]
	Equal(t, "key", sent.Header.Get("Authorization"), "Bearer "+key)
	Equal(t, "body", sent.JSON, M{
		"model": "m", "temperature": 0, "max_tokens": 9,
		"tools": []M{{"type": "function", "function": M{"name": "find", "description": "find", "parameters": M{"type": "object", "properties": M{}}}}},
		"messages": []M{
			{"role": "system", "content": "be brief"}, {"role": "user", "content": "hi"},
			{"role": "assistant", "content": nil, "tool_calls": calls}, {"role": "tool", "tool_call_id": "c1", "content": `{"n":1}`},
		},
	})
}

func TestGeminiRoundTrip(t *testing.T) {
	t.Parallel()
	parts := []M{
		{"functionCall": M{"name": "find", "args": M{"id": 7}}, "thoughtSignature": "sig"},
		{"functionCall": M{"id": "g2", "name": "find", "args": M{}}},
	}
	mock := NewMock(t).On(generate, M{
		"candidates":    []M{{"finishReason": "STOP", "content": M{"parts": append([]M{{"text": "hmm", "thought": true}, {"text": "ok"}}, parts...)}}},
		"usageMetadata": M{"promptTokenCount": 3, "candidatesTokenCount": 4, "thoughtsTokenCount": 1},
	})
	c := client(t, llm.Gemini, mock)
	reply, err := c.Complete(t.Context(), llm.Request{Messages: llm.Ask("hi")})
	Check(t, err)
	Equal(t, "reply", []any{reply.Text, reply.Finish, reply.Usage}, []any{"ok", llm.Stop, llm.Usage{Input: 3, Output: 5}})
	request := afterCall(reply.Calls)
	request.Schema = M{"type": "object"}
	_, err = c.Complete(t.Context(), request)
	Check(t, err)
	sent, output := mock.Seen(generate)[1], M{"output": M{"n": 1}}
	Equal(t, "key", []string{sent.Header.Get("X-Goog-Api-Key"), sent.URL.RawQuery}, []string{key, ""})
	Equal(t, "body", sent.JSON, M{
		"systemInstruction": M{"parts": []M{{"text": "be brief"}}},
		"generationConfig":  M{"temperature": 0, "maxOutputTokens": 9, "responseMimeType": "application/json", "responseJsonSchema": request.Schema},
		"tools":             []M{{"functionDeclarations": []M{{"name": "find", "description": "find", "parametersJsonSchema": M{"type": "object", "properties": M{}}}}}},
		"contents": []M{
			{"role": "user", "parts": []M{{"text": "hi"}}}, {"role": "model", "parts": parts},
			{"role": "user", "parts": []M{
				{"functionResponse": M{"name": "find", "response": output}}, {"functionResponse": M{"id": "g2", "name": "find", "response": output}},
			}},
		},
	})
}

func TestARefusedParameterIsDroppedOnce(t *testing.T) {
	t.Parallel()
	mock := NewMock(t).On(completions, func(r Request) any {
		for parameter, message := range map[string]string{
			"max_tokens": "Use 'max_completion_tokens' instead.", "temperature": "'temperature' does not support 0", "response_format": "json_schema is unavailable",
		} {
			if At(r.JSON, parameter) != nil {
				return Reply{Status: 400, Body: M{"error": M{"message": message}}}
			}
		}
		return Chat("ok")
	})
	c := client(t, llm.OpenAI, mock)
	for range 2 {
		_, err := c.Complete(t.Context(), llm.Request{Messages: llm.Ask("hi"), Temperature: new(0.0), MaxTokens: 9, Schema: M{}})
		Check(t, err)
	}
	sent := mock.Seen(completions)
	Equal(t, "requests, and the last one's limit", []any{len(sent), At(sent[len(sent)-1].JSON, "max_completion_tokens")}, []any{5, 9})
}

func TestFaults(t *testing.T) {
	t.Parallel()
	torn := M{"choices": []M{{"message": M{"tool_calls": []M{{"function": M{"name": "find", "arguments": `{"id`}}}}}}}
	for _, reply := range []any{"<html>", M{}, M{"choices": []M{{}}}, torn} {
		if _, err := client(t, llm.XAI, NewMock(t).On(completions, reply)).Complete(t.Context(), llm.Request{}); !errors.Is(err, llm.ErrMalformed) {
			t.Errorf("%v gives %v", reply, err)
		}
	}
	mock := NewMock(t).On(completions, Reply{Status: 401, Body: M{"error": M{"message": "bad key " + key}}})
	_, err := client(t, llm.OpenAI, mock).Complete(t.Context(), llm.Request{})
	Equal(t, "error", fmt.Sprint(err), "openai m: HTTP 401: bad key [masked]")

	for want, body := range map[llm.Finish]M{
		"blocked: safety": {"promptFeedback": M{"blockReason": "SAFETY"}},
		llm.Length:        {"candidates": []M{{"finishReason": "MAX_TOKENS"}}},
	} {
		reply, err := client(t, llm.Gemini, NewMock(t).On(generate, body)).Complete(t.Context(), llm.Request{})
		Check(t, err)
		Equal(t, "finish", reply.Finish, want)
	}
}

func TestAReplyIsOneObjectOrNone(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]bool{
		` {"a": 1} `: true, "```JSON\n{}\n```": true, "```{}```": true,
		`{} {}`: false, `Sure: {}`: false, `[{}]`: false, `{"a": 1, "a": 0}`: false, "```json\n{}": false, "```": false,
	} {
		_, err := (&llm.Reply{Text: text, Finish: llm.Stop}).Object()
		Equal(t, text, err == nil, want)
	}
	_, err := (&llm.Reply{Text: "{}", Finish: llm.Length}).Object()
	Contains(t, fmt.Sprint(err), "cut off")
}

func TestASchemaKeepsItsOrder(t *testing.T) {
	t.Parallel()
	Contains(t, value.Text(llm.ObjectSchema(llm.Property{Name: "z", Schema: M{}}, llm.Property{Name: "a", Schema: M{}})), `"properties":{"z":{},"a":{}}`)
}
