package rest

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"agentv/internal/document"
	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
	"agentv/internal/record"
	"agentv/internal/value"
)

// documentTimeout bounds each request for the document, and ends a search that is failing.
const documentTimeout = 10 * time.Second

// handshake is one search for the document. Its other fields are set once done is closed.
type handshake struct {
	done     chan struct{}
	contract *contract
	err      error
	denied   bool // the document may be there, behind credentials
}

// Prepare does the handshake now, so that it is no part of a case's latency. Any fault comes back with the case.
func (a *Agent) Prepare(ctx context.Context) { _, _ = a.await(ctx, nil) }

// contractFor returns the run's contract. A case's own credentials are tried only if the run's were refused.
func (a *Agent) contractFor(ctx context.Context, auth any) (*contract, error) {
	h, err := a.await(ctx, nil)
	if err == nil && h.denied && auth != nil {
		h, err = a.await(ctx, auth)
	}
	if err != nil {
		return nil, err
	}
	if h.err == nil {
		h.contract.announce.Do(func() {
			for _, note := range h.contract.notes {
				a.notify(note)
			}
		})
	}
	return h.contract, h.err
}

func (a *Agent) await(ctx context.Context, auth any) (*handshake, error) {
	key := ""
	if auth != nil {
		key = value.Text(auth)
	}
	a.mu.Lock()
	h := a.handshakes[key]
	if h == nil {
		h = &handshake{done: make(chan struct{})}
		a.handshakes[key] = h
		// It serves every case, so it must outlive the one that starts it.
		go a.shakeHands(context.WithoutCancel(ctx), h, key, auth)
	}
	a.mu.Unlock()
	select {
	case <-h.done:
		return h, nil
	case <-ctx.Done():
		fault := wire.Fault(ctx, a.endpoint.URL, ctx.Err())
		return nil, record.Faultf(fault.Verdict, fault.Code, "look for the OpenAPI document: %s", fault.Reason)
	}
}

func (a *Agent) shakeHands(ctx context.Context, h *handshake, key string, auth any) {
	defer close(h.done)
	session := a.endpoint.Open(&agent.Case{Metadata: map[string]any{"auth": auth}})
	why, started := "", time.Now()
	for _, u := range a.documentURLs() {
		asked, cancel := context.WithTimeout(ctx, documentTimeout)
		response, err := session.Do(asked, wire.Request{URL: u, Retry: httpclient.Retry{Tries: 3, FirstWait: 50 * time.Millisecond}})
		cancel()
		if err != nil && session.NeverSent() {
			// Nothing is known yet about an agent that is down, so the next case asks again.
			fault := record.AsFault(err)
			fault.Reason = strings.Replace(fault.Reason, u.Host+u.EscapedPath(), a.endpoint.URL.Host+a.endpoint.URL.EscapedPath(), 1)
			h.err = fault
			a.mu.Lock()
			delete(a.handshakes, key)
			a.mu.Unlock()
			return
		}
		var d *spec
		if err == nil {
			h.denied = h.denied || response.Status == http.StatusUnauthorized || response.Status == http.StatusForbidden
			d, err = readSpec(u, response)
		}
		if d != nil {
			h.denied = false
			h.contract, h.err = newContract(d, a.endpoint.URL)
			return
		}
		if err != nil {
			why = fmt.Sprintf(" (%v)", err)
		}
		if why != "" && time.Since(started) >= documentTimeout {
			break
		}
	}
	h.contract = bareContract(a.endpoint.URL, fmt.Sprintf("no OpenAPI document was found for %s%s; requests are sent unchecked", wire.Redact(a.endpoint.URL), why))
}

// documentURLs lists where to look: under the endpoint, then under each parent.
func (a *Agent) documentURLs() []*url.URL {
	endpoint := a.endpoint.URL
	if a.documentURL != "" {
		return []*url.URL{linkTo(endpoint, "", a.documentURL, false).url}
	}
	if isDocumentName(path.Base(endpoint.Path)) {
		return []*url.URL{endpoint}
	}
	var urls []*url.URL
	for dir := strings.TrimRight(endpoint.EscapedPath(), "/"); ; dir = dir[:strings.LastIndex(dir, "/")] {
		for _, name := range [...]string{"openapi.json", "openapi.yaml", "swagger.json"} {
			urls = append(urls, onOrigin(endpoint, dir+"/"+name))
		}
		if dir == "" {
			return urls
		}
	}
}

func isDocumentName(name string) bool {
	return among(name, "openapi.json openapi.yaml openapi.yml swagger.json swagger.yaml")
}

// onOrigin returns an escaped path, with any query, on the origin of base.
func onOrigin(base *url.URL, target string) *url.URL {
	u := &url.URL{Scheme: base.Scheme, Host: base.Host}
	u.RawPath, u.RawQuery, _ = strings.Cut(target, "?")
	var err error
	if u.Path, err = url.PathUnescape(u.RawPath); err != nil {
		u.Path, u.RawPath = u.RawPath, ""
	}
	return u
}

// readSpec returns neither a document nor an error when there simply is none at u.
func readSpec(u *url.URL, response *httpclient.Response) (*spec, error) {
	if status := response.Status; status == http.StatusUnauthorized || status == http.StatusForbidden || status >= http.StatusInternalServerError {
		return nil, fmt.Errorf("%s answered HTTP %d", u.Path, status)
	}
	text := bytes.TrimSpace(wire.Text(response))
	if response.Status != http.StatusOK || !bytes.Contains(text, []byte("paths")) || text[0] == '<' {
		return nil, nil
	}
	var root any
	if text[0] == '{' {
		// A key given twice, somewhere in a generated document, is no reason to refuse it.
		if err := decodeLeniently(text, &root); err != nil {
			return nil, fmt.Errorf("%s is not valid JSON: %w", u.Path, err)
		}
	} else {
		parsed, err := document.ParseYAML(u.Path, text)
		if err != nil {
			return nil, err
		}
		root = parsed.Value
	}
	top := object(root)
	if top["paths"] == nil || (top["openapi"] == nil && top["swagger"] == nil) {
		return nil, nil
	}
	return &spec{url: u, root: top}, nil
}
