package testkit

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
)

// Fetch GETs url, or POSTs a body that is not nil, with headers given as "Name: value".
func Fetch(t testing.TB, url string, body any, headers ...string) (status int, text string) {
	t.Helper()
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, bytes.NewReader(asBytes(body)))
	Check(t, err)
	request.Header.Set("Content-Type", "application/json")
	for _, header := range headers {
		name, text, _ := strings.Cut(header, ": ")
		request.Header.Set(name, text)
	}
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	Check(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	Check(t, err)
	return response.StatusCode, string(content)
}
