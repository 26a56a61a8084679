package detections

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
	"agentv/internal/value"
)

// Patience says how long a storage is waited for.
type Patience struct {
	Tries     int
	FirstWait time.Duration // between tries; it doubles
	CatchUp   time.Duration // for the watermark to reach an event's last id
}

// repeat calls try until it succeeds, fails for good or has had its tries.
func (p Patience) repeat(ctx context.Context, try func() error, passing func(error) bool) error {
	for n, wait := 1, p.FirstWait; ; n, wait = n+1, 2*wait {
		err := try()
		if err == nil || n >= p.Tries || !passing(err) || httpclient.Sleep(ctx, wait) != nil {
			return err
		}
	}
}

// Client is a Source over HTTP.
type Client struct {
	HTTP     *httpclient.Client
	URL      *url.URL
	Key      string
	Timeout  time.Duration // for each try, to the end of its reply
	Patience Patience
}

// refusal is a reply with a status other than 2xx.
type refusal struct {
	*outcome.Failure
	status int
}

func (r *refusal) Unwrap() error { return r.Failure }

func refusedWith(err error, statuses ...int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(statuses, r.status)
}

// Watermark implements Source.
func (c *Client) Watermark(ctx context.Context) (*int64, error) {
	body, err := c.whole(ctx, "detections/max_id", nil)
	// A storage with a route for /detections/{id} takes "max_id" for a bad id.
	if refusedWith(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented, http.StatusBadRequest, http.StatusUnprocessableEntity) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	reply, _ := value.Parse(body)
	given, found := value.Path{"max_id"}.Get(reply)
	if id, whole := given.(int64); whole || (found && given == nil) {
		return &id, nil
	}
	if found {
		return nil, breachf("the storage gave %.40s as its max_id, which is no 64-bit whole number", value.JSON(given))
	}
	return nil, nil
}

// Summary implements Source.
func (c *Client) Summary(ctx context.Context, ids Range) ([]byte, error) {
	return c.whole(ctx, "detections/summary", ids.values())
}

// Rows implements Source.
func (c *Client) Rows(ctx context.Context, query Query, read func(io.Reader) error) error {
	return c.get(ctx, "detections", query.values(), read)
}

func (c *Client) whole(ctx context.Context, path string, query url.Values) (body []byte, err error) {
	err = c.get(ctx, path, query, func(reply io.Reader) error {
		body, err = ReadWhole(reply)
		return err
	})
	return body, err
}

// ReadWhole reads a reply that is small enough to hold.
func ReadWhole(reply io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(reply, httpclient.MaxBody+1))
	if len(body) > httpclient.MaxBody {
		return nil, failf(contractError, record.InfraResourceExhausted, "from the storage, %v", httpclient.ErrTooLarge)
	}
	return body, err
}

// get retries here rather than in httpclient, because a reply can also break off while it is being read.
func (c *Client) get(ctx context.Context, path string, query url.Values, read func(io.Reader) error) error {
	request := httpclient.Request{Method: http.MethodGet, URL: c.URL.JoinPath(path), Retry: httpclient.Retry{Tries: 1}}
	if request.URL.Path[0] != '/' {
		request.URL.Path = "/" + request.URL.Path
	}
	all := c.URL.Query()
	maps.Copy(all, query)
	request.URL.RawQuery, request.Credentials = all.Encode(), httpclient.BasicAuth(c.URL)
	if c.Key != "" {
		request.Credentials.Set("X-API-Key", c.Key)
	}
	return c.Patience.repeat(ctx, func() error { return c.try(ctx, request, read) }, func(err error) bool {
		if r, refused := errors.AsType[*refusal](err); refused {
			return r.status == http.StatusTooManyRequests || (r.status >= 500 && r.status != http.StatusNotImplemented)
		}
		failure, _ := errors.AsType[*outcome.Failure](err)
		return failure != nil && failure.Type == connectionError
	})
}

func (c *Client) try(ctx context.Context, request httpclient.Request, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	response, err := c.HTTP.Stream(ctx, request)
	switch {
	case response != nil && response.Stream != nil:
		defer response.Stream.Close()
		err = read(response.Stream)
	case response != nil && response.Status >= 400, err == nil:
		return refuse(request.URL, response)
	}
	if _, explained := errors.AsType[*outcome.Failure](err); err == nil || (explained && ctx.Err() == nil) {
		return err
	}
	if ctx.Err() != nil {
		return failf(connectionError, record.InfraTimeout, "the storage did not answer GET %s within %s", request.URL.Path, c.Timeout)
	}
	return failf(connectionError, record.InfraConnectionFailed, "cannot read GET %s from the storage at %s: %v", request.URL.Path, c.URL.Host, err)
}

func refuse(asked *url.URL, response *httpclient.Response) error {
	code, hint := record.ParityProtocolViolation, ""
	switch status := response.Status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		code, hint = record.SecurityUnauthorizedAccess, " (check APM_API_KEY)"
	case status == http.StatusTooManyRequests:
		code = record.InfraResourceExhausted
	case status >= 500:
		code = record.InfraConnectionFailed
	}
	return &refusal{failf(httpError, code, "the storage answered GET %s with HTTP %d%s: %s",
		asked.Path, response.Status, hint, record.Clip(string(response.Body), 200)), response.Status}
}
