package scenario

import (
	"slices"
	"strings"

	"agentv/internal/value"
)

func (s *Scenario) readWorld(top, metadata object, home *folder) {
	if _, namesFile := top.fields["tools"].(string); !namesFile {
		s.Tools = readTools(top)
	} else if home == nil {
		top.wrong("tools", "the tools themselves")
	} else if shared := home.sharedWorld(top); shared != nil {
		top.fields = s.inherit(shared, top)
	}
	s.InitialState = top.mapping("initial_state")
	for _, o := range []object{top, metadata} {
		s.readPolicies(o)
		s.readTopology(o)
	}
	s.refuseSimulators(top)
}

// readTools takes tools by name, or in a list as model providers write them.
func readTools(parent object) []Tool {
	tools := []Tool{}
	switch declared := parent.fields["tools"].(type) {
	case nil:
		return nil
	case map[string]any:
		for _, name := range sortedKeys(declared) {
			tools = append(tools, readTool(parent.reader, value.Path{"tools", name}, name, declared[name]))
		}
	case []any:
		parent.each("tools", func(at value.Path, item any) {
			if fields, _ := item.(map[string]any); fields["function"] != nil && len(fields) <= 2 {
				at, item = at.Key("function"), fields["function"]
			}
			name, _ := item.(string)
			if name != "" {
				item = nil
			}
			tools = append(tools, readTool(parent.reader, at, name, item))
		})
		slices.SortStableFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	default:
		parent.wrong("tools", "an object of tools by name, or the path of a file")
	}
	for i := 1; i < len(tools); i++ {
		if tools[i].Name == tools[i-1].Name {
			parent.failf(tools[i].At, "the tool %q is declared twice", tools[i].Name)
		}
	}
	return tools
}

func readTool(r *reader, at value.Path, name string, v any) Tool {
	if v == nil {
		v = map[string]any{}
	}
	o := r.object(at, v, toolShape)
	if name == "" {
		if name = o.name("name"); name == "" {
			o.lacks(`the tool has no "name"`)
		}
	}
	tool := Tool{At: at, Name: name, Description: o.label("description"), Parameters: readParameters(o), Effect: readEffect(o)}
	o.each("responses", func(at value.Path, item any) {
		response := r.object(at, item, responseShape)
		tool.Responses = append(tool.Responses, Response{At: at, When: response.name("when"), Error: readFailure(response), Effect: readEffect(response)})
	})
	if failure := readFailure(o); failure != "" {
		tool.Responses = append(tool.Responses, Response{At: at, Error: failure})
	}
	return tool
}

func readEffect(o object) Effect {
	return Effect{Output: o.fields["output"], StateChanges: readStateChanges(o, "state_changes")}
}

func readFailure(o object) string {
	if _, isFlag := o.fields["error"].(bool); isFlag {
		o.wrong("error", "the text that the agent is told")
	}
	return o.text("error")
}

// readParameters keeps a JSON Schema. Parameters that are only described
// become a schema that tells the agent their names and refuses no call.
func readParameters(tool object) any {
	described := tool.fields["parameters"]
	if isSchema(described) {
		return described
	}
	if described == nil {
		described = tool.fields["expected_params"]
	}
	if schema, _ := described.(map[string]any); isSchema(schema) {
		described = schema["properties"]
	}
	properties := map[string]any{}
	switch names := described.(type) {
	case map[string]any:
		for name, description := range names {
			properties[name] = map[string]any{"description": value.Text(description)}
		}
	case []any:
		for _, name := range names {
			if fields, isObject := name.(map[string]any); isObject {
				name = fields["name"]
			}
			if text, isText := name.(string); isText {
				properties[text] = map[string]any{}
			}
		}
	}
	if len(properties) == 0 {
		return nil
	}
	return map[string]any{"type": "object", "properties": properties}
}

// isSchema tells {type: object, required: [id]} from {type: "the kind of account", id: string}.
func isSchema(v any) bool {
	fields, _ := v.(map[string]any)
	for key, item := range fields {
		switch item := item.(type) {
		case string:
			if (key == "type" && strings.EqualFold(item, "object")) || key == "$ref" || key == "$schema" {
				return true
			}
		case []any:
			if slices.Contains([]string{"required", "anyOf", "oneOf", "allOf"}, key) {
				return true
			}
		case map[string]any:
			if _, describesOne := item["type"].(string); key == "properties" && !describesOne {
				return true
			}
		}
	}
	return false
}

// simulators are built into the Python AgentV.
var simulators = []string{
	"git", "api", "database", "terminal", "browser", "slack", "crm", "email", "calendar", "jira",
	"cloud", "stripe", "erp", "kb", "support", "social", "vector", "cicd", "iot", "security",
}

// IsSimulator reports whether name is one of the simulators, which prefix their tools with it.
func IsSimulator(name string) bool { return slices.Contains(simulators, name) }

func (s *Scenario) refuseSimulators(top object) {
	const remedy = "there are no built-in simulators; declare the tools that it needs under tools, and their data under initial_state"
	enabled := top.labels("enabled_shims")
	if len(enabled) > 0 && len(s.Tools) == 0 {
		top.failf(value.Path{"enabled_shims"}, "the scenario enables %s, but %s", strings.Join(enabled, ", "), remedy)
		return
	}
	if slices.Contains(enabled, "*") {
		enabled = simulators
	}
	for _, node := range s.Nodes {
		for _, tool := range node.RequiredTools {
			prefix, _, _ := strings.Cut(tool, "_")
			if slices.Contains(enabled, prefix) && !s.Declares(tool) {
				top.failf(node.At.Key("required_tools"), "the scenario requires %s, but %s", tool, remedy)
			}
		}
		for _, check := range node.Checks {
			path, isShim := strings.CutPrefix(check.Target, "shim:")
			name, _, _ := strings.Cut(path, ".")
			if isShim && len(s.Tools) == 0 && s.InitialState[name] == nil && IsSimulator(name) {
				top.failf(check.At, "the scenario checks shim:%s, but %s", name, remedy)
			}
		}
	}
}

// Declares reports whether the scenario has a tool of this name.
func (s *Scenario) Declares(tool string) bool {
	_, found := slices.BinarySearchFunc(s.Tools, tool, func(t Tool, name string) int { return strings.Compare(t.Name, name) })
	return found
}
