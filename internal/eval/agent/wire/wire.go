// Package wire is what every HTTP adapter shares: an endpoint with its credentials, the recording
// of exchanges, faults for errors and statuses, the reading of bodies, and the pace of polling.
//
// Make an Endpoint once per agent, open a Session per case, and send through the session.
package wire

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"

	"agentv/internal/eval/agent"
	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// Endpoint is an agent's address with the credentials for its origin. It is safe for concurrent use.
type Endpoint struct {
	URL *url.URL // without userinfo; read-only

	client      *httpclient.Client
	secrets     *record.Secrets
	trusted     bool
	header      http.Header // from the routing entry and --header
	query       url.Values  // the credentials among URL's parameters
	auth        auth
	authFromEnv bool
	tokens      sync.Map // auth → *tokenSource
}

// New checks the target's URL and credentials, and contacts nothing.
func New(target agent.Target, shared agent.Shared) (*Endpoint, error) {
	u, err := httpclient.ParseURL(target.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("the agent's address: %w", err)
	}
	e := &Endpoint{URL: u, client: shared.Client, secrets: shared.Secrets, trusted: target.Trusted, header: http.Header{}}
	if e.secrets == nil {
		e.secrets = &record.Secrets{}
	}
	if err := e.takeHeaders(target, shared); err != nil {
		return nil, err
	}
	if err := e.takeAuth(target, shared.Project.Env); err != nil {
		return nil, err
	}
	u.User, u.Fragment = nil, ""
	e.query = sensitiveQuery(u)
	addQuery(e.secrets, e.query)
	return e, nil
}

// UseKey sends a provider's key from the environment, such as ("Authorization", "Bearer "+key), in place
// of the OPENAPI_* variables. Credentials given for this very agent come first, and an untrusted
// target gets no key. Call it before Open.
func (e *Endpoint) UseKey(header, text string) {
	if e.authFromEnv {
		e.auth = auth{}
	}
	if e.trusted && text != "" && e.header.Get(header) == "" {
		e.header.Set(header, text)
		addHeader(e.secrets, text)
	}
}

// Join returns the endpoint's URL with more path segments, each escaped.
func (e *Endpoint) Join(segments ...string) *url.URL {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = PathSegment(segment)
	}
	joined := *e.URL
	joined.Path = cmp.Or(joined.Path, "/")
	return joined.JoinPath(escaped...)
}

// PathSegment escapes text, such as an id from the agent, so that it stays one segment of a path.
func PathSegment(text string) string {
	if text == "." || text == ".." {
		return strings.ReplaceAll(text, ".", "%2E")
	}
	return url.PathEscape(text)
}

// Session sends one case's requests, records them in its trace, and keeps its cookies.
// It is not safe for concurrent use.
type Session struct {
	endpoint *Endpoint
	recorder recorder
	auth     auth
	authErr  error
	jar      *cookiejar.Jar // nil until the agent sets a cookie
	sent     bool
}

// NeverSent reports whether the last request failed before the agent could see it.
func (s *Session) NeverSent() bool { return !s.sent }

// Open starts a case's session, with the scenario's metadata.auth if it has one. It does no I/O.
// With a nil case nothing is recorded, which suits a handshake.
func (e *Endpoint) Open(c *agent.Case) *Session {
	s := &Session{endpoint: e, auth: e.auth}
	s.recorder = recorder{session: s, secrets: e.secrets}
	if c == nil {
		return s
	}
	if c.Trace != nil {
		s.recorder.trace, s.recorder.secrets = c.Trace, c.Trace.Secrets
	}
	if given := c.Metadata["auth"]; given != nil {
		own, err := parseAuth(given, s.recorder.secrets)
		if err != nil {
			s.authErr = record.Faultf(record.Error, record.InfraSimulatorException, "metadata.auth: %v", err)
		} else if own != (auth{}) {
			own.fromScenario = true
			s.auth = own
		}
	}
	return s
}

// Request is one request to the agent. The zero value is a GET of the endpoint.
type Request struct {
	Method string      // if empty: POST with a Body, else GET
	URL    *url.URL    // the endpoint's if nil; only its origin gets the credentials
	Header http.Header // over Accept and Content-Type, which are both JSON by default
	Body   []byte
	Key    string // Turn.Key, sent as Idempotency-Key
	Retry  httpclient.Retry

	// Recorded, if set, is stored in place of Body, and Omitted names what it leaves out.
	Recorded []byte
	Omitted  []string
}

