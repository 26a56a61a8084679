package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentv/internal/config"
)

// Confine resolves a path from a request. It must stay in the project, away from hidden files, the keys and the store.
// If extensions are given, it must have one of them.
func (a *App) Confine(path string, extensions ...string) (string, error) {
	root := a.Project.Root
	full, err := config.Confine(path, root, root)
	if err != nil {
		return "", &InputError{err}
	}
	if _, err := config.Confine(full, root, a.Project.KeysDir(), a.Project.DataDir()); err == nil {
		return "", Inputf("%s %w", path, config.ErrOutside)
	}
	if len(extensions) > 0 && !slices.Contains(extensions, strings.ToLower(filepath.Ext(full))) {
		return "", Inputf("%s must end in one of %s", path, strings.Join(extensions, " "))
	}
	if info, err := os.Stat(full); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return "", Inputf("%s is neither a file nor a folder", path)
	}
	return filepath.Join(root, relativeTo(root, full)), nil // the root as it is spelt, which may be through a link
}

// WithoutRoot returns err with the paths in its text spelt from the project root, so that they say nothing about this machine.
func (a *App) WithoutRoot(err error) error {
	if err == nil {
		return nil
	}
	return reworded{err, a.dropRoot(err.Error())}
}

type reworded struct {
	error
	text string
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.error }

// dropRoot removes the project root from each path in text that starts with it.
func (a *App) dropRoot(text string) string {
	root := a.Project.Root + string(filepath.Separator)
	return strings.NewReplacer(" "+root, " ", `"`+root, `"`, "\n"+root, "\n").Replace(strings.TrimPrefix(text, root))
}

// requestedScenarios confines the scenarios that a request names by path or by catalog id.
func (a *App) requestedScenarios(name string) (string, error) {
	if strings.TrimSpace(name) == "" {
		return "", Inputf("name the scenarios in path")
	}
	path, err := a.Confine(name)
	if err != nil || exists(path) {
		return path, err
	}
	found, err := a.CatalogScenario(name)
	switch {
	case errors.Is(err, ErrNotFound):
		return "", fmt.Errorf("%s %w: it is no file, folder or catalog id", name, ErrNotFound)
	case err != nil:
		return "", err
	case exists(found.Source):
		return found.Source, nil
	case exists(name): // Evaluate would take it for a path from the working directory
		return "", Inputf("the id %q is also the name of a file; give the scenario's path", name)
	}
	return name, nil
}

// reserve creates an empty file for a request to fill, so that nothing is overwritten.
func reserve(path string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return conflictf("%s already exists, and a request never overwrites a file", filepath.Base(path))
	case err != nil:
		return &InputError{err}
	}
	return file.Close()
}
