// Package httpclient makes every outgoing HTTP request. TLS, redirects, retries and size limits live here.
package httpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// MaxBody bounds a reply that is read whole, after decompression.
const MaxBody = 16 << 20

const maxRedirects = 10

// ErrTooLarge reports a reply past MaxBody.
var ErrTooLarge = fmt.Errorf("the reply is larger than the limit of %d MiB", MaxBody>>20)

// Options configure a Client. The zero value trusts the system's roots and honours proxy variables.
type Options struct {
	TLS            TLS
	ConnectTimeout time.Duration // 10 s if zero
	NoProxy        bool
}

// Client is safe for concurrent use. A request's context is its only deadline.
type Client struct {
	transport *http.Transport
	// anonymous has no client certificate. It serves origins other than the one that a request's credentials are for.
	anonymous *http.Transport
}

// New fails if a certificate file cannot be used.
func New(options Options) (*Client, error) {
	tlsConfig, err := options.TLS.Config()
	if err != nil {
		return nil, err
	}
	if options.ConnectTimeout == 0 {
		options.ConnectTimeout = 10 * time.Second
	}
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: options.ConnectTimeout}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: options.ConnectTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 4096,
		// Shorter than common servers keep a connection (gunicorn: 2 s), because a POST
		// that meets a closing connection cannot be sent again.
		IdleConnTimeout:        1500 * time.Millisecond,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if !options.NoProxy {
		transport.Proxy = http.ProxyFromEnvironment
	}
	client := &Client{transport, transport}
	if len(tlsConfig.Certificates) > 0 {
		client.anonymous = transport.Clone()
		client.anonymous.TLSClientConfig.Certificates = nil
		client.anonymous.TLSNextProto = nil // the clone's would share the first transport's HTTP/2 connections
	}
	return client, nil
}

// Close drops the idle connections.
func (c *Client) Close() {
	c.transport.CloseIdleConnections()
	c.anonymous.CloseIdleConnections()
}

// Request is one logical request, which retries and redirects may send several times.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte

	// Credentials are headers that go only to the origin of CredentialsFor (of URL, if that is nil),
	// as does the client certificate.
	Credentials    http.Header
	CredentialsFor *url.URL
	IdempotencyKey string
	// StayOnOrigin refuses a redirect to another origin, for a request whose body is a secret.
	StayOnOrigin bool

	Retry    Retry
	Observer Observer // optional

	redirected bool
}

// Observer sees every exchange on the wire, each retry and redirect included.
type Observer interface {
	Sent(request *http.Request, body []byte)
	// Received gets a response or an error, or both if the body broke off.
	Received(response *Response, err error)
}

// Response is the last response to a Request.
type Response struct {
	Status int
	Header http.Header
	URL    *url.URL // after redirects
	Body   []byte
	// Redirected is set when a "see other" led here: the request was taken, and this is a GET's response.
	Redirected bool
	// Stream replaces Body in a 2xx response to Client.Stream. The caller bounds and closes it.
	Stream io.ReadCloser
}

// Do sends the request and reads the reply whole. Any status is a Response, not an error.
// When a retry is ruled out by the deadline, it returns both the last response and a *WaitError.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	return c.retry(ctx, request, readWhole)
}

// Stream is Do, except that the body of a 2xx response is left unread.
func (c *Client) Stream(ctx context.Context, request Request) (*Response, error) {
	return c.retry(ctx, request, func(raw *http.Response, response *Response) error {
		if raw.StatusCode/100 != 2 {
			return readWhole(raw, response)
		}
		response.Stream = raw.Body
		return nil
	})
}

type bodyReader func(*http.Response, *Response) error

func readWhole(raw *http.Response, response *Response) (err error) {
	defer raw.Body.Close()
	switch {
	case raw.ContentLength > MaxBody:
		return ErrTooLarge
	case raw.ContentLength >= 0:
		response.Body = make([]byte, raw.ContentLength)
		var n int
		n, err = io.ReadFull(raw.Body, response.Body)
		response.Body = response.Body[:n]
	default:
		response.Body, err = io.ReadAll(io.LimitReader(raw.Body, MaxBody+1))
	}
	if len(response.Body) > MaxBody {
		response.Body = nil
		return ErrTooLarge
	}
	if err != nil {
		return fmt.Errorf("the reply broke off: %w", err)
	}
	return nil
}

