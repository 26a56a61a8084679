package httpclient_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/testkit"
)

func newClient(t *testing.T, files httpclient.TLS) *httpclient.Client {
	t.Helper()
	client, err := httpclient.New(httpclient.Options{TLS: files, NoProxy: true})
	testkit.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

func send(t *testing.T, client *httpclient.Client, method, address string) error {
	t.Helper()
	u, err := url.Parse(address)
	testkit.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	request := httpclient.Request{Method: method, URL: u, Credentials: http.Header{"Authorization": {"secret"}}, Retry: httpclient.Retry{FirstWait: time.Millisecond}}
	if method == http.MethodPost {
		request.Body, request.IdempotencyKey = []byte("task"), "key"
	}
	_, err = client.Do(ctx, request)
	return err
}

func reply(status int, name, text string) testkit.Reply {
	return testkit.Reply{Status: status, Header: map[string]string{name: text}}
}

func TestWhatIsSentAgain(t *testing.T) {
	t.Parallel()
	soon := func(status int) testkit.Reply { return reply(status, "Retry-After", "0") }
	for name, c := range map[string]struct {
		method  string
		replies []any
		sent    int
	}{
		"a POST after a bare 503":  {"POST", []any{testkit.Reply{Status: 503}}, 3},
		"a POST after a bare 409":  {"POST", []any{testkit.Reply{Status: 409}}, 1},
		"a POST after 502":         {"POST", []any{soon(502)}, 1},
		"a POST that is told to":   {"POST", []any{soon(409), soon(429), soon(503), soon(429), "ok"}, 5},
		"a dropped POST":           {"POST", []any{testkit.Drop()}, 1},
		"a GET after any of those": {"GET", []any{testkit.Reply{Status: 502}, testkit.Reply{Status: 500}, "ok"}, 3},
		"a GET that is not found":  {"GET", []any{testkit.Reply{Status: 404}}, 1},
		"a POST that was taken":    {"POST", []any{reply(303, "Location", "/busy")}, 1},
	} {
		mock, client := testkit.NewMock(t).On(c.method+" /", c.replies...).On("GET /busy", testkit.Reply{Status: 503}), newClient(t, httpclient.TLS{})
		err := send(t, client, "GET", mock.URL+"/warm") // net/http resends only on a connection that it has used
		testkit.Check(t, err)
		_ = send(t, client, c.method, mock.URL+"/")
		testkit.Equal(t, name, len(mock.Seen(c.method+" /")), c.sent)
	}
}

func TestRetryAfter(t *testing.T) {
	t.Parallel()
	tomorrow := time.Now().Add(24 * time.Hour).UTC().Format(http.TimeFormat)
	mock, client := testkit.NewMock(t).On("POST /", reply(429, "Retry-After", "0.3"), reply(429, "Retry-After", tomorrow)), newClient(t, httpclient.TLS{})
	err := send(t, client, "POST", mock.URL+"/")
	if _, ok := errors.AsType[*httpclient.WaitError](err); !ok {
		t.Errorf("got %v, want a wait past the deadline", err)
	}
	sent := mock.Seen("")
	if sent[1].At.Sub(sent[0].At) < 300*time.Millisecond || sent[1].Header.Get("Idempotency-Key") != "key" {
		t.Error("the second try came early, or without its key")
	}
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	client := newClient(t, httpclient.TLS{})
	for _, c := range []struct {
		status   int
		to, want string
	}{{301, "/b", "POST task"}, {302, "/a/", "POST task"}, {302, "/b", "GET "}, {303, "/b", "GET "}, {307, "/b", "POST task"}, {308, "/b", "POST task"}} {
		mock, other := testkit.NewMock(t), testkit.NewMock(t)
		mock.On("POST /a", reply(c.status, "Location", c.to), reply(c.status, "Location", other.URL+c.to))
		for range 2 {
			err := send(t, client, "POST", mock.URL+"/a")
			testkit.Check(t, err)
		}
		here, there := mock.Seen("")[1], other.Seen("")[0]
		testkit.Equal(t, fmt.Sprint(c.status, c.to), []string{here.Method + " " + here.Text, here.Header.Get("Authorization"), there.Header.Get("Authorization")},
			[]string{c.want, "secret", ""})
	}
	for _, location := range []string{"/", "", "file:///nothing"} {
		err := send(t, client, "GET", testkit.NewMock(t).On("GET /", reply(302, "Location", location)).URL+"/")
		if !errors.Is(err, httpclient.ErrRedirect) {
			t.Errorf("a redirect to %q gave %v", location, err)
		}
	}
}

func TestAHugeReplyIsRefused(t *testing.T) {
	t.Parallel()
	const gigabyte, piece = 1 << 30, 1 << 20
	for _, header := range [][2]string{{"Content-Length", fmt.Sprint(gigabyte)}, {"Transfer-Encoding", "chunked"}, {"Content-Encoding", "gzip"}} {
		written, content := make(chan int, 1), make([]byte, piece)
		if header[1] == "gzip" { // the reply is then a megabyte of gzip members
			var packed bytes.Buffer
			packer := gzip.NewWriter(&packed)
			_, err := packer.Write(content)
			testkit.Check(t, errors.Join(err, packer.Close()))
			content = packed.Bytes()
		}
		mock := testkit.NewMock(t).On("GET /", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(header[0], header[1])
			n := 0
			for ; n < gigabyte; n += piece {
				if _, err := w.Write(content); err != nil {
					break
				}
			}
			written <- n
		}))
		if err := send(t, newClient(t, httpclient.TLS{}), "GET", mock.URL+"/"); !errors.Is(err, httpclient.ErrTooLarge) {
			t.Errorf("%s: got %v", header[0], err)
		}
		if n := <-written; n == gigabyte && header[1] != "gzip" {
			t.Errorf("%s: the whole reply was read", header[0])
		}
	}
}

func TestAReplyThatBreaksOffIsAnError(t *testing.T) {
	t.Parallel()
	mock := testkit.NewMock(t).On("POST /", testkit.Reply{Header: map[string]string{"Content-Length": "100"}, Body: "approved"})
	err := send(t, newClient(t, httpclient.TLS{}), "POST", mock.URL+"/")
	testkit.Contains(t, fmt.Sprint(err), "broke off")
}
