package rest

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/value"
)

// link is an address that a reply leads to. The zero value is none.
type link struct {
	url    *url.URL
	source string // where it was found
	text   string // as it was written
	// toJob is set when it surely leads to a job, rather than to a thing that the request made.
	toJob bool
}

// linkTo resolves text against the URL of the reply that gave it.
func linkTo(base *url.URL, source, text string, toJob bool) link {
	if text == "" {
		return link{}
	}
	u, err := base.Parse(strings.TrimSpace(text))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") {
		return link{}
	}
	return link{u, source, text, toJob}
}

// bodyLink finds a URL under one of the keys, or under one of the relations in links, _links or urls.
func (m *message) bodyLink(keys []string, relations ...string) link {
	found := m.layers.first(keys...)
	for _, group := range [...]string{"links", "urls"} {
		if found.value == nil {
			found = byRelation(m.layers.first(group)).first(relations...)
		}
	}
	if href := found.object()["href"]; href.value != nil {
		found = href
	}
	return linkTo(m.URL, found.path(), found.text(), true)
}

// byRelation opens links that are an object, or a list of {rel, href}.
func byRelation(links field) fields {
	items, isList := links.value.([]any)
	if !isList {
		return links.object()
	}
	named := map[string]any{}
	for _, item := range items {
		named[textOf(object(item)["rel"])] = item
	}
	return fieldsOf(links.path()+".", named)
}

// ownLink returns the address that a reply gives for itself. Only after a 202 is one in the body a job's.
func (m *message) ownLink() link {
	self := m.bodyLink([]string{"location"}, "self")
	if m.accepted() && (strings.HasPrefix(self.text, "/") || strings.Contains(self.text, "://")) {
		return self
	}
	return linkTo(m.URL, "Content-Location", m.Header.Get("Content-Location"), false)
}

func pollKeys() []string {
	return []string{"statusurl", "pollurl", "pollingurl", "statusuri", "statusquerygeturi"}
}

// statedPoll returns the poll URL that the reply itself gives.
func (m *message) statedPoll() link {
	for _, name := range [...]string{"Operation-Location", "Azure-AsyncOperation", "Location"} {
		if found := linkTo(m.URL, name, m.Header.Get(name), true); found.url != nil {
			// Beside a message that could be the answer, a Location may only name what the request made.
			if _, isText := m.answer.value.(string); isText && name == "Location" {
				found.toJob = namesAJob(m.jobID()) || m.announcesWork()
			}
			return found
		}
	}
	return m.bodyLink(pollKeys(), "status", "get", "poll")
}

func resultKeys() []string {
	return []string{"resulturl", "responseurl", "resultsurl", "resourcelocation"}
}

func (m *message) statedResult() link { return m.bodyLink(resultKeys(), "result") }

func (m *message) statedResume() link { return m.bodyLink([]string{"resumeurl"}, "resume") }

// operationName returns the name of a Google long-running operation.
func (m *message) operationName() string {
	if name := m.layers[0]["name"].text(); strings.Contains("/"+name, "/operations/") {
		return name
	}
	return ""
}

// operationLink puts the operation's name after the version in the endpoint's path.
func (m *message) operationLink() link {
	name := m.operationName()
	if name == "" {
		return link{}
	}
	prefix := "/v1/"
	segments := strings.Split(m.URL.EscapedPath(), "/")
	isVersion := func(s string) bool { return len(s) > 1 && s[0] == 'v' && s[1] >= '0' && s[1] <= '9' }
	if at := slices.IndexFunc(segments, isVersion); at >= 0 {
		prefix = strings.Join(segments[:at+1], "/") + "/"
	}
	return linkTo(m.URL, "name", prefix+escapeSegments(name), true)
}

func escapeSegments(path string) string {
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		segments[i] = wire.PathSegment(segment)
	}
	return strings.Join(segments, "/")
}

// jobID returns the id that the reply most likely gives its work: a job's, else a plain one, else any other.
func (m *message) jobID() field {
	var best field
	bestRank := 0
	for _, layer := range m.layers {
		for _, name := range layer.matching(func(name string) bool { return strings.HasSuffix(name, "id") }) {
			f, rank := layer[name], 1
			switch owner := strings.TrimSuffix(name, "id"); {
			case !isID(f.key) || !isScalar(f.value) || f.value == "" || notOfAJob(name):
				continue
			case owner != "workflow" && isJobWord(owner), owner == "" && isJobWord(foldKey(strings.TrimSuffix(f.within, "."))):
				rank = 3
			case owner == "" || owner == "uu":
				rank = 2
			}
			if rank > bestRank {
				best, bestRank = f, rank
			}
		}
	}
	return best
}

func notOfAJob(name string) bool {
	return isSessionKey(name) || among(name, "userid customerid accountid tenantid agentid assistantid modelid traceid correlationid")
}

func namesAJob(id field) bool {
	return isJobWord(strings.TrimSuffix(foldKey(id.key), "id")) || isJobWord(foldKey(strings.TrimSuffix(id.within, ".")))
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{[^{}/]+\}`) })

// fillURL fills in each {name} of a URL template, escaped for its place. It is false if a name has no value.
func fillURL(template string, lookUp func(name string) any) (string, bool) {
	whole := true
	fill := func(part string, escape func(name, text string) string) string {
		return placeholder().ReplaceAllStringFunc(part, func(slot string) string {
			name := strings.Trim(slot, "{}")
			v := lookUp(name)
			whole = whole && isScalar(v) && v != ""
			return escape(name, value.Text(v))
		})
	}
	path, query, hasQuery := strings.Cut(template, "?")
	filled := fill(path, func(name, text string) string {
		if name == "name" {
			return escapeSegments(text)
		}
		return wire.PathSegment(text)
	})
	if hasQuery {
		filled += "?" + fill(query, func(_, text string) string { return url.QueryEscape(text) })
	}
	return filled, whole
}

// lookUp gives a template the reply's fields, by name or path, and the job's id as {id}.
func (m *message) lookUp(name string) any {
	if found := m.layers.first(foldKey(name)); found.value != nil {
		return found.value
	}
	if name == "id" {
		return m.jobID().value
	}
	path, _ := value.ParsePath(name)
	found, _ := path.Get(m.body)
	return found
}

// guesses are where services with no document commonly report on a job.
func guesses(posted *url.URL, id field) []*url.URL {
	segment := wire.PathSegment(value.Text(id.value))
	var urls []*url.URL
	for _, path := range []string{"/status/" + segment, "status/" + segment, strings.TrimRight(posted.EscapedPath(), "/") + "/" + segment} {
		u, err := posted.Parse(path)
		if err == nil && httpclient.SameOrigin(u, posted) && !slices.ContainsFunc(urls, func(other *url.URL) bool { return other.Path == u.Path }) {
			urls = append(urls, u)
		}
	}
	return urls
}