// follow sends the request and follows its redirects. It leaves in request the one that a retry
// should send: once a POST has been answered with "see other", that is a GET.
func (c *Client) follow(ctx context.Context, request *Request, read bodyReader) (*Response, error) {
	for range maxRedirects {
		response, err := c.exchange(ctx, request, read)
		if err != nil {
			return response, err
		}
		location := response.Header.Get("Location")
		switch response.Status {
		case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		default:
			return response, nil
		}
		next, err := request.URL.Parse(location)
		switch {
		case err != nil || location == "" || (next.Scheme != "http" && next.Scheme != "https"):
			shown, _, _ := strings.Cut(location[strings.LastIndex(location, "@")+1:], "?") // either may hold a credential
			return response, fmt.Errorf("%w: HTTP %d leads to %.200q", ErrRedirect, response.Status, shown)
		case request.StayOnOrigin && !SameOrigin(next, request.URL):
			return response, fmt.Errorf("%w: it would take a secret to %s", ErrRedirect, next.Host)
		}
		if seeOther(response.Status, request.URL, next) {
			request.Method, request.Body, request.IdempotencyKey, request.redirected = http.MethodGet, nil, "", true
		}
		request.URL = next
	}
	return nil, fmt.Errorf("%w: more than %d in a row", ErrRedirect, maxRedirects)
}

// seeOther tells a redirect to a request's outcome from one that only corrects its address. Browsers
// turn a moved POST into a GET, which would pass off an index page as the answer to a task never delivered.
func seeOther(status int, from, to *url.URL) bool {
	samePath := strings.TrimRight(from.Path, "/") == strings.TrimRight(to.Path, "/")
	corrects := samePath && from.RawQuery == to.RawQuery && from.String() != to.String()
	return status == http.StatusSeeOther || (status == http.StatusFound && !corrects)
}

// ErrRedirect reports a redirect that leads nowhere.
var ErrRedirect = errors.New("cannot follow the redirect")

func (c *Client) exchange(ctx context.Context, request *Request, read bodyReader) (*Response, error) {
	outgoing := request.outgoing(ctx)
	if request.Observer != nil {
		request.Observer.Sent(outgoing, request.Body)
	}
	var response *Response
	transport := c.anonymous
	if SameOrigin(request.URL, request.CredentialsFor) {
		transport = c.transport
	}
	raw, err := transport.RoundTrip(outgoing) //nolint:bodyclose // read closes it or hands it on
	if err == nil {
		response = &Response{Status: raw.StatusCode, Header: raw.Header, URL: request.URL, Redirected: request.redirected}
		err = read(raw, response)
	}
	if request.Observer != nil {
		request.Observer.Received(response, err)
	}
	return response, err
}

func (r *Request) outgoing(ctx context.Context) *http.Request {
	header := make(http.Header, len(r.Header)+len(r.Credentials)+2)
	header["User-Agent"] = []string{"agentv"}
	maps.Copy(header, r.Header)
	if SameOrigin(r.URL, r.CredentialsFor) {
		maps.Copy(header, r.Credentials)
	}
	if r.IdempotencyKey != "" {
		// Under its canonical spelling, net/http would resend the POST when a reused connection drops.
		header["idempotency-key"] = []string{r.IdempotencyKey}
	}
	outgoing := &http.Request{Method: r.Method, URL: r.URL, Header: header, Host: header.Get("Host")}
	if body := r.Body; len(body) > 0 {
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		outgoing.Body, _ = outgoing.GetBody()
		outgoing.ContentLength = int64(len(body))
	} else {
		header.Del("Content-Type")
	}
	return outgoing.WithContext(ctx)
}

// SameOrigin compares scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	}
	return "80"
}

// ParseURL accepts only an absolute http or https URL. Its error never repeats a password or the query.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		_, afterUser, hasUser := strings.Cut(text, "@")
		if hasUser {
			text = "…@" + afterUser
		}
		text, _, _ = strings.Cut(text, "?")
		return nil, fmt.Errorf("%q is not a URL that starts with http:// or https://", text)
	}
	return u, nil
}
