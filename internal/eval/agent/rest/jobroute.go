package rest

import (
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"agentv/internal/eval/agent/wire"
	"agentv/internal/value"
)

type routeKind int

const (
	statusRoute routeKind = iota
	resultRoute
)

// getRoute is a GET that may report on a job.
type getRoute struct {
	template string // with its prefix, and its required query parameters
	idName   string // the last parameter
	isResult bool
	// affinity is how surely it is about this operation's jobs. At zero, only an id of its parameter's own name fits.
	affinity int
}

func (c *contract) jobRoutes() []getRoute {
	var routes []getRoute
	for _, r := range c.spec.routes("get") {
		template, separator := c.placed.prefix+r.path, "?"
		query := c.spec.parameters(r, "query")
		for _, name := range slices.Sorted(maps.Keys(query)) {
			if query[name]["required"] == true && !wire.Sensitive(name) {
				template, separator = template+separator+url.QueryEscape(name)+"={"+name+"}", "&"
			}
		}
		slots := placeholder().FindAllString(template, -1)
		if len(slots) == 0 || mentions(r.path, "logs log events stream cancel delete stop retry download history trace") {
			continue
		}
		get := getRoute{template: template, idName: strings.Trim(slots[len(slots)-1], "{}"), isResult: mentions(r.path, "result results join output answer")}
		last := path.Base(r.path)
		for weight, holds := range map[int]bool{
			4: mentions(r.path, "status"),
			2: strings.HasPrefix(r.path, strings.TrimRight(c.placed.path, "/")+"/{"),
			1: get.isResult || mentions(r.path, "job jobs task tasks run runs operation operations executions predictions poll"),
		} {
			if holds {
				get.affinity += weight
			}
		}
		// /jobs/{id}/artifacts is about a part of the job, not about the job.
		if strings.Contains(last, "{") || !strings.Contains(r.path, "{") || get.isResult || mentions(last, "status state poll") {
			routes = append(routes, get)
		}
	}
	return routes
}

// jobRoute returns the document's GET that takes the id in m. A result route can be polled too, if there is no other.
func (c *contract) jobRoute(m *message, sent map[string]any, kind routeKind) link {
	var best link
	if len(c.gets) == 0 {
		return best
	}
	bestScore, jobID := 0, m.jobID()
	for _, get := range c.gets {
		id, score := m.layers.first(foldKey(get.idName)), 1+get.affinity
		ownName := isScalar(id.value) && (isID(id.key) || m.accepted()) && foldKey(id.key) != "id" && !notOfAJob(foldKey(id.key)) && !value.Equal(sent[id.key], id.value)
		switch {
		case kind == resultRoute && !get.isResult:
			continue
		case ownName && (get.affinity > 0 || id.path() == jobID.path() || jobID.value == nil):
			score += 8
		case jobID.value != nil && (get.affinity > 0 || foldKey(get.idName) == "id" && sharesNoun(get.template, jobID.key)):
			id = jobID
		default:
			continue
		}
		if !get.isResult && get.affinity > 0 {
			score += 16
		}
		filled, whole := fillURL(get.template, func(name string) any {
			if name == get.idName {
				return id.value
			}
			if known, ok := c.placed.values[name]; ok {
				return known
			}
			return m.lookUp(name)
		})
		if whole && score > bestScore {
			best, bestScore = link{url: onOrigin(c.task.url, filled), source: "the document", toJob: namesAJob(id)}, score
		}
	}
	return best
}

// sharesNoun is true of /applications/{id} and application_id.
func sharesNoun(template, idKey string) bool {
	noun := strings.TrimSuffix(foldKey(idKey), "id")
	return noun != "" && mentions(template, noun+" "+noun+"s")
}
