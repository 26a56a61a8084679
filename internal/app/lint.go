package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentv/internal/document"
	"agentv/internal/eval/catalog"
	"agentv/internal/eval/lint"
	"agentv/internal/eval/scenario"
)

// LintRequest names what to lint. A route must confine the paths, and give no plugins.
type LintRequest struct {
	Paths   []string // files, folders or catalog ids; none for the whole catalog
	Plugins []string // command lines, beside the project's plugins
	lint.Options
}

// Lint checks scenarios, after mending them if the request says so.
func (a *App) Lint(ctx context.Context, request LintRequest) (lint.Report, error) {
	var paths []string
	for _, path := range request.Paths {
		if !exists(path) {
			s, err := a.scenarioForPath(path)
			if err != nil {
				return lint.Report{}, err
			}
			path = s.Document.File
		}
		paths = append(paths, filepath.Clean(path))
	}
	where := strings.Join(paths, ", ")
	if len(paths) == 0 {
		where = "scenarios/ or industries/; name a file or a folder, or try: agentv init"
		for _, name := range catalog.Folders() {
			if info, err := os.Stat(a.fromHere(name)); err == nil && info.IsDir() {
				paths = append(paths, a.fromHere(name))
			}
		}
	}
	report, err := lint.New(a.Project, request.Plugins...).Lint(ctx, paths, request.Options)
	if err == nil && report.Scenarios == 0 {
		err = Inputf("there is no scenario in %s", where)
	}
	return report, err
}

// fromHere spells a path in the project briefly when the project is the working directory.
func (a *App) fromHere(name string) string {
	if here, _ := os.Getwd(); here == a.Project.Root {
		return name
	}
	return filepath.Join(a.Project.Root, name)
}

// WriteStarter writes a commented scenario to a YAML file, or into a folder, and returns the file.
// The default is the project's scenarios folder. It never overwrites.
func (a *App) WriteStarter(path string) (string, error) {
	if path == "" {
		path = a.fromHere("scenarios")
	}
	if info, err := os.Stat(path); filepath.Ext(path) == "" || (err == nil && info.IsDir()) {
		path = filepath.Join(path, "starter.yaml")
	}
	if !document.IsYAML(path) {
		return "", Inputf("the starter is YAML, for its comments; give a name that ends in .yaml, not %s", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return "", Inputf("%s already exists and was left as it is; give another name, as in: agentv init scenarios/NAME.yaml", path)
	} else if err != nil {
		return "", err
	}
	_, err = file.WriteString(scenario.Starter)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return path, nil
}
