package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// Python returns the interpreter of the environment that .ci/run makes from examples/NAME/requirements.txt.
func Python(t testing.TB, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	python := filepath.Join(cache, "agentv-test", name, "bin", "python")
	if _, err := os.Stat(python); err != nil {
		Lacks(t, "Python with examples/"+name+"/requirements.txt")
	}
	return python
}
