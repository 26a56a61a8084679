package scenario

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentv/internal/config"
	"agentv/internal/document"
	"agentv/internal/value"
)

// files remembers, for one walk, the files that its scenarios name, so that each is resolved and parsed once.
type files struct {
	projectRoot string
	checked     map[[2]string]outcome[string] // by folder and name
	worlds      map[string]outcome[*sharedWorld]
}

type outcome[T any] struct {
	value T
	err   error
}

func newFiles(projectRoot string) *files {
	return &files{projectRoot, map[[2]string]outcome[string]{}, map[string]outcome[*sharedWorld]{}}
}

// remember keeps a bounded number of outcomes, so that memory does not grow with the walk.
func remember[K comparable, T any](known map[K]outcome[T], key K, find func() (T, error)) (T, error) {
	const most = 64
	found, ok := known[key]
	if !ok {
		if len(known) >= most {
			clear(known)
		}
		found.value, found.err = find()
		known[key] = found
	}
	return found.value, found.err
}

// folder is where a scenario's paths start.
type folder struct {
	dir string
	*files
	used []string // what the scenario being read has named
}

// resolve returns the file that a key names, spelt as the scenario's own path is, or "" after a fault.
func (f *folder) resolve(o object, key string) string {
	// A scenario written on Windows must load everywhere.
	name := strings.ReplaceAll(o.name(key), `\`, "/")
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(f.dir, name)
	}
	f.used = append(f.used, path)
	_, err := remember(f.checked, [2]string{f.dir, name}, func() (string, error) {
		target, err := config.Confine(name, f.dir, f.projectRoot, f.dir)
		if err != nil {
			return "", err
		}
		info, err := os.Stat(target)
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s does not exist (the path starts at the scenario's folder)", name)
		} else if err == nil && !info.Mode().IsRegular() {
			return "", fmt.Errorf("%q is not a file", name)
		}
		return target, err
	})
	if err != nil {
		o.failf(value.Path{key}, "%s: %w", key, err)
		return ""
	}
	return path
}

func (f *folder) dataset(top object) string {
	name := top.label("dataset")
	if !document.IsJSONLines(name) && !slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(name))) {
		top.wrong("dataset", "the path of a .csv, .tsv or .jsonl file")
		return ""
	}
	return f.resolve(top, "dataset")
}

// sharedWorld is a file of tools by name, or one with tools beside initial_state, policies and agent_topology.
type sharedWorld struct {
	document     *document.Document
	bare         bool           // the file holds only the tools
	fields       map[string]any // as they would stand in a scenario
	tools        []Tool
	encodedTools jsontext.Value
	unknown      []UnknownKey
}

// sharedWorld returns nil after a fault.
func (f *folder) sharedWorld(top object) *sharedWorld {
	path := f.resolve(top, "tools")
	if path == "" {
		return nil
	}
	world, err := remember(f.worlds, path, func() (*sharedWorld, error) { return readSharedWorld(path) })
	if err != nil {
		top.failf(value.Path{"tools"}, "tools: %w", err)
		return nil
	}
	top.unknown = append(top.unknown, world.unknown...)
	return world
}

func readSharedWorld(path string) (*sharedWorld, error) {
	doc, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	w := &sharedWorld{document: doc}
	if w.fields, _ = doc.Value.(map[string]any); w.fields["tools"] == nil {
		w.bare, w.fields = true, map[string]any{"tools": doc.Value}
	}
	r := &reader{errorf: w.errorf}
	top := r.object(nil, w.fields, worldShape)
	r.refuseDoubts() // these keys have no place in a scenario, which so could not keep their doubt
	r.unknown = nil
	if w.tools = readTools(top); w.tools == nil {
		top.lacks("the file declares no tools")
	}
	for _, key := range sharedParts {
		top.mapping(key)
	}
	w.encodedTools, w.unknown = value.JSON(w.fields["tools"]), r.unknown
	return w, r.err()
}

func (w *sharedWorld) errorf(at value.Path, format string, args ...any) error {
	if w.bare && len(at) > 0 {
		at = at[1:]
	}
	return w.document.Errorf(at, format, args...)
}

var sharedParts = []string{"initial_state", "policies", "agent_topology"}

// inherit returns the scenario's fields with the shared world in them. Entries of its own replace those of the same name.
func (s *Scenario) inherit(shared *sharedWorld, top object) map[string]any {
	fields := maps.Clone(top.fields)
	fields["tools"] = shared.fields["tools"]
	s.shared, s.Tools, s.inherited = shared, shared.tools, map[string]bool{}
	for _, key := range sharedParts {
		merged, _ := shared.fields[key].(map[string]any)
		if merged == nil {
			continue
		}
		own := top.mapping(key)
		for name := range merged {
			_, replaced := own[name]
			s.inherited[value.Path{key, name}.String()] = !replaced
		}
		merged = maps.Clone(merged)
		maps.Copy(merged, own)
		fields[key] = merged
	}
	doc := *s.Document
	doc.Value = fields
	s.Document = &doc
	return fields
}
