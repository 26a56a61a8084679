package a2a

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
)

// readCard looks for the agent's card under its address, then at its origin.
func (s *server) readCard(ctx context.Context, session *wire.Session) (*binding, error) {
	places := []*url.URL{s.URL}
	path := strings.TrimRight(s.URL.Path, "/")
	if !strings.HasSuffix(path, ".json") {
		places = []*url.URL{s.Join(".well-known", "agent-card.json"), s.Join(".well-known", "agent.json")}
	}
	own := len(places)
	if own > 1 && path != "" {
		places = append(places, s.URL.ResolveReference(&url.URL{Path: "/.well-known/agent-card.json"}))
	}
	for i, place := range places {
		card, response, err := framework.Fetch(ctx, session, wire.Request{URL: place})
		if response != nil && (response.Status == http.StatusNotFound || response.Status == http.StatusMethodNotAllowed) {
			continue
		}
		if err != nil {
			return nil, err
		}
		offers := offersOf(card, response.URL)
		if i >= own { // the origin's card may describe another agent
			offers = slices.DeleteFunc(offers, func(b binding) bool { return strings.TrimRight(b.url.Path, "/") != path })
		}
		if len(offers) > 0 {
			return s.choose(offers, framework.At[bool](card, "capabilities", "streaming"))
		}
	}
	return nil, wire.Malformed("there is no agent card with an address at %s; check the agent's URL, or give that of its card", wire.Redact(places[0]))
}

// offersOf lists a card's interfaces: those of 1.0, then the main and the additional ones of 0.3.
func offersOf(card any, at *url.URL) (offers []binding) {
	add := func(address, name, number, tenant string) {
		if u, err := at.Parse(address); err == nil && address != "" {
			offers = append(offers, binding{url: u, name: strings.ToUpper(cmp.Or(name, jsonRPC)), version: number, tenant: tenant})
		}
	}
	text := framework.At[string]
	for _, offer := range framework.At[list](card, "supportedInterfaces") {
		add(text(offer, "url"), text(offer, "protocolBinding"), cmp.Or(text(offer, "protocolVersion"), current), text(offer, "tenant"))
	}
	number := cmp.Or(text(card, "protocolVersion"), legacy)
	add(text(card, "url"), text(card, "preferredTransport"), number, "")
	for _, offer := range framework.At[list](card, "additionalInterfaces") {
		add(text(offer, "url"), text(offer, "transport"), number, "")
	}
	return offers
}

// version returns the version that we speak to an agent that states this one, or "".
func version(stated string) string {
	switch major, _, _ := strings.Cut(strings.TrimPrefix(stated, "v"), "."); major {
	case "1":
		return current
	case "0":
		return legacy
	}
	return ""
}

// choose takes the card's first interface of the newest version that the routing entry allows.
func (s *server) choose(offers []binding, streams bool) (*binding, error) {
	wanted := strings.ToUpper(framework.At[string](s.Options, "binding"))
	for _, number := range []string{current, legacy} {
		for _, b := range offers {
			if version(b.version) != number || (s.Choice != "" && version(s.Choice) != number) ||
				(b.name != jsonRPC && b.name != httpJSON) || cmp.Or(wanted, b.name) != b.name {
				continue
			}
			if _, err := httpclient.ParseURL(b.url.String()); err != nil {
				return nil, wire.Malformed("the address on the agent's card: %v", err)
			}
			b.version, b.url, b.streams = number, s.reach(b.url), streams && s.Options["streaming"] != false
			return &b, nil
		}
	}
	var listed []string
	for _, b := range offers {
		listed = append(listed, b.name+" "+b.version)
	}
	return nil, wire.Malformed("the agent's card offers %s, but %s in version %s is needed",
		strings.Join(slices.Compact(listed), ", "), cmp.Or(wanted, jsonRPC+" or "+httpJSON), cmp.Or(s.Choice, current+" or "+legacy))
}

// reach returns where to call an interface. A card often names its server as that sees itself,
// such as localhost or 0.0.0.0, which from here is the origin that gave us the card.
func (s *server) reach(stated *url.URL) *url.URL {
	u := *stated
	u.User = nil
	ip, _ := netip.ParseAddr(u.Hostname())
	if ip.IsUnspecified() || (isLoopback(&u) && (u.Port() == s.URL.Port() || !isLoopback(s.URL))) {
		u.Scheme, u.Host = s.URL.Scheme, s.URL.Host
	}
	if !httpclient.SameOrigin(&u, s.URL) && s.notify != nil {
		s.notify(fmt.Sprintf("the agent's card sends its tasks to %s, which is another origin and gets no credentials", wire.Redact(&u)))
	}
	return &u
}

func isLoopback(u *url.URL) bool {
	ip, _ := netip.ParseAddr(u.Hostname())
	return ip.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}