// Do sends the request and reads the reply whole. Any status is a response; see StatusFault.
// An error is a *record.Fault.
func (s *Session) Do(ctx context.Context, request Request) (*httpclient.Response, error) {
	return s.send(ctx, request, s.endpoint.client.Do)
}

// Stream is Do, except that a 2xx response has a Stream for a Body. The caller bounds and closes it,
// and hands what it read to RecordStream.
func (s *Session) Stream(ctx context.Context, request Request) (*httpclient.Response, error) {
	return s.send(ctx, request, s.endpoint.client.Stream)
}

// RecordStream records the response to Stream, with the bytes read from it and the error, if any, that ended it.
func (s *Session) RecordStream(response *httpclient.Response, read []byte, err error) {
	whole := *response
	whole.Body, whole.Stream = read, nil
	s.recorder.record(&whole, err)
}

type sender func(context.Context, httpclient.Request) (*httpclient.Response, error)

func (s *Session) send(ctx context.Context, request Request, send sender) (*httpclient.Response, error) {
	if s.sent = false; s.authErr != nil {
		return nil, s.authErr
	}
	outgoing := s.outgoing(request)
	s.recorder.standIn, s.recorder.omitted = request.Recorded, request.Omitted
	ownOrigin := httpclient.SameOrigin(outgoing.URL, s.endpoint.URL)
	for refused := ""; ; {
		authorization, cached, err := s.authorization(ctx, refused)
		if err != nil {
			return nil, err
		}
		outgoing.Credentials = s.credentials(outgoing.URL, authorization)
		response, err := send(ctx, outgoing)
		if s.sent = s.sent || err == nil || !httpclient.NeverSent(err); err != nil {
			return nil, Fault(ctx, outgoing.URL, err)
		}
		// A token may be revoked before its time. A request refused with 401 was not taken.
		if response.Status != http.StatusUnauthorized || !cached || !ownOrigin || refused != "" || response.Redirected {
			return response, nil
		}
		refused = authorization
	}
}

func (s *Session) outgoing(request Request) httpclient.Request {
	header := http.Header{"Accept": {"application/json, */*;q=0.5"}, "Content-Type": {"application/json"}}
	maps.Copy(header, request.Header)
	method := http.MethodGet
	if request.Body != nil {
		method = http.MethodPost
	}
	return httpclient.Request{
		Method: cmp.Or(request.Method, method), URL: s.endpoint.withQuery(cmp.Or(request.URL, s.endpoint.URL)),
		Header: header, Body: request.Body, CredentialsFor: s.endpoint.URL, IdempotencyKey: request.Key,
		Retry: request.Retry, Observer: &s.recorder,
	}
}

// withQuery carries a key given in the endpoint's query over to other URLs of its origin.
func (e *Endpoint) withQuery(u *url.URL) *url.URL {
	if len(e.query) == 0 || !httpclient.SameOrigin(u, e.URL) {
		return u
	}
	missing, present := maps.Clone(e.query), u.Query()
	maps.DeleteFunc(missing, func(name string, _ []string) bool { return present.Has(name) })
	extended := *u
	extended.RawQuery = strings.Trim(u.RawQuery+"&"+missing.Encode(), "&")
	return &extended
}

func (s *Session) credentials(u *url.URL, authorization string) http.Header {
	if authorization == "" && s.jar == nil {
		return s.endpoint.header
	}
	header := s.endpoint.header.Clone()
	if authorization != "" {
		header.Set("Authorization", authorization)
	}
	if s.jar != nil {
		carrier := http.Request{Header: header}
		for _, cookie := range s.jar.Cookies(u) {
			carrier.AddCookie(cookie)
		}
	}
	return header
}

func (s *Session) keepCookies(response *httpclient.Response) {
	for _, line := range response.Header["Set-Cookie"] {
		cookie, err := http.ParseSetCookie(line)
		if err != nil {
			continue
		}
		addCookie(s.recorder.secrets, cookie.Value)
		if httpclient.SameOrigin(response.URL, s.endpoint.URL) {
			if s.jar == nil {
				s.jar, _ = cookiejar.New(nil) // it never fails
			}
			s.jar.SetCookies(response.URL, []*http.Cookie{cookie})
		}
	}
}
