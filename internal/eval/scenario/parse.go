package scenario

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentv/internal/document"
	"agentv/internal/value"
)

// Parse reads one scenario that has no file of its own, such as the body of a request.
// Its paths are relative to projectRoot. Without an id of its own it is named after doc.File.
func Parse(doc *document.Document, projectRoot string) (*Scenario, error) {
	return parse(doc, idOf(doc, stem(doc.File)), doc.File, &folder{dir: projectRoot, files: newFiles(projectRoot)})
}

// Restore reads what Scenario.JSON wrote. It touches no file, and so leaves Dataset empty.
func Restore(json []byte, id, source string) (*Scenario, error) {
	doc, err := document.ParseJSON(source, 0, json)
	if err != nil {
		return nil, err
	}
	if id == "" {
		id = idOf(doc, stem(source))
	}
	return parse(doc, id, source, nil)
}

// idOf works on an invalid scenario too.
func idOf(doc *document.Document, fallback string) string {
	fields, _ := doc.Value.(map[string]any)
	metadata, _ := fields["metadata"].(map[string]any)
	return cmp.Or(object{fields: metadata}.label("id"), object{fields: fields}.label("id"), fallback)
}

func stem(path string) string {
	name := filepath.Base(path)
	return strings.TrimSuffix(strings.TrimSuffix(name, filepath.Ext(name)), ".aes")
}

// parse resolves paths in home, or none if it is nil.
func parse(doc *document.Document, id, source string, home *folder) (*Scenario, error) {
	if _, isList := doc.Value.([]any); isList {
		return nil, doc.Errorf(nil, "the file holds a list, not a scenario; give each scenario a file, or a line of a .jsonl file")
	}
	s := &Scenario{ID: id, Source: source, Document: doc}
	r := &reader{errorf: s.Errorf}
	top := r.object(nil, doc.Value, scenarioShape)
	if !top.has("workflow") {
		top.lacks("there is no workflow, so this is not a scenario")
		return nil, r.err()
	}
	metadata := top.child("metadata", metadataShape)
	s.readLabels(top, metadata)
	s.MaxTurns = cmp.Or(top.count("max_turns"), metadata.count("max_turns"))
	s.SystemPrompt = cmp.Or(top.text("system_prompt"), metadata.text("system_prompt"))
	s.readWorkflow(top)
	s.Metrics = readCriteria(top.child("evaluation", evaluationShape), "metrics")
	s.readWorld(top, metadata, home)
	if top.has("dataset") && home != nil {
		s.Dataset = home.dataset(top)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	s.Unknown = r.unknown
	return s, nil
}

func (s *Scenario) readLabels(top, metadata object) {
	s.Metadata = metadata.fields
	s.Name = cmp.Or(metadata.label("name"), top.label("name"), top.label("title"), s.ID)
	s.Description = cmp.Or(top.label("description"), metadata.label("description"))
	s.Industry = cmp.Or(top.label("industry"), metadata.label("industry"))
	s.Tags = union(metadata.labels("tags"), top.labels("tags"))
	s.Capabilities = union(metadata.labels("capabilities"), top.labels("capabilities"))
}

// Label returns descriptive text, such as difficulty, from the metadata or else the top level.
func (s *Scenario) Label(key string) string {
	top, _ := s.Document.Value.(map[string]any)
	return cmp.Or(object{fields: s.Metadata}.label(key), object{fields: top}.label(key))
}

// union keeps the first of each text, in order.
func union(first, second []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(first, second), func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// Split returns each of the faults in an error from this package.
func Split(err error) []error {
	if faults, several := errors.AsType[Faults](err); several {
		return faults
	}
	return []error{err}
}

// isScenario tells a scenario, even one with a misspelt workflow, from the other files in its folder.
func isScenario(v any) bool {
	if items, isList := v.([]any); isList {
		return len(items) > 0 && isScenario(items[0])
	}
	fields, _ := v.(map[string]any)
	for key, item := range fields {
		if _, isScalar := scalarText(item); key == "workflow" && !isScalar {
			return true
		}
	}
	for key, item := range fields {
		if Nearest(key, []string{"workflow"}) != "" && (fields["aes_version"] != nil || strings.Contains(value.Text(item), "task_description")) {
			return true
		}
	}
	return false
}
