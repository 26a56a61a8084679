package httpserver

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// KeyHeader carries the key.
const KeyHeader = "X-API-Key"

const keyScheme = "key"

// SameKey compares in constant time. An empty key matches nothing.
func SameKey(key, given string) bool {
	a, b := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(given))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && key != ""
}

// HasKey reports whether the request carries key in KeyHeader or as a bearer token.
func HasKey(r *http.Request, key string) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return SameKey(key, r.Header.Get(KeyHeader)) || (strings.EqualFold(scheme, "Bearer") && SameKey(key, strings.TrimSpace(token)))
}

func (s *Server) admits(w http.ResponseWriter, r *http.Request) bool {
	if s.options.Authorized == nil || s.options.Authorized(r) {
		return true
	}
	s.WriteError(w, Errorf(http.StatusUnauthorized, "the key is missing or wrong; send it as %s", KeyHeader))
	return false
}
