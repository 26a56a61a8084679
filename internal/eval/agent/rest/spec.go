package rest

import (
	"encoding/json/v2"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"agentv/internal/value"
)

// spec is a Swagger 2.0 or OpenAPI 3 document. Only the parts in use are read, so a flaw elsewhere does no harm.
type spec struct {
	url  *url.URL
	root map[string]any
}

func decodeLeniently(text []byte, into *any) (err error) {
	if *into, err = value.Parse(text); err != nil && json.Unmarshal(text, into, value.Decoding) == nil {
		return nil
	}
	return err
}

func object(v any) map[string]any {
	fields, _ := v.(map[string]any)
	return fields
}

func list(v any) []any {
	items, _ := v.([]any)
	return items
}

func textOf(v any) string {
	text, _ := v.(string)
	return text
}

// target returns what a reference inside the document points to. Other documents are never fetched.
func (d *spec) target(reference string) any {
	pointer, local := strings.CutPrefix(reference, "#/")
	if !local {
		return nil
	}
	if unescaped, err := url.PathUnescape(pointer); err == nil {
		pointer = unescaped
	}
	steps := strings.Split(pointer, "/")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	found, _ := value.Path(steps).Get(d.root)
	return found
}

// follow returns the object at v, through any references.
func (d *spec) follow(v any) map[string]any {
	const longestChain = 32
	for range longestChain {
		reference, isReference := object(v)["$ref"].(string)
		if !isReference {
			return object(v)
		}
		v = d.target(reference)
	}
	return nil
}

// route is one operation of the document.
type route struct {
	path      string // a template, without the servers' prefix
	item, own map[string]any
}

// routes lists the operations of one method, those with fewer path parameters first.
func (d *spec) routes(method string) []route {
	paths := object(d.root["paths"])
	var routes []route
	for _, template := range slices.Sorted(maps.Keys(paths)) {
		item := d.follow(paths[template])
		if own, ok := item[method].(map[string]any); ok && strings.HasPrefix(template, "/") {
			routes = append(routes, route{template, item, own})
		}
	}
	slices.SortStableFunc(routes, func(a, b route) int { return strings.Count(a.path, "{") - strings.Count(b.path, "{") })
	return routes
}

// parameters returns a route's parameters in one place, such as "query", by name.
func (d *spec) parameters(r route, place string) map[string]map[string]any {
	byName := map[string]map[string]any{}
	for _, given := range slices.Concat(list(r.item["parameters"]), list(r.own["parameters"])) {
		if parameter := d.follow(given); parameter["in"] == place {
			byName[textOf(parameter["name"])] = parameter
		}
	}
	return byName
}

// prefixes lists the paths under which a route may be served, the likeliest first.
// The servers' hosts are never used: the user has said where the agent is.
func (d *spec) prefixes(r route) []string {
	dir := strings.TrimRight(path.Dir(d.url.Path), "/")
	var prefixes []string
	for _, declared := range d.declaredPrefixes(r) {
		if declared != "" {
			declared = strings.TrimRight(declared, "/")
			prefixes = append(prefixes, declared, dir+declared)
		}
	}
	if strings.HasPrefix(r.path, dir+"/") {
		return append(prefixes, "", dir)
	}
	return append(prefixes, dir, "")
}

func (d *spec) declaredPrefixes(r route) []string {
	servers := list(d.root["servers"])
	for _, nearer := range []map[string]any{r.item, r.own} {
		if own := list(nearer["servers"]); len(own) > 0 {
			servers = own
		}
	}
	declared := []string{textOf(d.root["basePath"])}
	for _, server := range servers {
		address := placeholder().ReplaceAllStringFunc(textOf(object(server)["url"]), func(slot string) string {
			return value.Text(object(object(object(server)["variables"])[strings.Trim(slot, "{}")])["default"])
		})
		if u, err := d.url.Parse(address); err == nil && address != "" {
			declared = append(declared, u.Path)
		}
	}
	return declared
}

// placement is a route with the prefix under which it is served, and the values of its path parameters.
type placement struct {
	route
	prefix string
	values map[string]string
}

// at returns the route that serves a path.
func (d *spec) at(routes []route, served string) (placement, bool) {
	for _, r := range routes {
		for _, prefix := range d.prefixes(r) {
			if values, ok := matchPath(prefix+r.path, served); ok {
				return placement{r, prefix, values}, true
			}
		}
	}
	return placement{}, false
}

func matchPath(template, served string) (map[string]string, bool) {
	wanted, got := strings.Split(strings.TrimRight(template, "/"), "/"), strings.Split(strings.TrimRight(served, "/"), "/")
	if len(wanted) != len(got) {
		return nil, false
	}
	values := map[string]string{}
	for i, segment := range wanted {
		before, rest, isSlot := strings.Cut(segment, "{")
		name, after, _ := strings.Cut(rest, "}")
		inner, hasStart := strings.CutPrefix(got[i], before)
		inner, hasEnd := strings.CutSuffix(inner, after)
		if !hasStart || !hasEnd || isSlot == (inner == "") {
			return nil, false
		}
		if isSlot {
			values[name] = inner
		}
	}
	return values, true
}
