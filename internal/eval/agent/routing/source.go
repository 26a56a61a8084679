package routing

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// source is what one place says about the agent. Any part may be empty.
type source struct {
	protocol string
	endpoint string
	prefixed bool // the endpoint itself named the protocol
	trusted  bool
	options  map[string]any
	err      error // why it cannot be used
}

func fold(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func newSource(protocol, endpoint string, trusted bool) source {
	s := source{protocol: fold(protocol), endpoint: strings.TrimSpace(endpoint), trusted: trusted}
	scheme, rest, found := strings.Cut(s.endpoint, "://")
	scheme = strings.ToLower(scheme)
	switch lower := strings.ToLower(s.endpoint); {
	case s.protocol != "local" && (strings.HasPrefix(lower, "tcp:") || strings.HasPrefix(lower, "unix:")):
		s.protocol, s.prefixed = "socket", true
	case !found || scheme == "" || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "":
	case (scheme == "http" || scheme == "https") && !hasScheme(rest):
	default:
		s.protocol, s.endpoint, s.prefixed = scheme, rest, true
		if family(scheme) == "http" && rest != "" && !hasScheme(rest) {
			s.endpoint = "http://" + rest
		}
	}
	if s.protocol == "https" {
		s.protocol = "http"
	}
	return s
}

func hasScheme(text string) bool {
	text = strings.ToLower(text)
	return strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")
}

// sourceOf reads fields that agentFields has checked.
func sourceOf(fields map[string]any, trusted bool) source {
	protocol, _ := fields["protocol"].(string)
	endpoint, _ := fields["endpoint"].(string)
	s := newSource(protocol, endpoint, trusted)
	metadata, _ := fields["metadata"].(map[string]any)
	s.options = overlay(metadata, fields)
	for _, key := range []string{"protocol", "endpoint", "metadata"} {
		delete(s.options, key)
	}
	return s
}

// overlay replaces whole options, except that tables of overrides add up.
func overlay(base, over map[string]any) map[string]any {
	options := merge(base, over)
	for key, v := range over {
		if key != "overrides" && key != "mapping_overrides" {
			options[key] = v
		}
	}
	return options
}

// family groups the protocols that use the same credentials.
func family(protocol string) string {
	if protocol == "" || protocol == "sse" || protocol == "openapi" {
		return "http"
	}
	return protocol
}

// medium is what kind of endpoint a protocol has.
func medium(protocol string) string {
	if protocol == "local" || protocol == "socket" {
		return protocol
	}
	return "url"
}

// at reports whether s names this endpoint.
func (s source) at(protocol, endpoint string) bool {
	if medium(s.protocol) != medium(protocol) {
		return false
	}
	if s.endpoint == endpoint || medium(protocol) != "url" {
		return s.endpoint == endpoint
	}
	a, errA := httpclient.ParseURL(s.endpoint)
	b, errB := httpclient.ParseURL(endpoint)
	return errA == nil && errB == nil && httpclient.SameOrigin(a, b) && a.RawQuery == b.RawQuery &&
		strings.TrimRight(a.EscapedPath(), "/") == strings.TrimRight(b.EscapedPath(), "/")
}

func isTCP(endpoint string) bool {
	if strings.HasPrefix(endpoint, "tcp:") {
		return true
	}
	host, _, err := net.SplitHostPort(endpoint)
	return err == nil && fold(host) != "unix" && !strings.ContainsAny(endpoint, `/\@`)
}

// harmless keeps the options that a scenario may set for a trusted agent: none of them says where credentials go.
func harmless(options map[string]any) map[string]any {
	allowed := []string{"payload_template", "overrides", "mapping_overrides", "status_path", "answer_path", "model"}
	kept := maps.Clone(options)
	maps.DeleteFunc(kept, func(key string, _ any) bool { return !slices.Contains(allowed, key) })
	return kept
}

// Describe names an agent as --agent would, with no credentials.
func Describe(t agent.Target) string {
	shown := t.Endpoint
	if t.Protocol == "local" {
		shown = redactCommand(shown)
	} else if u, err := url.Parse(shown); err == nil && u.Host != "" {
		shown = wire.Redact(u)
	} else if _, host, found := strings.CutLast(shown, "@"); found && t.Protocol != "socket" {
		shown = record.Masked + "@" + host
	}
	if protocol := cmp.Or(t.Protocol, "http"); protocol != "http" {
		return protocol + "://" + shown
	}
	return shown
}

// redactCommand masks the values in "--token VALUE", "--token=VALUE" and "TOKEN=VALUE", and those in URLs.
func redactCommand(command string) string {
	words := strings.Fields(command)
	for i, word := range words {
		name, _, assigns := strings.Cut(word, "=")
		if u, err := httpclient.ParseURL(word); err == nil {
			words[i] = wire.Redact(u)
		} else if assigns && wire.Sensitive(name) {
			words[i] = name + "=" + record.Masked
		} else if strings.HasPrefix(word, "-") && wire.Sensitive(name) && i+1 < len(words) {
			words[i+1] = record.Masked
		}
	}
	return strings.Join(words, " ")
}
