package wire

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"agentv/internal/record"
)

// Sensitive tells by a header's or a parameter's name whether its value may be a credential.
func Sensitive(name string) bool {
	name = strings.ToLower(name)
	if name == "idempotency-key" || name == "www-authenticate" || name == "author" || strings.Contains(name, "tokens") {
		return false
	}
	return name == "code" || name == "sig" || name == "pwd" || name == "pass" || strings.HasSuffix(name, "key") ||
		slices.ContainsFunc([]string{"auth", "cookie", "token", "secret", "passw", "signature", "credential", "jwt"},
			func(part string) bool { return strings.Contains(name, part) })
}

// plainHeader lists the headers that a user may set without their values being taken for secrets.
func plainHeader(name string) bool {
	switch name {
	case "Accept", "Accept-Language", "Cache-Control", "Content-Type", "Host", "Origin", "Prefer", "User-Agent":
		return true
	}
	return strings.HasSuffix(name, "-Version")
}

// addHeader registers a header's value, and the parts that an agent might echo alone.
func addHeader(secrets *record.Secrets, text string) {
	secrets.Add(text)
	if scheme, rest, found := strings.Cut(text, " "); found {
		secrets.Add(rest)
		if pair, err := base64.StdEncoding.DecodeString(rest); err == nil && strings.EqualFold(scheme, "basic") {
			_, password, _ := strings.Cut(string(pair), ":")
			secrets.Add(password)
		}
	}
	for cookie := range strings.SplitSeq(text, ";") {
		_, content, _ := strings.Cut(cookie, "=")
		addCookie(secrets, content)
	}
}

// addCookie registers a cookie's value as it is sent, and as the agent's framework hands it over.
func addCookie(secrets *record.Secrets, text string) {
	decoded, _ := url.PathUnescape(strings.Trim(text, `"`))
	secrets.Add(text, decoded)
}

func sensitiveQuery(u *url.URL) url.Values {
	if u.RawQuery == "" {
		return nil
	}
	query := u.Query()
	for name := range query {
		if !Sensitive(name) {
			delete(query, name)
		}
	}
	return query
}

func addQuery(secrets *record.Secrets, query url.Values) {
	for _, texts := range query {
		secrets.Add(texts...)
	}
}

// Redact writes a URL without its userinfo and without the values of parameters that may be credentials.
func Redact(u *url.URL) string {
	if u.User == nil && u.RawQuery == "" {
		return u.String()
	}
	shown := *u
	shown.User = nil
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		if name, _, found := strings.Cut(pair, "="); found && Sensitive(name) {
			pairs[i] = name + "=" + record.Masked
		}
	}
	shown.RawQuery = strings.Join(pairs, "&")
	return shown.String()
}
