// Package config knows the project's folders and its environment.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"agentv/internal/document"
)

// Env is the process's environment over the project's .env file.
type Env map[string]string

// First returns the first of these variables that is not empty.
func (e Env) First(names ...string) string {
	for _, name := range names {
		if e[name] != "" {
			return e[name]
		}
	}
	return ""
}

// Project is the folder under which everything is read and generated.
type Project struct {
	Root string // absolute: PROJECT_ROOT, else the working directory
	Env  Env
}

// Load finds the project from an environment given as NAME=value strings.
func Load(environ []string) (Project, error) {
	env := Env{}
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		env[name] = text
	}
	root, err := filepath.Abs(env["PROJECT_ROOT"])
	if err != nil {
		return Project{}, fmt.Errorf("find the project root: %w", err)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return Project{}, fmt.Errorf("PROJECT_ROOT is %s, which is not a folder", root)
	}
	fromFile, err := readDotEnv(filepath.Join(root, ".env"))
	if err != nil {
		return Project{}, err
	}
	for name, text := range fromFile {
		if _, set := env[name]; !set {
			env[name] = text
		}
	}
	return Project{Root: root, Env: env}, nil
}

func readDotEnv(path string) (map[string]string, error) {
	// A folder of this name is usually a Python environment.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || (err == nil && info.IsDir()) {
		return nil, nil
	}
	text, err := document.ReadText(path)
	if err != nil {
		return nil, err
	}
	variables, err := godotenv.UnmarshalBytes(text)
	if err != nil {
		// The library's message quotes the rest of the file, secrets included.
		return nil, fmt.Errorf("%s: every line must be NAME=value, a # comment or empty, with its quotes closed", path)
	}
	return variables, nil
}

// ConfigDir holds the routing registry and plugins.yaml.
func (p Project) ConfigDir() string { return filepath.Join(p.Root, ".aes", "config") }

// TrustedDir holds the public keys of other signers.
func (p Project) TrustedDir() string { return filepath.Join(p.Root, ".aes", "trusted") }

// DataDir holds the embedded store.
func (p Project) DataDir() string { return p.generated("data") }

// KeysDir holds the signing key and other generated secrets.
func (p Project) KeysDir() string { return p.generated("keys") }

func (p Project) generated(name string) string {
	if dir := p.Env["OUTPUT_DIR"]; dir != "" {
		return filepath.Join(dir, name)
	}
	return filepath.Join(p.Root, ".aes", name)
}

// MakePrivateDir creates a folder that only its owner reads and that git ignores.
func MakePrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o600)
}
