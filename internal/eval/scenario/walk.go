package scenario

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agentv/internal/config"
	"agentv/internal/document"
)

// Entry is what a file, or a line of one, turned out to be. Exactly one of Scenario, Err and Skipped is set.
type Entry struct {
	Source, ID string
	Scenario   *Scenario
	Err        error
	// Skipped marks a file in a folder that parses but is not a scenario.
	Skipped bool
	// Uses lists the other files that the scenario names, whether or not they exist.
	Uses []string
}

// Walk streams the scenarios of a file, or of a folder's files in the order of Files.
func Walk(path, projectRoot string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		loader := NewLoader(projectRoot)
		for file := range Files(path, projectRoot) {
			for entry := range loader.Load(file) {
				if !yield(entry) {
					return
				}
			}
		}
	}
}

// File is a file that may hold scenarios, or with Err, something that could not be looked at.
type File struct {
	Path string
	// Named is set for a file that was asked for by name, and so must hold scenarios.
	Named bool
	Err   error
}

// Files lists path if it is a file, else the JSON, YAML and JSON Lines files under it, depth first and by name.
// It leaves out hidden files and folders and node_modules, and follows links that stay in path or the project.
func Files(path, projectRoot string) iter.Seq[File] {
	return func(yield func(File) bool) {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			yield(File{Path: path, Named: true, Err: err})
			return
		}
		target, err := config.Confine(".", path, path)
		if err != nil {
			yield(File{Path: path, Err: err})
			return
		}
		lister := lister{roots: []string{path, projectRoot}, visited: map[string]bool{}, yield: yield}
		lister.folder(path, target)
	}
}

type lister struct {
	roots   []string
	visited map[string]bool // by the path without links, which may form a loop
	yield   func(File) bool
}

func (l *lister) folder(path, target string) bool {
	if l.visited[target] {
		return true
	}
	l.visited[target] = true
	children, err := os.ReadDir(path)
	if err != nil {
		return l.yield(File{Path: path, Err: err})
	}
	for _, child := range children {
		name := child.Name()
		if !strings.HasPrefix(name, ".") && name != "node_modules" && !l.child(filepath.Join(path, name), filepath.Join(target, name), child.Type()) {
			return false
		}
	}
	return true
}

func (l *lister) child(path, target string, mode fs.FileMode) bool {
	readable := strings.EqualFold(filepath.Ext(path), ".json") || document.IsYAML(path) || document.IsJSONLines(path)
	if mode&fs.ModeSymlink != 0 {
		info, err := os.Stat(path)
		if !readable && (err != nil || !info.IsDir()) {
			return true
		}
		if err == nil {
			target, err = config.Confine(path, "", l.roots...)
		}
		if err != nil {
			return l.yield(File{Path: path, Err: err})
		}
		mode = info.Mode()
	}
	if mode.IsDir() {
		return l.folder(path, target)
	}
	return !readable || !mode.IsRegular() || l.yield(File{Path: path})
}

// Loader reads files one after another, and parses a file that several of them name once.
// It is not safe for concurrent use.
type Loader struct{ files *files }

// NewLoader returns a Loader whose scenarios may name files in projectRoot, or in their own folder.
func NewLoader(projectRoot string) Loader { return Loader{newFiles(projectRoot)} }

// Load streams the entries of one file. There is at least one.
func (l Loader) Load(file File) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		whole := Entry{Source: file.Path, ID: stem(file.Path), Err: file.Err}
		home := &folder{dir: filepath.Dir(file.Path), files: l.files}
		switch {
		case file.Err != nil:
			yield(whole)
		case !document.IsJSONLines(file.Path):
			doc, err := document.Read(file.Path)
			if whole.Skipped = err == nil && !file.Named && !isScenario(doc.Value); !whole.Skipped {
				whole.read(doc, err, home)
			}
			yield(whole)
		default:
			if !file.Named {
				whole.Skipped, whole.Err = holdsOnlyData(file.Path)
			}
			if whole.Skipped || whole.Err != nil {
				yield(whole)
			} else {
				loadLines(whole, home, yield)
			}
		}
	}
}

func (e *Entry) read(doc *document.Document, err error, home *folder) {
	if e.Err = err; err == nil {
		e.ID = idOf(doc, e.ID)
		e.Scenario, e.Err = parse(doc, e.ID, e.Source, home)
		e.Uses, home.used = home.used, nil
	}
}

// holdsOnlyData reads as far as the first scenario. A file that has none must parse to be passed over.
func holdsOnlyData(path string) (bool, error) {
	var first error
	for doc, err := range document.JSONLines(path) {
		if err == nil && isScenario(doc.Value) {
			return false, nil
		}
		if first == nil {
			first = err
		}
	}
	return first == nil, first
}

func loadLines(whole Entry, home *folder, yield func(Entry) bool) {
	empty := true
	for doc, err := range document.JSONLines(whole.Source) {
		empty = false
		entry, line := whole, 0
		if err == nil {
			line = doc.FirstLine()
		} else if placed, ok := errors.AsType[*document.Error](err); ok {
			line = placed.Line
		}
		if line > 0 {
			entry.Source, entry.ID = whole.Source+":"+strconv.Itoa(line), whole.ID+"-"+strconv.Itoa(line)
		}
		if entry.read(doc, err, home); !yield(entry) {
			return
		}
	}
	if empty {
		whole.Err = &document.Error{File: whole.Source, Err: errors.New("the file holds no scenario")}
		yield(whole)
	}
}
