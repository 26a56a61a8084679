package wire

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"agentv/internal/config"
	"agentv/internal/eval/agent"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/testkit"
	"agentv/internal/value"
)

type M = testkit.M

func connect(t *testing.T, target agent.Target, env config.Env, header http.Header) (*Endpoint, error) {
	client, err := httpclient.New(httpclient.Options{NoProxy: true})
	testkit.Check(t, err)
	t.Cleanup(client.Close)
	return New(target, agent.Shared{Project: config.Project{Env: env}, Client: client, Header: header, Secrets: &record.Secrets{}})
}

func open(e *Endpoint, metadata M) (*Session, *record.Trace) {
	trace := record.NewTrace(e.secrets)
	return e.Open(&agent.Case{Metadata: metadata, Trace: trace}), trace
}

func post(t *testing.T, s *Session, to string) *httpclient.Response {
	t.Helper()
	u, err := s.endpoint.URL.Parse(to)
	testkit.Check(t, err)
	response, err := s.Do(t.Context(), Request{URL: u, Body: []byte("{}")})
	testkit.Check(t, err)
	return response
}

func TestWhichCredentialsAreSent(t *testing.T) {
	t.Parallel()
	token := config.Env{"OPENAPI_TOKEN": " Bearer env\n"}
	for name, c := range map[string]struct {
		env               config.Env
		header            http.Header
		user              string
		options, metadata M
		untrusted         bool
		want              string
	}{
		"a token":                      {env: token, want: "Bearer env"},
		"Basic":                        {env: config.Env{"OPENAPI_USERNAME": "u", "OPENAPI_PASSWORD": "p"}, want: "Basic dTpw"},
		"the entry over the env":       {env: token, options: M{"auth": M{"token": "entry"}}, want: "Bearer entry"},
		"the URL over the entry":       {user: "u:p@", options: M{"auth": M{"token": "entry"}}, want: "Basic dTpw"},
		"a header over the URL":        {user: "u:p@", header: http.Header{"Authorization": {"Key k"}}, want: "Key k"},
		"the scenario over all":        {header: http.Header{"Authorization": {"Key k"}}, metadata: M{"auth": M{"token": "own"}}, want: "Bearer own"},
		"none for an untrusted one":    {env: token, header: http.Header{"Authorization": {"Key k"}}, untrusted: true},
		"its own for an untrusted one": {env: token, metadata: M{"auth": M{"username": "u", "password": "p"}}, untrusted: true, want: "Basic dTpw"},
	} {
		mock := testkit.NewMock(t)
		address := strings.Replace(mock.URL, "//", "//"+c.user, 1)
		e, err := connect(t, agent.Target{Endpoint: address, Trusted: !c.untrusted, Options: c.options}, c.env, c.header)
		testkit.Check(t, err)
		s, _ := open(e, c.metadata)
		post(t, s, "/")
		testkit.Equal(t, name, mock.Seen("")[0].Header.Get("Authorization"), c.want)
	}
}

func TestHalfASetOfCredentialsIsAnError(t *testing.T) {
	t.Parallel()
	mock := testkit.NewMock(t)
	target := agent.Target{Endpoint: mock.URL, Trusted: true}
	_, err := connect(t, target, config.Env{"OPENAPI_CLIENT_ID": "id"}, nil)
	testkit.Contains(t, fmt.Sprint(err), "OPENAPI_TOKEN_URL")

	e, err := connect(t, target, config.Env{"OPENAPI_CLIENT_ID": "id", "OPENAPI_CLIENT_SECRET": "secret", "OPENAPI_TOKEN_URL": mock.URL}, nil)
	testkit.Check(t, err)
	s, _ := open(e, M{"auth": M{"token_url": mock.URL + "/theirs"}})
	_, err = s.Do(t.Context(), Request{})
	testkit.Contains(t, fmt.Sprint(err), "metadata.auth", "client_secret")
	testkit.Equal(t, "requests", len(mock.Seen("")), 0)
}

func TestCredentialsStayOnTheOriginAndOutOfTheRecord(t *testing.T) {
	t.Parallel()
	mock, other := testkit.NewMock(t), testkit.NewMock(t)
	mock.On("POST /a", testkit.Reply{Header: map[string]string{"Set-Cookie": "sid=cookie-value-1; Path=/"}, Body: M{"echo": "cookie-value-1 header-value-1"}})
	mock.On("POST /away", testkit.Reply{Status: 307, Header: map[string]string{"Location": other.URL + "/b?sig=pw4"}})
	e, err := connect(t, agent.Target{Endpoint: mock.URL + "/a?v=2&code=pw1", Trusted: true}, config.Env{"OPENAPI_TOKEN": "pw2"},
		http.Header{"X-Tenant": {"pw3"}, "X-Other": {"header-value-1"}})
	testkit.Check(t, err)
	s, trace := open(e, nil)
	for _, to := range []string{"", "/away", other.URL + "/b"} {
		post(t, s, to)
	}
	second := mock.Seen("POST /away")[0]
	testkit.Equal(t, "on the origin", []string{second.URL.RawQuery, second.Header.Get("X-Tenant"), second.Header.Get("Cookie")},
		[]string{"code=pw1", "pw3", "sid=cookie-value-1"})
	testkit.Equal(t, "requests elsewhere", len(other.Seen("")), 2)
	elsewhere := fmt.Sprint(other.Seen("")[0].Header, other.Seen("")[1].Header, other.Seen("")[1].URL)
	stored := trace.Secrets.Mask(string(value.JSON(trace.Events())))
	for _, secret := range []string{"pw1", "pw2", "pw3", "pw4", "cookie-value-1", "header-value-1"} {
		if strings.Contains(elsewhere+stored, secret) {
			t.Errorf("%s is in %s\n%s", secret, elsewhere, stored)
		}
	}

	nextCase, _ := open(e, nil)
	post(t, nextCase, "/next")
	testkit.Equal(t, "the next case's cookie", mock.Seen("POST /next")[0].Header.Get("Cookie"), "")
}

