package rest

import (
	"regexp"
	"slices"
	"strconv"

	"agentv/internal/schema"
	"agentv/internal/value"
)

// compile checks by a schema of any OpenAPI dialect. It takes only what the schema refers to,
// and drops a constraint that it cannot apply: the agent has the last word on those.
func (d *spec) compile(given any) (*schema.Schema, error) {
	t := &translator{spec: d}
	root := t.whole(given)
	if t.dropped {
		// A branch that lost a constraint matches too much, which under oneOf, not or if would refuse a good request.
		root = (&translator{spec: d, lenient: true}).whole(given)
	}
	return schema.Compile(root, "")
}

// translator rewrites schemas as JSON Schema 2020-12.
type translator struct {
	spec       *spec
	references []string
	names      map[string]string
	dropped    bool // a constraint was left out
	lenient    bool // oneOf becomes anyOf; not and if are left out
}

func (t *translator) whole(given any) map[string]any {
	t.names = map[string]string{}
	root, definitions := t.translate(given, 0), map[string]any{}
	for i := 0; i < len(t.references); i++ { // translating one may add more
		target := t.spec.target(t.references[i])
		t.dropped = t.dropped || target == nil
		definitions[strconv.Itoa(i)] = t.translate(target, 0)
	}
	return map[string]any{"allOf": []any{root}, "$defs": definitions}
}

func (t *translator) translate(given any, depth int) any {
	from, ok := given.(map[string]any)
	if !ok || depth > value.MaxDepth {
		return given != false
	}
	to := map[string]any{}
	for keyword, v := range from {
		if translated := t.keyword(from, keyword, v, depth+1); translated != nil {
			to[keyword] = translated
		} else if among(keyword, "type format pattern items additionalProperties patternProperties unevaluatedProperties dependentSchemas contains discriminator") {
			t.dropped = true
		}
	}
	for bound, exclusive := range map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"} {
		if from[exclusive] == true && to[bound] != nil {
			to[exclusive] = to[bound]
		}
	}
	if alternatives := to["oneOf"]; alternatives != nil && t.lenient {
		delete(to, "oneOf")
		to["allOf"] = append(list(to["allOf"]), map[string]any{"anyOf": alternatives})
	}
	if from["nullable"] == true || from["x-nullable"] == true {
		return map[string]any{"if": map[string]any{"type": "null"}, "else": to}
	}
	return to
}

// keyword returns the keyword's translated value, or nil to drop it.
func (t *translator) keyword(from map[string]any, keyword string, v any, depth int) any {
	number, isNumber := value.Float(v)
	switch {
	case keyword == "$ref":
		return t.reference(textOf(v))
	case keyword == "type":
		return knownTypes(v)
	case keyword == "required":
		return t.required(from)
	case keyword == "const", keyword == "enum" && len(list(v)) > 0, keyword == "uniqueItems" && v == true:
		return v
	case keyword == "pattern":
		if _, err := regexp.Compile(textOf(v)); err == nil {
			return textOf(v)
		}
	case keyword == "multipleOf" && number > 0, keyword == "dependentRequired" && object(v) != nil:
		return v
	case keyword == "propertyNames", among(keyword, "not if then else") && !t.lenient:
		return t.translate(v, depth)
	case isNumber && among(keyword, "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minProperties maxProperties"):
		return v
	case keyword == "items" && from["prefixItems"] == nil, keyword == "additionalProperties" && from["patternProperties"] == nil:
		return t.translate(v, depth)
	case among(keyword, "allOf anyOf oneOf prefixItems") && len(list(v)) > 0:
		var each []any
		for _, item := range list(v) {
			each = append(each, t.translate(item, depth))
		}
		return each
	case keyword == "properties":
		each := map[string]any{}
		for name, property := range object(v) {
			each[name] = t.translate(property, depth)
		}
		return each
	}
	return nil
}

func (t *translator) reference(reference string) string {
	if t.names[reference] == "" {
		t.names[reference] = "#/$defs/" + strconv.Itoa(len(t.references))
		t.references = append(t.references, reference)
	}
	return t.names[reference]
}

// required leaves out read-only properties, which are required only in responses.
func (t *translator) required(from map[string]any) any {
	names, seen := []any{}, map[string]bool{}
	for _, given := range list(from["required"]) {
		name := value.Text(given)
		if !seen[name] && t.spec.follow(object(from["properties"])[name])["readOnly"] != true {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func knownTypes(v any) any {
	types := list(v)
	if types == nil {
		types = []any{v}
	}
	if len(types) == 0 || slices.ContainsFunc(types, func(name any) bool {
		return !among(textOf(name), "string number integer boolean object array null")
	}) {
		return nil
	}
	return types
}
