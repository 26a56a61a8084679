package eval

import (
	"encoding/json/jsontext"
	"maps"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// maskedScenario returns a scenario's JSON with the credentials in its metadata masked by field,
// and their values, which are to be masked wherever else they turn up.
func maskedScenario(s *scenario.Scenario) (masked jsontext.Value, credentials []string) {
	masked = editCredentials(s, func(holder map[string]any, key string) { holder[key] = maskAuth("", holder[key], &credentials) })
	return masked, credentials
}

// Portable returns a scenario's JSON without its credentials, and whether it had any.
func Portable(s *scenario.Scenario) (portable jsontext.Value, stripped bool) {
	portable = editCredentials(s, func(holder map[string]any, key string) {
		delete(holder, key)
		stripped = true
	})
	return portable, stripped
}

func editCredentials(s *scenario.Scenario, edit func(holder map[string]any, key string)) jsontext.Value {
	if s.Metadata["auth"] == nil && s.Metadata["agent"] == nil {
		return s.JSON()
	}
	metadata := maps.Clone(s.Metadata)
	if metadata["auth"] != nil {
		edit(metadata, "auth")
	}
	switch named := metadata["agent"].(type) {
	case string:
		metadata["agent"] = maskEndpoint(named)
	case map[string]any:
		metadata["agent"] = editAgent(named, edit)
	}
	whole, _ := s.Document.Value.(map[string]any)
	whole = maps.Clone(whole)
	whole["metadata"] = metadata
	return value.JSON(whole)
}

func editAgent(named map[string]any, edit func(holder map[string]any, key string)) map[string]any {
	edited := maps.Clone(named)
	for key, field := range named {
		switch nested, isObject := field.(map[string]any); {
		case key == "headers" || wire.Sensitive(key):
			edit(edited, key)
		case key == "endpoint":
			edited[key] = maskEndpoint(value.Text(field))
		case key == "metadata" && isObject:
			edited[key] = editAgent(nested, edit)
		}
	}
	return edited
}

func maskEndpoint(endpoint string) string {
	if protocol, address, _ := strings.Cut(endpoint, "://"); strings.Contains(address, "://") {
		return routing.Describe(agent.Target{Protocol: protocol, Endpoint: address})
	}
	return routing.Describe(agent.Target{Endpoint: endpoint})
}

func maskAuth(key string, v any, credentials *[]string) any {
	if fields, ok := v.(map[string]any); ok {
		masked := make(map[string]any, len(fields))
		for name, field := range fields {
			masked[name] = maskAuth(name, field, credentials)
		}
		return masked
	}
	switch key {
	case "type", "username", "client_id", "token_url", "scope", "scopes", "audience":
		return v
	}
	*credentials = append(*credentials, value.Text(v))
	return record.Masked
}
