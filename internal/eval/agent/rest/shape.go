package rest

import (
	"maps"
	"slices"
)

// shape is a schema seen through its references and combinations: enough to tell where a task fits.
type shape struct {
	spec       *spec
	types      []string
	properties map[string]any // their schemas
	required   map[string]bool
	items      any
	choices    []any // from enum or const
	preset     any   // the default
	format     string
	// alternatives are the branches of anyOf and oneOf, when more than one is not null.
	alternatives []any
}

func (d *spec) shape(schemas ...any) shape {
	s := shape{spec: d, properties: map[string]any{}, required: map[string]bool{}}
	seen := map[string]bool{}
	for _, given := range schemas {
		s.absorb(given, seen)
	}
	return s
}

func (s *shape) absorb(given any, seen map[string]bool) {
	from := object(given)
	if reference := textOf(from["$ref"]); reference != "" && !seen[reference] {
		seen[reference] = true
		s.absorb(s.spec.target(reference), seen)
	}
	for _, part := range list(from["allOf"]) {
		s.absorb(part, seen)
	}
	branches := slices.DeleteFunc(slices.Concat(list(from["anyOf"]), list(from["oneOf"])), func(branch any) bool {
		return object(branch)["type"] == "null"
	})
	if len(branches) == 1 {
		s.absorb(branches[0], seen)
	} else {
		s.alternatives = append(s.alternatives, branches...)
	}
	for _, name := range list(knownTypes(from["type"])) {
		if name != "null" {
			s.types = append(s.types, textOf(name))
		}
	}
	maps.Copy(s.properties, object(from["properties"]))
	for _, name := range list(from["required"]) {
		s.required[textOf(name)] = true
	}
	s.choices = append(s.choices, list(from["enum"])...)
	if from["const"] != nil {
		s.choices = []any{from["const"]}
	}
	for keyword, into := range map[string]*any{"items": &s.items, "default": &s.preset} {
		if from[keyword] != nil {
			*into = from[keyword]
		}
	}
	if format := textOf(from["format"]); format != "" {
		s.format = format
	}
}

func (s shape) property(name string) shape { return s.spec.shape(s.properties[name]) }

// as returns the shape, or its first alternative, that has this type.
func (s shape) as(kind string) (shape, bool) {
	if slices.Contains(s.types, kind) || (kind == "object" && len(s.properties) > 0) {
		return s, true
	}
	for _, branch := range s.alternatives {
		if alternative := s.spec.shape(branch); slices.Contains(alternative.types, kind) {
			return alternative, true
		}
	}
	return s, false
}

func (s shape) isUntyped() bool {
	return len(s.types) == 0 && len(s.alternatives) == 0 && len(s.properties) == 0 && s.items == nil
}

// takesText is false of strings that hold something particular, such as one of a list, a date or a file.
func (s shape) takesText() bool {
	text, ok := s.as("string")
	return (ok || s.isUntyped()) && len(text.choices) == 0 && !among(text.format, "binary byte date date-time email uri url uuid password")
}

// names returns the properties in order, the required ones first.
func (s shape) names() []string {
	names := slices.Sorted(maps.Keys(s.properties))
	optional := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.required[name] })
	return append(slices.DeleteFunc(names, func(name string) bool { return !s.required[name] }), optional...)
}
