package config

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := WriteBytes(path, 0o644, []byte(content)); err != nil {
		t.Fatal(err)
	}
}

func TestConfine(t *testing.T) {
	outer := t.TempDir()
	root := filepath.Join(outer, ".hidden-parent", "project")
	write(t, filepath.Join(outer, "secret"), "")
	write(t, filepath.Join(root, ".aes", "key"), "")
	write(t, filepath.Join(root, "data", "rows.csv"), "")
	for link, target := range map[string]string{"out": outer, "key": ".aes/key", "dangling": "../nowhere", "rows": "data/rows.csv"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	for path, allowed := range map[string]bool{
		"data/rows.csv": true, "rows": true, "data/../new/file": true, ".": true, filepath.Join(root, "data"): true,
		"../../secret": false, filepath.Join(outer, "secret"): false, "out/secret": false, "out/new": false,
		".env": false, ".aes/key": false, "key": false, "data/.hidden/x": false, "dangling": false, "a\x00b": false,
	} {
		if _, err := Confine(path, root, root); errors.Is(err, ErrOutside) == allowed {
			t.Errorf("%q: got %v, want allowed = %v", path, err, allowed)
		}
	}
}

func TestDotEnvYieldsToTheEnvironmentAndIsNeverQuoted(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, ".env"), "\uFEFF# saved on Windows\r\nA=file\r\nexport B='file'\r\n")
	p, err := Load([]string{"PROJECT_ROOT=" + root, "A=process"})
	if err != nil || p.Env["A"] != "process" || p.Env["B"] != "file" {
		t.Errorf("got %v, %v", p.Env, err)
	}
	write(t, filepath.Join(root, ".env"), "not a-line!\nTOKEN=very-secret\n")
	if _, err := Load([]string{"PROJECT_ROOT=" + root}); err == nil || strings.Contains(err.Error(), "very-secret") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedWriteLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.json")
	write(t, path, "old")
	err := WriteFile(path, 0o644, func(io.Writer) error { return io.ErrShortWrite })
	content, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if !errors.Is(err, io.ErrShortWrite) || string(content) != "old" || len(entries) != 1 {
		t.Errorf("got %v, %q and %d files", err, content, len(entries))
	}
}
