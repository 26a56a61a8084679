package action

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"path/filepath"
	"strings"

	"agentv/internal/eval/agent"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/httpclient"
)

// Socket connects to an agent at tcp:HOST:PORT or unix:PATH. Each turn is a connection, with one line of JSON each way.
func Socket(target agent.Target, shared agent.Shared) (agent.Agent, error) {
	address, err := ParseAddress(target.Endpoint, shared.Project.Root)
	if err != nil {
		return nil, err
	}
	if address.Scheme == "unix" && !target.Trusted {
		return nil, errors.New("a scenario or a request cannot name a unix socket as its agent")
	}
	send := func(ctx context.Context, r request) (agent.Reply, error) {
		line, err := tradeLines(ctx, address, r.body)
		if err != nil {
			return agent.Reply{}, wire.Fault(ctx, address, err)
		}
		return decode(&httpclient.Response{URL: address, Body: line})
	}
	return newSpeaker(target, func(*agent.Case) exchange { return send })
}

// ParseAddress reads a socket agent's endpoint; a relative path starts at root. It puts the network in Scheme and the address in Opaque.
func ParseAddress(endpoint, root string) (*url.URL, error) {
	endpoint = strings.TrimSpace(endpoint)
	if path, isUnix := strings.CutPrefix(endpoint, "unix:"); isUnix && path != "" {
		if path = strings.TrimPrefix(path, "//"); !filepath.IsAbs(path) && !strings.HasPrefix(path, "@") {
			path = filepath.Join(root, path)
		}
		return &url.URL{Scheme: "unix", Opaque: path}, nil
	}
	hostPort := strings.TrimPrefix(strings.TrimPrefix(endpoint, "tcp:"), "//")
	if _, port, err := net.SplitHostPort(hostPort); err != nil || port == "" || strings.Contains(hostPort, "/") {
		return nil, fmt.Errorf("%q is not a socket address such as tcp:HOST:PORT or unix:PATH", endpoint)
	}
	return &url.URL{Scheme: "tcp", Opaque: hostPort}, nil
}

func tradeLines(ctx context.Context, address *url.URL, line []byte) ([]byte, error) {
	connection, err := new(net.Dialer).DialContext(ctx, address.Scheme, address.Opaque)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	// An agent may answer and hang up without reading it all, so a failed write matters only if no reply comes.
	_, writeErr := connection.Write(append(line, '\n'))
	reply, err := bufio.NewReader(io.LimitReader(connection, httpclient.MaxBody+1)).ReadBytes('\n')
	switch {
	case len(reply) > httpclient.MaxBody:
		return nil, httpclient.ErrTooLarge
	case err == nil, errors.Is(err, io.EOF) && len(bytes.TrimSpace(reply)) > 0:
		return reply, nil
	case errors.Is(err, io.EOF):
		err = errors.New("the agent hung up without a reply")
	}
	return nil, cmp.Or(writeErr, err)
}
