package seal

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"agentv/internal/config"
	"agentv/internal/document"
)

// KeyVariable may hold the private key as PEM, for machines that start empty.
const KeyVariable = "AES_PRIVATE_KEY_SYSTEM_ID"

// Identity names the project's key pair.
const Identity = "system_id"

// PrivateKeyPath is where the project keeps its signing key.
func PrivateKeyPath(p config.Project) string {
	return filepath.Join(p.KeysDir(), Identity, "private_key.pem")
}

// PublicKeyPath is where the project keeps the public half.
func PublicKeyPath(p config.Project) string {
	return filepath.Join(p.KeysDir(), Identity, "public_key.pem")
}

// Keyring is the public keys that a verifier trusts.
type Keyring []ed25519.PublicKey

// trust returns the trusted key with an id, or nil.
type trust func(id string) ed25519.PublicKey

func (k Keyring) find(id string) ed25519.PublicKey {
	if i := slices.IndexFunc(k, func(key ed25519.PublicKey) bool { return KeyID(key) == id }); i >= 0 {
		return k[i]
	}
	return nil
}

// KeyID is a short name for a key. It proves nothing.
func KeyID(key ed25519.PublicKey) string {
	digest := sha256.Sum256(key)
	return hex.EncodeToString(digest[:8])
}

// PublicPEM encodes a key as openssl reads it.
func PublicPEM(key ed25519.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // fails only for other types of key
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
}

// ReadKeyring reads every public key in the given PEM files.
func ReadKeyring(paths ...string) (Keyring, error) {
	var keys Keyring
	for _, path := range paths {
		text, err := document.ReadText(path)
		if err != nil {
			return nil, fmt.Errorf("read a public key: %w", err)
		}
		for block, rest := pem.Decode(text); ; {
			key, ok := parseKey[ed25519.PublicKey](block, x509.ParsePKIXPublicKey)
			if !ok {
				return nil, fmt.Errorf("%s is not an Ed25519 public key in PEM", path)
			}
			keys = append(keys, key)
			if block, rest = pem.Decode(rest); block == nil {
				break
			}
		}
	}
	return keys, nil
}

func parseKey[K any](block *pem.Block, parse func([]byte) (any, error)) (key K, ok bool) {
	if block != nil {
		parsed, _ := parse(block.Bytes)
		key, ok = parsed.(K)
	}
	return key, ok
}

// TrustedKeys returns the project's own keys and those in its trusted folder. It creates nothing.
func TrustedKeys(p config.Project) (Keyring, error) {
	var paths []string
	if _, err := os.Stat(PublicKeyPath(p)); err == nil {
		paths = append(paths, PublicKeyPath(p))
	}
	entries, err := os.ReadDir(p.TrustedDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".pem") {
			paths = append(paths, filepath.Join(p.TrustedDir(), entry.Name()))
		}
	}
	keys, err := ReadKeyring(paths...)
	if err != nil {
		return nil, err
	}
	own, err := privateKey(p)
	if own != nil {
		keys = append(keys, publicHalf(own))
	}
	return keys, err
}

func publicHalf(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(key[ed25519.SeedSize:])
}

// privateKey returns nil if the project has none yet.
func privateKey(p config.Project) (ed25519.PrivateKey, error) {
	// CI systems often hold a secret on one line, with \n for its line ends.
	source, text := KeyVariable, []byte(strings.ReplaceAll(p.Env[KeyVariable], `\n`, "\n"))
	if len(text) == 0 {
		var err error
		source = PrivateKeyPath(p)
		if text, err = document.ReadText(source); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	block, _ := pem.Decode(text)
	key, ok := parseKey[ed25519.PrivateKey](block, x509.ParsePKCS8PrivateKey)
	if !ok {
		return nil, fmt.Errorf("%s is not an Ed25519 private key in PEM (PKCS #8)", source)
	}
	return key, nil
}

// signingKey returns the project's private key, and makes the pair if there is none.
func signingKey(p config.Project) (ed25519.PrivateKey, error) {
	if p.Env[KeyVariable] != "" {
		return privateKey(p)
	}
	if err := config.MakePrivateDir(p.KeysDir()); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(p.KeysDir(), "keys.lock"))
	if _, err := os.Stat(PrivateKeyPath(p)); err != nil {
		if err := lock.Lock(); err != nil {
			return nil, err
		}
		defer lock.Close()
	}
	key, err := privateKey(p)
	if key == nil && err == nil {
		key, err = generateKey(p)
	}
	if err != nil {
		return nil, err
	}
	return key, publish(p, publicHalf(key))
}

func generateKey(p config.Project) (ed25519.PrivateKey, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, config.WriteBytes(PrivateKeyPath(p), 0o600, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// publish keeps the public key's file true. A key that it replaces moves to the trusted folder,
// so that the runs it sealed still verify.
func publish(p config.Project, key ed25519.PublicKey) error {
	earlier, _ := ReadKeyring(PublicKeyPath(p))
	if key.Equal(earlier.find(KeyID(key))) {
		return nil
	}
	for _, old := range earlier {
		if err := config.WriteBytes(filepath.Join(p.TrustedDir(), KeyID(old)+".pem"), 0o644, PublicPEM(old)); err != nil {
			return err
		}
	}
	return config.WriteBytes(PublicKeyPath(p), 0o644, PublicPEM(key))
}
