package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrOutside reports a path that a scenario or a request may not name.
var ErrOutside = errors.New("leads outside the permitted folders, or to a hidden file")

// Confine resolves a path that came from a scenario or a request, relative to base.
// With links followed, it must lie under one of the roots and pass no dotfile there.
// The file need not exist.
func Confine(path, base string, roots ...string) (string, error) {
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(base, path)
	}
	resolved, err := resolve(full)
	if err != nil {
		return "", fmt.Errorf("%s %w", path, ErrOutside)
	}
	for _, root := range roots {
		root, err := resolve(root)
		if err != nil {
			continue
		}
		inside, err := filepath.Rel(root, resolved)
		if err == nil && (inside == "." || !strings.Contains("/"+filepath.ToSlash(inside), "/.")) {
			return resolved, nil
		}
	}
	return "", fmt.Errorf("%s %w", path, ErrOutside)
}

// resolve follows the links in as much of path as exists. A dangling link is an error.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return resolved, err
	}
	if _, statErr := os.Lstat(path); statErr == nil {
		return "", err
	}
	parent, err := resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
