package app

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"agentv/internal/config"
)

// ServiceKey returns the server's key and, if the environment gives none, the file in which a generated one is kept.
func (a *App) ServiceKey() (key, file string, err error) {
	for _, name := range []string{"SERVICE_API_KEY", "DASHBOARD_API_KEY"} {
		if key := strings.TrimSpace(a.Project.Env[name]); key != "" {
			return key, "", nil
		}
	}
	file = filepath.Join(a.Project.KeysDir(), "service_api_key")
	if key, err = keepKey(file); err != nil {
		return "", "", fmt.Errorf("keep a key for the server, since SERVICE_API_KEY is not set: %w", err)
	}
	return key, file, nil
}

func keepKey(file string) (string, error) {
	if err := config.MakePrivateDir(filepath.Dir(file)); err != nil {
		return "", err
	}
	lock := flock.New(file + ".lock") // two servers that start together must agree
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	kept, err := os.ReadFile(file)
	if key := strings.TrimSpace(string(kept)); key != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key := rand.Text()
	return key, config.WriteBytes(file, 0o600, []byte(key+"\n"))
}
