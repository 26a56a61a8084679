package console

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"agentv/internal/testkit"
)

func TestAMemoEndsWithItsVersionOrItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, times := newMemo[int](1, auditLife), 0
		get := func(version string) int {
			got, err := m.get(t.Context(), "run", version, func(context.Context) (int, error) { times++; return times, nil })
			testkit.Check(t, err)
			return got
		}
		testkit.Equal(t, "reuse, then a new seal", []int{get("a"), get("a"), get("b")}, []int{1, 1, 2})
		time.Sleep(auditLife)
		_, known := m.peek("run", "b")
		testkit.Equal(t, "known when old", known, false)
		_, err := m.get(t.Context(), "run", "b", func(context.Context) (int, error) { return 0, errors.New("unreadable") })
		testkit.Equal(t, "a fault gives no old answer", err != nil, true)
		testkit.Equal(t, "after its life", get("b"), 3)
	})
}

func TestASessionEndsWithItsTimeOrItsKey(t *testing.T) {
	s := newSessions("first key")
	admits := func(token string) bool {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.AddCookie(&http.Cookie{Name: s.cookie, Value: token})
		return s.admits(r)
	}
	later := time.Now().Add(time.Hour)
	got := []bool{admits(s.token(later)), admits(s.token(time.Now().Add(-time.Hour))), admits(newSessions("other key").token(later))}
	testkit.Equal(t, "fresh, expired, of another key", got, []bool{true, false, false})
}
