package eval

import (
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/scenario"
	"agentv/internal/record"
	"agentv/internal/value"
)

// WithoutCredentials returns a scenario's JSON with the credentials in its metadata masked by field,
// and their values, which are to be masked wherever else they turn up.
func WithoutCredentials(s *scenario.Scenario) (masked jsontext.Value, credentials []string) {
	if s.Metadata["auth"] == nil && s.Metadata["agent"] == nil {
		return s.JSON(), nil
	}
	metadata := maps.Clone(s.Metadata)
	if auth := metadata["auth"]; auth != nil {
		metadata["auth"] = maskAuth("", auth, &credentials)
	}
	if named, ok := metadata["agent"].(map[string]any); ok {
		named = maps.Clone(named)
		for _, key := range []string{"auth", "headers"} {
			if named[key] != nil {
				named[key] = maskAuth("", named[key], &credentials)
			}
		}
		if endpoint, ok := named["endpoint"].(string); ok {
			named["endpoint"] = maskEndpoint(endpoint)
		}
		metadata["agent"] = named
	}
	whole, _ := s.Document.Value.(map[string]any)
	whole = maps.Clone(whole)
	whole["metadata"] = metadata
	return value.JSON(whole), credentials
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
