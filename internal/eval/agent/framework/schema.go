package framework

import "maps"

// ArgumentsSchema returns a tool's parameters as clients and models need them: of type object,
// with a property for each required name. They refuse, or drop arguments, otherwise.
func ArgumentsSchema(parameters any) map[string]any {
	declared, _ := parameters.(map[string]any)
	schema, properties := map[string]any{}, map[string]any{}
	maps.Copy(schema, declared)
	required, _ := declared["required"].([]any)
	for _, name := range required {
		if name, ok := name.(string); ok {
			properties[name] = map[string]any{}
		}
	}
	described, _ := declared["properties"].(map[string]any)
	maps.Copy(properties, described)
	schema["type"], schema["properties"] = "object", properties
	return schema
}
