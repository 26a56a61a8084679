package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"agentv/internal/httpserver"
)

const sessionLife = 7 * 24 * time.Hour

// sessions trades the key for a cookie that holds its own expiry, signed with the key.
// So a session outlasts a restart and works on every replica, and a new key ends them all.
type sessions struct{ key, cookie string }

func newSessions(key string) sessions {
	s := sessions{key: key}
	// Cookies ignore ports, so the consoles of two projects on one machine need two names.
	s.cookie = "agentv_" + s.sign("cookie")[:8]
	return s
}

func (s sessions) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s.key))
	mac.Write([]byte("console session " + text))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s sessions) token(expiry time.Time) string {
	seconds := strconv.FormatInt(expiry.Unix(), 10)
	return seconds + "." + s.sign(seconds)
}

func (s sessions) admits(r *http.Request) bool {
	cookie, err := r.Cookie(s.cookie)
	if err != nil {
		return false
	}
	text, _, _ := strings.Cut(cookie.Value, ".")
	seconds, err := strconv.ParseInt(text, 10, 64)
	expiry := time.Unix(seconds, 0)
	return err == nil && httpserver.SameKey(s.token(expiry), cookie.Value) && time.Now().Before(expiry)
}

// newCookie is Lax, so that a link from CI or a chat opens the page. No GET changes anything.
func (s sessions) newCookie(r *http.Request, token string, life time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: s.cookie, Value: token, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

func (c *console) guard(next handler) handler {
	return func(r *http.Request) (reply, error) {
		switch {
		case c.sessions.admits(r) || httpserver.HasKey(r, c.sessions.key):
			return next(r)
		case r.Method == http.MethodGet:
			return redirect{to: "/login?next=" + url.QueryEscape(r.URL.RequestURI())}, nil
		}
		return loginForm("/", http.StatusUnauthorized, "Your session has ended, so nothing was done. Sign in and try again."), nil
	}
}

func loginForm(next string, status int, problem string) page {
	return page{name: "login", status: status, Title: "Sign in", Bare: true, Problem: problem, Data: localPath(next)}
}

func (c *console) loginPage(r *http.Request) (reply, error) {
	return loginForm(r.FormValue("next"), http.StatusOK, ""), nil
}

func (c *console) signIn(r *http.Request) (reply, error) {
	next := r.PostFormValue("next")
	if !httpserver.SameKey(c.sessions.key, strings.TrimSpace(r.PostFormValue("key"))) {
		return loginForm(next, http.StatusUnauthorized, "That is not this server's key."), nil
	}
	return redirect{localPath(next), c.sessions.newCookie(r, c.sessions.token(time.Now().Add(sessionLife)), sessionLife)}, nil
}

// signOut needs no key, so it gives away nothing that is made from the key: no token, however old, and not the cookie's name.
func (c *console) signOut(r *http.Request) (reply, error) {
	if !c.sessions.admits(r) {
		return redirect{to: "/login"}, nil
	}
	return redirect{"/login", c.sessions.newCookie(r, "", -time.Second)}, nil
}

// localPath keeps a redirect on this server. Browsers read a backslash as a slash, and skip tabs and line ends.
func localPath(path string) string {
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.Contains(path, `\`) || strings.ContainsFunc(path, unicode.IsControl) {
		return "/"
	}
	return path
}
