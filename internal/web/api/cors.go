package api

import (
	"net/http"
	"net/url"
	"strings"

	"agentv/internal/app"
)

// origins are the sites whose pages may call the API.
type origins map[string]bool

func parseOrigins(listed []string) (origins, error) {
	set := origins{}
	for _, text := range listed {
		origin := strings.ToLower(strings.TrimSuffix(strings.TrimSpace(text), "/"))
		if origin == "" {
			continue
		}
		parsed, err := url.Parse(origin)
		if err != nil || parsed.Host == "" || origin != parsed.Scheme+"://"+parsed.Host || strings.Contains(origin, "*") {
			return nil, app.Inputf("%q is not an origin such as https://dashboard.example.com", text)
		}
		set[origin] = true
	}
	return set, nil
}

// answerPreflight lets a listed origin read the reply, and reports whether the request needs no other.
func (o origins) answerPreflight(w http.ResponseWriter, r *http.Request) bool {
	if len(o) == 0 {
		return false
	}
	header, origin := w.Header(), r.Header.Get("Origin")
	header.Add("Vary", "Origin")
	if !o[origin] || !strings.HasPrefix(r.URL.Path, "/api/") || r.Header.Get("Sec-Fetch-Site") == "same-origin" {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Content-Disposition, Retry-After")
	// With its cookies gone the request cannot borrow a session, so it need not be refused as cross-site.
	for _, name := range []string{"Cookie", "Origin", "Sec-Fetch-Site"} {
		r.Header.Del(name)
	}
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, X-API-Key, "+olderKeyHeader)
	header.Set("Access-Control-Max-Age", "600")
	w.WriteHeader(http.StatusNoContent)
	return true
}