func oauthEndpoint(t *testing.T, mock *testkit.Mock) *Endpoint {
	env := config.Env{"OPENAPI_CLIENT_ID": "id", "OPENAPI_CLIENT_SECRET": "client-secret", "OPENAPI_TOKEN_URL": mock.URL + "/token"}
	e, err := connect(t, agent.Target{Endpoint: mock.URL, Trusted: true}, env, nil)
	testkit.Check(t, err)
	return e
}

func TestTokensAreKeptUntilTheyExpireOrAreRefused(t *testing.T) {
	t.Parallel()
	mock := testkit.NewMock(t)
	mock.On("POST /token", M{"access_token": "token-no-1", "expires_in": "0"}, M{"access_token": "token-no-2", "expires_in": 3600}, M{"access_token": "token-no-3"})
	mock.On("POST /a", "", "", "", testkit.Reply{Status: 401})
	e := oauthEndpoint(t, mock)
	var used []string
	for range 4 {
		s, _ := open(e, nil)
		post(t, s, "/a")
	}
	for _, request := range mock.Seen("POST /a") {
		used = append(used, strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer token-no-"))
	}
	testkit.Equal(t, "tokens", used, []string{"1", "2", "2", "2", "3"})
	testkit.Equal(t, "form", mock.Seen("POST /token")[0].Text, "client_id=id&client_secret=client-secret&grant_type=client_credentials")
	testkit.Equal(t, "masked", e.secrets.Mask("token-no-1 client-secret"), "[masked] [masked]")
}

func TestTheTokenEndpoint(t *testing.T) {
	t.Parallel()
	mock, other := testkit.NewMock(t), testkit.NewMock(t)
	refusal := testkit.Reply{Status: 401, Body: M{"error": "invalid_client"}}
	mock.On("POST /token", testkit.Reply{Status: 307, Header: map[string]string{"Location": other.URL}}, refusal, refusal, refusal, M{"access_token": "t"})
	s, _ := open(oauthEndpoint(t, mock), nil)
	for _, want := range []string{"would take a secret", "invalid_client"} {
		_, err := s.Do(t.Context(), Request{})
		testkit.Contains(t, fmt.Sprint(err), want)
	}
	post(t, s, "/a")
	user, password, _ := mock.Seen("POST /token")[4].BasicAuth()
	testkit.Equal(t, "Basic, after the form was refused", user+":"+password, "id:client-secret")
	testkit.Equal(t, "requests elsewhere", len(other.Seen("")), 0)
}

func TestStatusesHaveTheirCodes(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]record.Code{
		403: record.SecurityUnauthorizedAccess, 422: record.ParityProtocolViolation, 429: record.InfraResourceExhausted,
		500: record.InfraConnectionFailed, 504: record.InfraTimeout,
	} {
		fault := StatusFault(&httpclient.Response{Status: status, URL: &url.URL{Path: "/a"}, Body: []byte("too\n  bad")})
		testkit.Equal(t, fmt.Sprint(status), fault.Code, want)
		testkit.Contains(t, fault.Reason, fmt.Sprint("HTTP ", status), "too bad")
	}
}

func TestThePaceKeepsItsPromise(t *testing.T) {
	t.Parallel()
	polls := 0
	for elapsed := time.Duration(0); elapsed < time.Hour; polls++ {
		pause := pauseAfter(elapsed)
		if allowed := max(50*time.Millisecond, elapsed*15/100); pause > allowed || pause < allowed*4/5 {
			t.Fatalf("after %s the pause is %s", elapsed, pause)
		}
		elapsed += pause
	}
	if polls > 100 {
		t.Errorf("an hour's job takes %d polls", polls)
	}
}

func FuzzBodiesLeaveTheRecordReadable(f *testing.F) {
	f.Add([]byte(strings.Repeat("[", 199)+strings.Repeat("]", 199)), "application/json")
	f.Add([]byte("\xff\xfe{\x00}\x00"), "text/plain; charset=utf-16")
	f.Add([]byte(`{"a": 1, "a": "\ud800"}`), ";")
	f.Add([]byte(`[1e999]`), "")
	f.Fuzz(func(t *testing.T, body []byte, contentType string) {
		response := &httpclient.Response{Body: body, Header: http.Header{"Content-Type": {contentType}}, URL: &url.URL{}}
		if _, err := Decode(response); err != nil && record.AsFault(err).Code != record.ParityProtocolViolation {
			t.Errorf("not a fault of the protocol: %v", err)
		}
		var event record.Event
		setBody(&event, Text(response))
		if _, err := value.Parse(value.JSON(M{"events": []record.Event{event}})); err != nil {
			t.Error(err)
		}
	})
}
