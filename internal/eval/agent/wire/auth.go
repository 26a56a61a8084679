package wire

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"agentv/internal/config"
	"agentv/internal/eval/agent"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// auth is one source's credentials. Sources are never mixed, so that a scenario's
// token_url cannot be given the environment's client secret.
type auth struct {
	token                  string
	clientID, clientSecret string
	tokenURL               string
	scope, audience        string
	username, password     string
	fromScenario           bool
}

// fields are named as in an auth block. The variables are OPENAPI_ and the name in capitals.
func (a *auth) fields() map[string]*string {
	return map[string]*string{
		"token": &a.token, "client_id": &a.clientID, "client_secret": &a.clientSecret, "token_url": &a.tokenURL,
		"scope": &a.scope, "audience": &a.audience, "username": &a.username, "password": &a.password,
	}
}

func parseAuth(given any, secrets *record.Secrets) (auth, error) {
	var a auth
	block, ok := given.(map[string]any)
	if !ok {
		return a, fmt.Errorf("must be an object such as {token: …}, not %s", value.Kind(given))
	}
	fields := a.fields()
	for name, v := range block {
		if field := fields[strings.ToLower(name)]; field != nil && v != nil {
			*field = value.Text(v)
		}
	}
	if a == (auth{}) && len(block) > 0 {
		return a, fmt.Errorf("holds no credentials; its keys are %s", strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
	}
	err := a.prepare(secrets, func(name string) string { return name })
	return a, err
}

func authFromEnv(env config.Env, secrets *record.Secrets) (auth, error) {
	var a auth
	variable := func(name string) string { return "OPENAPI_" + strings.ToUpper(name) }
	for name, field := range a.fields() {
		*field = env[variable(name)]
	}
	err := a.prepare(secrets, variable)
	return a, err
}

// prepare registers the secrets and checks that the set is whole. spell gives a field's name for messages.
func (a *auth) prepare(secrets *record.Secrets, spell func(string) string) error {
	a.token = strings.TrimSpace(a.token)
	if scheme, token, _ := strings.Cut(a.token, " "); strings.EqualFold(scheme, "bearer") {
		a.token = strings.TrimSpace(token)
	}
	secrets.Add(a.token, a.clientSecret, a.password)
	if a.token != "" && len(a.token) < record.MinSecretLength {
		secrets.Add("Bearer " + a.token) // too short to be masked alone
	}
	if a.username != "" {
		secrets.Add(basic(a.username, a.password))
	}
	switch {
	case !httpguts.ValidHeaderFieldValue(a.token):
		return fmt.Errorf("%s holds a line break or another control character", spell("token"))
	case a.token != "":
	case a.clientID != "" || a.clientSecret != "" || a.tokenURL != "":
		if a.clientID == "" || a.clientSecret == "" || a.tokenURL == "" {
			return fmt.Errorf("OAuth2 needs all of %s, %s and %s", spell("client_id"), spell("client_secret"), spell("token_url"))
		}
		if _, err := httpclient.ParseURL(a.tokenURL); err != nil {
			return fmt.Errorf("%s: %w", spell("token_url"), err)
		}
	case a.username == "" && a.password != "":
		return fmt.Errorf("%s needs %s", spell("password"), spell("username"))
	}
	return nil
}

func basic(username, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
}

// takeAuth picks the most specific source: an Authorization header, the URL, the routing entry, the environment.
func (e *Endpoint) takeAuth(target agent.Target, env config.Env) (err error) {
	if given := target.Options["auth"]; given != nil {
		if e.auth, err = parseAuth(given, e.secrets); err != nil {
			return fmt.Errorf("the agent's auth: %w", err)
		}
		e.auth.fromScenario = !target.Trusted
	}
	if user := e.URL.User; user != nil {
		e.auth = auth{username: user.Username()}
		if e.auth.password, _ = user.Password(); e.auth.password == "" {
			e.secrets.Add(user.Username()) // alone, it is a key
		}
		e.secrets.Add(e.auth.password, basic(e.auth.username, e.auth.password))
	}
	switch {
	case e.header.Get("Authorization") != "":
		e.auth = auth{}
	case e.auth == (auth{}) && target.Trusted:
		e.auth, err = authFromEnv(env, e.secrets)
		e.authFromEnv = true
	}
	return err
}

func (e *Endpoint) takeHeaders(target agent.Target, shared agent.Shared) error {
	given, ok := target.Options["headers"].(map[string]any)
	if !ok && target.Options["headers"] != nil {
		return errors.New("the agent's headers must be an object of names and values")
	}
	for name, v := range given {
		e.header.Set(name, strings.TrimSpace(value.Text(v)))
	}
	if target.Trusted {
		maps.Copy(e.header, shared.Header)
	}
	for name, texts := range e.header {
		for _, text := range texts {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
				return fmt.Errorf("the header %q has a character that HTTP does not allow in its name or value", name)
			}
			if !plainHeader(name) {
				addHeader(e.secrets, text)
			}
		}
	}
	return nil
}

// authorization returns the header's value, and whether it is a token fetched for an earlier request.
// refused is a value that the agent has just turned down.
func (s *Session) authorization(ctx context.Context, refused string) (text string, cached bool, err error) {
	switch a := s.auth; {
	case a.token != "":
		return "Bearer " + a.token, false, nil
	case a.tokenURL != "":
		return s.endpoint.tokenSource(a).get(ctx, refused)
	case a.username != "" || a.password != "":
		return "Basic " + basic(a.username, a.password), false, nil
	}
	return "", false, nil
}
