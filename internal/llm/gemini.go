package llm

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"agentv/internal/value"
)

type geminiContent struct {
	Role  string       `json:"role,omitzero"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text      string          `json:"text,omitzero"`
	Thought   bool            `json:"thought,omitzero"`
	Signature string          `json:"thoughtSignature,omitzero"`
	Call      *geminiFunction `json:"functionCall,omitzero"`
	Response  *geminiFunction `json:"functionResponse,omitzero"`
}

type geminiFunction struct {
	ID       string `json:"id,omitzero"`
	Name     string `json:"name"`
	Args     object `json:"args,omitzero"`
	Response object `json:"response,omitzero"`
}

type geminiReply struct {
	Candidates []struct {
		Content      geminiContent `json:"content"`
		FinishReason string        `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt     int `json:"promptTokenCount"`
		Candidates int `json:"candidatesTokenCount"`
		Thoughts   int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

// unsigned is Google's stand-in for a thought signature that was not kept.
const unsigned = "skip_thought_signature_validator"

func (c *Client) generateContent(ctx context.Context, request Request) (*Reply, error) {
	var wire geminiReply
	raw, err := c.post(ctx, request.Send, http.Header{"X-Goog-Api-Key": {c.config.Key}}, geminiBody(request), &wire)
	if err != nil {
		return nil, err
	}
	reply := &Reply{Usage: Usage{wire.Usage.Prompt, wire.Usage.Candidates + wire.Usage.Thoughts}, Body: raw}
	if len(wire.Candidates) == 0 {
		if wire.Feedback.BlockReason == "" {
			return nil, c.malformed(raw)
		}
		reply.Finish = Finish("blocked: " + strings.ToLower(wire.Feedback.BlockReason))
		return reply, nil
	}
	candidate := wire.Candidates[0]
	if reply.Finish = cmp.Or(Finish(strings.ToLower(candidate.FinishReason)), Stop); reply.Finish == "max_tokens" || reply.Finish == "continuation" {
		reply.Finish = Length
	}
	var text strings.Builder
	for _, part := range candidate.Content.Parts {
		if part.Call != nil {
			call := newCall(part.Call.ID, part.Call.Name, part.Call.Args)
			call.Signature = part.Signature
			reply.Calls = append(reply.Calls, call)
		} else if !part.Thought {
			text.WriteString(part.Text)
		}
	}
	reply.Text = text.String()
	return reply, nil
}

func geminiBody(request Request) object {
	settings := object{}
	if request.Temperature != nil {
		settings["temperature"] = *request.Temperature
	}
	if request.MaxTokens > 0 {
		settings["maxOutputTokens"] = request.MaxTokens
	}
	if request.Schema != nil {
		settings["responseMimeType"], settings["responseJsonSchema"] = "application/json", request.Schema
	}
	body := object{"contents": geminiContents(request.Messages), "generationConfig": settings}
	if request.System != "" {
		body["systemInstruction"] = geminiContent{Parts: []geminiPart{{Text: request.System}}}
	}
	var declarations []object
	for _, tool := range request.Tools {
		declarations = append(declarations, tool.declaration("parametersJsonSchema"))
	}
	if declarations != nil {
		body["tools"] = []object{{"functionDeclarations": declarations}}
	}
	return body
}

// geminiContents joins neighbours of one role: the results of side-by-side calls must come in one turn.
func geminiContents(messages []Message) []geminiContent {
	var contents []geminiContent
	for _, message := range messages {
		role := "user"
		if message.Role == Assistant {
			role = "model"
		}
		if len(contents) == 0 || contents[len(contents)-1].Role != role {
			contents = append(contents, geminiContent{Role: role})
		}
		last := &contents[len(contents)-1]
		last.Parts = append(last.Parts, geminiParts(message)...)
	}
	return contents
}

func geminiParts(message Message) []geminiPart {
	if message.Role == ToolRole {
		result, err := value.Parse([]byte(message.Content))
		if err != nil {
			result = message.Content
		}
		return []geminiPart{{Response: &geminiFunction{ID: geminiID(message.CallID), Name: message.Name, Response: object{"output": result}}}}
	}
	var parts []geminiPart
	if message.Content != "" || len(message.Calls) == 0 {
		parts = append(parts, geminiPart{Text: cmp.Or(message.Content, " ")}) // an empty part is refused
	}
	for i, call := range message.Calls {
		part := geminiPart{Signature: call.Signature, Call: &geminiFunction{ID: geminiID(call.ID), Name: call.Name, Args: call.Arguments}}
		if i == 0 {
			part.Signature = cmp.Or(part.Signature, unsigned)
		}
		parts = append(parts, part)
	}
	return parts
}

// geminiID hands back only the ids that Gemini gave.
func geminiID(id string) string {
	if strings.HasPrefix(id, madeUpID) {
		return ""
	}
	return id
}
