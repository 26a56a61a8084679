package console

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	"agentv/internal/insight/view"
	"agentv/internal/value"
)

//go:embed assets templates
var files embed.FS

type asset struct {
	mediaType string
	content   []byte
}

// assets are the files that pages link to, by name. They need no key.
type assets map[string]asset

func loadAssets() (assets, error) {
	style, styleErr := files.ReadFile("assets/console.css")
	script, scriptErr := files.ReadFile("assets/console.js")
	icon, iconErr := files.ReadFile("assets/icon.svg")
	return assets{
		"console.css": {"text/css; charset=utf-8", slices.Concat(view.Style(), style)},
		"console.js":  {"text/javascript; charset=utf-8", slices.Concat(view.Script(), script)},
		"icon.svg":    {"image/svg+xml", icon},
	}, errors.Join(styleErr, scriptErr, iconErr)
}

// links gives each file an address that changes with its content, so that browsers may keep it for good.
func (a assets) links() map[string]string {
	links := map[string]string{}
	for name, file := range a {
		sum := sha256.Sum256(file.content)
		links[name] = fmt.Sprintf("/assets/%s?v=%x", name, sum[:6])
	}
	return links
}

func (a assets) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file, found := a[r.PathValue("name")]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", file.mediaType)
	w.Header().Set("Cache-Control", "max-age=31536000, immutable")
	_, _ = w.Write(file.content) // the client may have gone
}

// templates holds a set for each file of templates/pages, since each defines its own "content".
type templates map[string]*template.Template

func parseTemplates(a assets) (templates, error) {
	shared, err := view.Templates()
	if err != nil {
		return nil, err
	}
	links := a.links()
	shared.Funcs(template.FuncMap{"asset": func(name string) string { return links[name] }, "runLink": runLink, "outcome": outcomeOf, "text": value.Text})
	if _, err := shared.ParseFS(files, "templates/*.html"); err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "templates/pages/*.html")
	sets := templates{}
	for i := 0; i < len(names) && err == nil; i++ {
		var set *template.Template
		if set, err = shared.Clone(); err == nil {
			sets[strings.TrimSuffix(path.Base(names[i]), ".html")], err = set.ParseFS(files, names[i])
		}
	}
	return sets, err
}
