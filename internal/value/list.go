package value

// List reads a single value as a list of one, and nil as an empty one.
func List(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}

// FromTexts makes a list of texts.
func FromTexts(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}
