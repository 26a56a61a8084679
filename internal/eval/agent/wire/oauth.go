package wire

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// tokenSource fetches OAuth2 tokens by client credentials. Its exchanges are never recorded.
type tokenSource struct {
	endpoint *Endpoint
	auth     auth

	turn          chan struct{} // a lock that a context can give up on; it guards the rest
	authorization string
	renewAt       time.Time // zero if the token has no stated life
}

func (e *Endpoint) tokenSource(a auth) *tokenSource {
	source, found := e.tokens.Load(a)
	if !found {
		source, _ = e.tokens.LoadOrStore(a, &tokenSource{endpoint: e, auth: a, turn: make(chan struct{}, 1)})
	}
	return source.(*tokenSource)
}

func (t *tokenSource) get(ctx context.Context, refused string) (authorization string, cached bool, err error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return "", false, record.Faultf(record.Error, record.InfraTimeout, "no OAuth2 token came before the deadline")
	}
	if t.authorization != "" && t.authorization != refused && (t.renewAt.IsZero() || time.Now().Before(t.renewAt)) {
		return t.authorization, true, nil
	}
	if err := t.fetch(ctx); err != nil {
		return "", false, record.Faultf(record.Error, record.AsFault(err).Code, "get an OAuth2 token: %v", err)
	}
	return t.authorization, false, nil
}

func (t *tokenSource) fetch(ctx context.Context) error {
	asked := time.Now()
	response, err := t.ask(ctx)
	if err != nil {
		return err
	}
	if response.Status >= http.StatusInternalServerError || response.Status == http.StatusTooManyRequests {
		return StatusFault(response)
	}
	body, _ := Decode(response)
	fields, _ := body.(map[string]any)
	token, _ := fields["access_token"].(string)
	if response.Status >= http.StatusMultipleChoices || token == "" {
		// Only the error's code is repeated: the rest may quote the request or hold another token.
		cause, _ := fields["error"].(string)
		if cause == "" {
			cause = "no access_token"
		}
		return record.Faultf(record.Error, record.SecurityUnauthorizedAccess, "%s answered HTTP %d (%s); check the client id, the secret and the token URL",
			Redact(response.URL), response.Status, record.Clip(cause, 80))
	}
	t.endpoint.secrets.Add(token)
	t.authorization, t.renewAt = "Bearer "+token, time.Time{}
	if seconds, err := strconv.ParseFloat(value.Text(fields["expires_in"]), 64); err == nil && seconds < 1e9 {
		life := time.Duration(seconds * float64(time.Second))
		t.renewAt = asked.Add(life - min(life/5, time.Minute))
	}
	return nil
}

// ask puts the client's secret in the form and, if the server refuses that, in a Basic header.
func (t *tokenSource) ask(ctx context.Context) (*httpclient.Response, error) {
	a := t.auth
	form := url.Values{"grant_type": {"client_credentials"}, "client_id": {a.clientID}, "client_secret": {a.clientSecret}}
	for name, text := range map[string]string{"scope": a.scope, "audience": a.audience} {
		if text != "" {
			form.Set(name, text)
		}
	}
	header := http.Header{"Accept": {"application/json"}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := t.post(ctx, header, form)
	if err != nil || (response.Status != http.StatusUnauthorized && response.Status != http.StatusBadRequest) {
		return response, err
	}
	form.Del("client_id")
	form.Del("client_secret")
	header.Set("Authorization", "Basic "+basic(url.QueryEscape(a.clientID), url.QueryEscape(a.clientSecret)))
	return t.post(ctx, header, form)
}

func (t *tokenSource) post(ctx context.Context, header http.Header, form url.Values) (*httpclient.Response, error) {
	tokenURL, err := httpclient.ParseURL(t.auth.tokenURL)
	if err != nil {
		return nil, err
	}
	request := httpclient.Request{
		Method: http.MethodPost, URL: tokenURL, Header: header, Body: []byte(form.Encode()),
		Retry: httpclient.Retry{Repeatable: true}, StayOnOrigin: true,
	}
	if t.auth.fromScenario {
		request.CredentialsFor = t.endpoint.URL // a scenario cannot point the client certificate elsewhere
	}
	response, err := t.endpoint.client.Do(ctx, request)
	if err != nil {
		return nil, Fault(ctx, tokenURL, err)
	}
	return response, nil
}
