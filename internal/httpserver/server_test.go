package httpserver_test

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"

	"agentv/internal/httpserver"
	"agentv/internal/testkit"
)

type thing struct {
	ID    int64          `json:"id" minimum:"0"`
	Extra jsontext.Value `json:"extra,omitzero"`
}

func newServer(style httpserver.ErrorStyle) *httpserver.Server {
	s := httpserver.New(httpserver.Options{
		Title: "Things", Version: "1", Errors: style, Log: slog.New(slog.DiscardHandler),
		Authorized: func(r *http.Request) bool { return httpserver.HasKey(r, "sesame") },
	})
	httpserver.Route(s, huma.Operation{OperationID: "add", Method: http.MethodPost, Path: "/things", Errors: []int{http.StatusConflict}},
		func(_ context.Context, in *httpserver.Body[thing]) (*httpserver.Body[thing], error) {
			switch in.Body.ID {
			case 1:
				return nil, httpserver.Errorf(http.StatusConflict, "taken")
			case 2:
				return nil, errors.New("a private cause")
			case 3:
				panic("a private cause")
			}
			return in, nil
		})
	s.Metrics()
	return s
}

func call(s http.Handler, method, path, body string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest(method, path, strings.NewReader(body))
	r.Header.Set(httpserver.KeyHeader, "sesame")
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func TestEachServerKeepsItsOwnErrorShape(t *testing.T) {
	t.Parallel()
	plain, detail := newServer(httpserver.PlainErrors), newServer(httpserver.DetailErrors)
	for _, c := range []struct {
		name, method, path, body string
		header                   []string
		plain, detail            int
	}{
		{"no body", "POST", "/things", "", nil, 400, 422},
		{"torn JSON", "POST", "/things", `{"id":`, nil, 400, 422},
		{"below the minimum", "POST", "/things", `{"id":-1}`, nil, 400, 422},
		{"below it in other letters", "POST", "/things", `{"id":5,"ID":-1}`, nil, 400, 422},
		{"past int64", "POST", "/things", `{"id":9223372036854775808}`, nil, 400, 422},
		{"too deep", "POST", "/things", `{"id":5,"extra":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}", nil, 400, 422},
		{"too large", "POST", "/things", strings.Repeat(" ", httpserver.MaxBody+1), nil, 413, 413},
		{"a form", "POST", "/things", `{"id":5}`, []string{"Content-Type", "text/plain"}, 415, 415},
		{"another site", "POST", "/things", `{"id":5}`, []string{"Sec-Fetch-Site", "cross-site"}, 403, 403},
		{"wrong key", "POST", "/things", `{"id":5}`, []string{httpserver.KeyHeader, "sesam"}, 401, 401},
		{"refused", "POST", "/things", `{"id":1}`, nil, 409, 409},
		{"failed", "POST", "/things", `{"id":2}`, nil, 500, 500},
		{"panicked", "POST", "/things", `{"id":3}`, nil, 500, 500},
		{"no route", "GET", "/docs", "", nil, 404, 404},
		{"wrong method", "PUT", "/things", "", nil, 405, 405},
	} {
		for field, s := range map[string]*httpserver.Server{"error": plain, "detail": detail} {
			got, want := call(s, c.method, c.path, c.body, c.header...), map[string]int{"error": c.plain, "detail": c.detail}[field]
			body := testkit.Parse(t, got.Body.String())
			if want == 422 {
				field += "[0].msg"
			}
			text, _ := testkit.At(body, field).(string)
			if got.Code != want || text == "" || strings.Contains(text, "private") || got.Header().Get("Content-Type") != "application/json" {
				t.Errorf("%s: got %d %v %s, want %d with text in %s", c.name, got.Code, got.Header(), got.Body, want, field)
			}
		}
	}
}

func TestNumbersStayExactAndUnknownKeysAreIgnored(t *testing.T) {
	t.Parallel()
	got := call(newServer(httpserver.PlainErrors), "POST", "/things", `{"id":1790000000000000001,"extra":{"n":9007199254740993},"other":1}`,
		httpserver.KeyHeader, "", "Authorization", "bearer sesame")
	testkit.Equal(t, "reply", got.Body.String(), `{"id":1790000000000000001,"extra":{"n":9007199254740993}}`)
}

func TestTheDocumentDeclaresWhatIsSent(t *testing.T) {
	t.Parallel()
	s := newServer(httpserver.DetailErrors)
	document := testkit.Parse(t, call(s, "GET", "/openapi.json", "", httpserver.KeyHeader, "").Body.String())
	for _, status := range []string{"401", "403", "409", "413", "415", "422", "500"} {
		schema := testkit.At(document, "paths['/things'].post.responses."+status+".content['application/json'].schema['$ref']")
		testkit.Equal(t, status, schema, "#/components/schemas/DetailError")
	}
	testkit.Equal(t, "raw JSON", testkit.At(document, "components.schemas.Thing.properties.extra"), testkit.M{})
	testkit.Contains(t, call(s, "GET", "/metrics", "").Body.String(), "go_goroutines")
}

func TestStoppingLetsARequestFinish(t *testing.T) {
	t.Parallel()
	listener, err := httpserver.Listen("127.0.0.1", 0)
	testkit.Check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served := make(chan error)
	go func() {
		served <- httpserver.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			stop()
			<-httpserver.Stopping(r.Context())
			_, _ = io.WriteString(w, "finished")
		}))
	}()
	response, err := http.Get(httpserver.URL(listener))
	testkit.Check(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	testkit.Equal(t, "reply", string(body), "finished")
	testkit.Check(t, <-served)
}
