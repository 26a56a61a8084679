package inspection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"agentv/internal/config"
	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// ProbeURL returns the given URL, with path if it has none, or else that path on the service that env describes.
func ProbeURL(env config.Env, given, path string) (*url.URL, error) {
	if given == "" {
		v := &variables{env: env}
		host, port := v.address()
		if err := errors.Join(v.faults...); err != nil {
			return nil, err
		}
		if host = strings.Trim(host, "[]"); net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		given = "http://" + net.JoinHostPort(host, strconv.Itoa(port))
	}
	target, err := httpclient.ParseURL(given)
	if err == nil && strings.Trim(target.Path, "/") == "" {
		target.Path = path
	}
	return target, err
}

// Probe asks once, and returns the start of an answer with the status 200.
func Probe(ctx context.Context, target *url.URL, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	client, err := httpclient.New(httpclient.Options{NoProxy: true})
	if err != nil {
		return "", err
	}
	defer client.Close()
	response, err := client.Do(ctx, httpclient.Request{Method: http.MethodGet, URL: target, Retry: httpclient.Retry{Tries: 1}})
	if err != nil {
		return "", fmt.Errorf("%s: %w", target.Redacted(), err)
	}
	answer := record.Clip(strings.TrimSpace(string(response.Body)), 1000)
	if response.Status != http.StatusOK {
		return "", fmt.Errorf("%s answered HTTP %d: %s", target.Redacted(), response.Status, answer)
	}
	return answer, nil
}
