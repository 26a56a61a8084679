package rest

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"agentv/internal/eval/agent/wire"
	"agentv/internal/record"
)

// contract is what the handshake found. It is shared by all cases.
type contract struct {
	spec   *spec // nil if there is no document
	task   *operation
	placed placement
	gets   []getRoute

	notes    []string
	announce sync.Once

	posts   []route
	resumes sync.Map // a route's path → *operation
}

func bareContract(endpoint *url.URL, note string) *contract {
	return &contract{task: bareOperation(endpoint), notes: []string{note}}
}

func newContract(d *spec, endpoint *url.URL) (*contract, error) {
	c := &contract{spec: d, posts: d.routes("post")}
	served := *endpoint
	var found bool
	if c.placed, found = d.at(c.posts, endpoint.Path); !found {
		plausible := c.plausible(endpoint)
		switch len(plausible) {
		case 0:
			return bareContract(endpoint, fmt.Sprintf("%s describes no POST at %s; requests are sent there unchecked", wire.Redact(d.url), wire.Redact(endpoint))), nil
		case 1:
			c.placed = plausible[0]
			served.Path, served.RawPath = c.placed.prefix+c.placed.path, ""
			c.notes = append(c.notes, fmt.Sprintf("using POST %s, the one task operation in %s", served.Path, wire.Redact(d.url)))
		default:
			return nil, tooMany(d, endpoint, plausible)
		}
	} else if strings.HasSuffix(c.placed.path, "/") != strings.HasSuffix(served.Path, "/") && c.placed.path != "/" {
		// Spelled as the document does, it saves a redirect for each request.
		served.Path, served.RawPath = strings.TrimRight(served.Path, "/")+c.placed.path[len(strings.TrimRight(c.placed.path, "/")):], ""
	}
	c.task = d.operation(c.placed.route, &served, taskNames)
	if c.task.unchecked != nil {
		c.notes = append(c.notes, fmt.Sprintf("requests to POST %s are sent unchecked: its schema is %v", served.Path, c.task.unchecked))
	}
	c.gets = c.jobRoutes()
	return c, nil
}

func tooMany(d *spec, endpoint *url.URL, plausible []placement) error {
	const mostListed = 20
	var paths []string
	for _, p := range plausible[:min(len(plausible), mostListed)] {
		paths = append(paths, p.prefix+p.path)
	}
	if len(plausible) > mostListed {
		paths = append(paths, "…")
	}
	return record.Faultf(record.Error, record.ParityProtocolViolation, "%s has no POST at %q, and %d that could take a task: %s; put one of them in the agent's URL",
		wire.Redact(d.url), path.Join("/", endpoint.Path), len(plausible), strings.Join(paths, ", "))
}

// plausible lists the operations that could take a task, narrowed to those under the endpoint and those that look the part.
func (c *contract) plausible(endpoint *url.URL) []placement {
	const chores = "login logout signin signup register token tokens auth oauth password feedback rating reset delete clear purge cancel stop " +
		"shutdown restart reload admin config settings upload uploads ingest webhook webhooks callback resume health ping stream batch embeddings"
	const tasks = "agent agents chat ask run runs invoke execute apply applications task tasks job jobs query predict completions generate kickoff"
	var all []placement
	for _, r := range c.posts {
		if !strings.Contains(r.path, "{") && r.own["deprecated"] != true && !mentions(r.path, chores) {
			all = append(all, placement{route: r, prefix: c.spec.prefixes(r)[0]})
		}
	}
	all = narrow(all, func(p placement) bool {
		return strings.HasPrefix(p.prefix+p.path, strings.TrimRight(endpoint.Path, "/")+"/")
	})
	return narrow(all, func(p placement) bool {
		return mentions(path.Base(p.path), tasks) || c.spec.inputs(p.route).plan(taskNames).named
	})
}

// narrow keeps the placements that match, unless none does.
func narrow(all []placement, matches func(placement) bool) []placement {
	if kept := slices.DeleteFunc(slices.Clone(all), func(p placement) bool { return !matches(p) }); len(kept) > 0 {
		return kept
	}
	return all
}

// mentions reports whether a path has one of the words outside its parameters.
func mentions(template, words string) bool {
	return slices.ContainsFunc(splitWords(placeholder().ReplaceAllString(template, "")), func(word string) bool { return among(word, words) })
}

// resumeOperation describes the POST at a resume URL.
func (c *contract) resumeOperation(u *url.URL) *operation {
	if c.spec == nil || u.Host != c.task.url.Host {
		return bareOperation(u)
	}
	placed, found := c.spec.at(c.posts, u.Path)
	if !found {
		return bareOperation(u)
	}
	shared, known := c.resumes.Load(placed.path)
	if !known {
		shared, _ = c.resumes.LoadOrStore(placed.path, c.spec.operation(placed.route, u, replyNames))
	}
	op := *shared.(*operation)
	op.url = u
	return &op
}
