package testkit

import (
	"strings"
	"testing"
	"time"

	"agentv/internal/value"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got and want are the same as JSON.
func Equal(t testing.TB, what string, got, want any) {
	t.Helper()
	gotJSON, wantJSON := string(value.JSON(got)), string(value.JSON(want))
	if !value.Equal(Parse(t, gotJSON), Parse(t, wantJSON)) {
		t.Errorf("%s: got %.2000s, want %.2000s", what, gotJSON, wantJSON)
	}
}

// Contains fails the test unless text holds each part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%.4000s", part, text)
		}
	}
}

// Parse parses JSON, or ends the test.
func Parse(t testing.TB, text string) any {
	t.Helper()
	v, err := value.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in:\n%.2000s", err, text)
	}
	return v
}

// At returns the part of a parsed value at a path such as "cases[0].verdict", or nil.
func At(v any, path string) any {
	steps, err := value.ParsePath(path)
	if err != nil {
		panic(err)
	}
	found, _ := steps.Get(v)
	return found
}

// WaitFor waits until holds returns true.
func WaitFor(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
	}
}
