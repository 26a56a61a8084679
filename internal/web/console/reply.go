package console

import (
	"bytes"
	"cmp"
	"html/template"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"agentv/internal/app"
	"agentv/internal/web/api"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxFormBytes = 4 << 20
	pageSize     = 50

	// How often a page that can change asks for itself again.
	whileRunning = time.Second
	whileIdle    = 3 * time.Second
)

type handler func(*http.Request) (reply, error)

// reply writes nothing if it returns an error.
type reply interface {
	write(c *console, w http.ResponseWriter, r *http.Request) error
}

func (c *console) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
		if err := r.ParseForm(); err != nil {
			c.fail(w, r, app.Inputf("the request cannot be read: %w", err))
			return
		}
		answer, err := handle(r)
		if err == nil {
			err = answer.write(c, w, r)
		}
		if err != nil && r.Context().Err() == nil {
			c.fail(w, r, err)
		}
	})
}

func (c *console) fail(w http.ResponseWriter, r *http.Request, cause error) {
	p := page{name: "error", Bare: !c.sessions.admits(r)}.refusing(cause)
	if p.status == 0 {
		c.log.Error("a page failed", "path", r.URL.Path, "error", cause)
		p.status, p.Problem = http.StatusInternalServerError, "The server could not make this page. Its log gives the cause."
	}
	p.Title = http.StatusText(p.status)
	if err := p.write(c, w, r); err != nil {
		http.Error(w, p.Problem, p.status)
	}
}

// page is a whole document: a template of that name inside the layout.
type page struct {
	name   string
	status int

	Title   string
	Section string        // the entry of the menu that it belongs to
	Bare    bool          // without the menu
	Problem string        // why what was asked for was not done
	Refresh time.Duration // how often its [data-live] regions are renewed; 0 for never
	Data    any

	Paused int
	Address
}

// refusing puts the caller's mistake on the page. If the fault is the server's, the status stays 0.
func (p page) refusing(err error) page {
	p.status, p.Problem = api.StatusOf(err), err.Error()
	return p
}

// orRefusal shows a form again with what was wrong with it.
func (p page) orRefusal(err error) (reply, error) {
	if err != nil {
		if p = p.refusing(err); p.status == 0 {
			return nil, err
		}
	}
	return p, nil
}

func (p page) write(c *console, w http.ResponseWriter, r *http.Request) error {
	p.Address = Address{r.URL}
	if !p.Bare {
		waiting, _ := c.runs.Pauses(r.Context(), "") // the doctor's page must open without the store
		p.Paused = len(waiting)
	}
	return render(w, cmp.Or(p.status, http.StatusOK), c.pages[p.name], "layout", p)
}

// part is a piece of a page that is loaded by itself: a template that the page's file defines.
type part struct {
	page, name string
	data       any
}

func (p part) write(c *console, w http.ResponseWriter, _ *http.Request) error {
	return render(w, http.StatusOK, c.pages[p.page], p.name, p.data)
}

func render(w http.ResponseWriter, status int, t *template.Template, name string, data any) error {
	var text bytes.Buffer
	if err := t.ExecuteTemplate(&text, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = text.WriteTo(w) // the client may have gone
	return nil
}

type redirect struct {
	to     string
	cookie *http.Cookie
}

func (d redirect) write(_ *console, w http.ResponseWriter, _ *http.Request) error {
	if d.cookie != nil {
		http.SetCookie(w, d.cookie)
	}
	w.Header().Set("Location", d.to)
	w.WriteHeader(http.StatusSeeOther)
	return nil
}

type download struct {
	name    string
	content []byte
}

func (d download) write(_ *console, w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": d.name}))
	_, _ = w.Write(d.content) // the client may have gone
	return nil
}

// Address is a page's own URL, which holds all of its state.
type Address struct{ url *url.URL }

// Param is one value of the query.
func (a Address) Param(name string) string { return a.url.Query().Get(name) }

// With returns the address with these names and values changed. Unless they say otherwise, it leads to the first page.
func (a Address) With(pairs ...string) string {
	query := a.url.Query()
	for _, cursor := range []string{"from", "before", "page"} {
		query.Del(cursor)
	}
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return (&url.URL{Path: a.url.Path, RawPath: a.url.RawPath, RawQuery: query.Encode()}).String()
}

// Choice is a link that sets one parameter.
type Choice struct {
	Label, Link string
	Chosen      bool
}

// Choice returns the link that gives a parameter this value.
func (a Address) Choice(name, value, label string) Choice {
	return Choice{label, a.With(name, value), a.Param(name) == value}
}

// Pager is the links to a list's first and next page. Either may be empty.
type Pager struct{ First, Next string }

// Pager is for a list that goes on where the parameter cursor has the value next.
func (a Address) Pager(cursor, next string) (p Pager) {
	if a.Param(cursor) != "" {
		p.First = a.With()
	}
	if next != "" {
		p.Next = a.With(cursor, next)
	}
	return p
}

// numberIn reads a parameter that counts from 0, or gives fallback.
func numberIn(r *http.Request, name string, fallback int) int {
	if n, err := strconv.Atoi(r.FormValue(name)); err == nil && n >= 0 {
		return n
	}
	return fallback
}
