package a2a

import (
	"slices"
	"strings"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/rest"
	"agentv/internal/value"
)

// content is the text and data parts of a message or an artifact. Files are left out.
type content struct {
	texts []string
	data  list
}

func contentOf(holder any) (c content) {
	for _, part := range slices.Concat(framework.At[list](holder, "parts"), framework.At[list](holder, "content")) {
		fields, _ := part.(object)
		text, isText := fields["text"].(string)
		switch {
		case framework.At[bool](fields, "metadata", "adk_thought"), framework.At[string](fields, "metadata", "adk_type") != "":
			// Google's ADK marks the model's reasoning and its function calls so.
		case isText:
			c.texts = append(c.texts, text)
		case fields["data"] != nil:
			c.data = append(c.data, fields["data"])
		}
	}
	return c
}

// addArtifact joins an artifact's parts with nothing between: they are often the chunks of one text, which break anywhere.
func (c *content) addArtifact(artifact content) {
	if text := strings.Join(artifact.texts, ""); text != "" {
		c.texts = append(c.texts, text)
	}
	c.data = append(c.data, artifact.data...)
}

// joined is the same however the text was cut into chunks.
func (c content) joined() string { return strings.Join(c.texts, "") + value.Text(c.data) }

func (c content) text() string {
	lines := slices.Clone(c.texts)
	for _, data := range c.data {
		lines = append(lines, value.Text(data))
	}
	return strings.Join(lines, "\n")
}

// present returns the content as Reply.Text and Reply.Values.
func (c content) present(sent list) (string, []string) {
	if len(c.data) == 0 {
		return rest.Present(c.text(), sent...)
	}
	_, values := rest.Present(c.data, sent...)
	return c.text(), append(values, c.texts...)
}
