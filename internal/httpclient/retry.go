package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"time"
)

// Retry says when a request is sent again. By default a GET is retried after any passing fault,
// and any other method only when the server certainly did not take it.
// A refusal that carries Retry-After is retried until the context's deadline, if it has one.
type Retry struct {
	Repeatable  bool          // treat this request like a GET: sending it twice does no harm
	Tries       int           // 3 if zero
	FirstWait   time.Duration // 200 ms if zero; it doubles with each try
	LongestWait time.Duration // 30 s if zero
}

// shortestWait keeps "Retry-After: 0" from becoming a busy loop.
const shortestWait = 50 * time.Millisecond

// WaitError reports that the server asked for a wait that would pass the deadline.
type WaitError struct {
	Status int
	Wait   time.Duration
}

func (e *WaitError) Error() string {
	return fmt.Sprintf("HTTP %d with Retry-After of %s, which would pass the deadline", e.Status, e.Wait.Round(time.Second))
}

func (c *Client) retry(ctx context.Context, request Request, read bodyReader) (*Response, error) {
	if request.CredentialsFor == nil {
		request.CredentialsFor = request.URL
	}
	deadline, bounded := ctx.Deadline()
	triesLeft := cmp.Or(request.Retry.Tries, 3)
	backoff := cmp.Or(request.Retry.FirstWait, 200*time.Millisecond)
	for {
		response, err := c.follow(ctx, &request, read)
		if ctx.Err() != nil || !request.worthRetrying(response, err) {
			return response, err
		}
		wait, asked := time.Duration(0), false
		if err == nil {
			wait, asked = RetryAfter(response.Header)
		}
		if !asked || !bounded {
			if triesLeft--; triesLeft <= 0 {
				return response, err
			}
		}
		if asked {
			wait = max(wait, shortestWait)
		} else {
			wait = backoff + rand.N(backoff/4+1)
			backoff = min(2*backoff, cmp.Or(request.Retry.LongestWait, 30*time.Second))
		}
		if bounded && time.Until(deadline) < wait {
			if asked {
				err = &WaitError{response.Status, wait}
			}
			return response, err
		}
		if err := Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func (r *Request) worthRetrying(response *Response, err error) bool {
	repeatable := r.Retry.Repeatable || r.Method == http.MethodGet
	if err != nil {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		lasting := untrusted || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrRedirect)
		return notConnected(err) || (repeatable && !lasting)
	}
	switch response.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return true
	case http.StatusConflict:
		_, asked := RetryAfter(response.Header)
		return asked
	case http.StatusNotImplemented:
		return false
	}
	return repeatable && (response.Status >= 500 || response.Status == http.StatusRequestTimeout)
}

// NeverSent reports whether an error shows that the server cannot have seen the request.
func NeverSent(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return untrusted || notTLS || notConnected(err)
}

func notConnected(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	// net/http does not export the second error, which it gives only for a connection closed before use.
	return (ok && (network.Op == "dial" || network.Op == "proxyconnect")) || err.Error() == "http: server closed idle connection"
}

// RetryAfter reads the header of that name, as seconds or as a date.
func RetryAfter(header http.Header) (time.Duration, bool) {
	const longest = 1e9 // seconds; more would overflow a Duration
	text := header.Get("Retry-After")
	if text == "" {
		return 0, false
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longest) * float64(time.Second)), true
	}
	date, err := http.ParseTime(text)
	return max(time.Until(date), 0), err == nil
}

// Sleep waits, or returns the context's error.
func Sleep(ctx context.Context, wait time.Duration) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
