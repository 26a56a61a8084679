package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"agentv/internal/httpclient"
	"agentv/internal/record"
)

// Fault explains an error from sending to u, or from reading its stream. A *record.Fault stays as it is.
func Fault(ctx context.Context, u *url.URL, err error) *record.Fault {
	if fault, ok := errors.AsType[*record.Fault](err); ok {
		return fault
	}
	fault := func(code record.Code, format string, args ...any) *record.Fault {
		return record.Faultf(record.Error, code, "%s: %s", Redact(u), fmt.Sprintf(format, args...))
	}
	_, mustWait := errors.AsType[*httpclient.WaitError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case mustWait, errors.Is(err, httpclient.ErrTooLarge):
		return fault(record.InfraResourceExhausted, "%v", err)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fault(record.InfraTimeout, "no answer before the deadline; a slow agent needs a longer --timeout")
	case ctx.Err() != nil:
		return fault(record.UnknownFailure, "interrupted")
	case errors.Is(err, httpclient.ErrRedirect):
		return fault(record.ParityProtocolViolation, "%v", err)
	case untrusted:
		return fault(record.InfraConnectionFailed, "%v; for a private CA, pass --ca-cert", err)
	case notTLS:
		return fault(record.InfraConnectionFailed, "the server does not speak TLS; try http://")
	case network != nil && network.Op == "remote error":
		return fault(record.InfraConnectionFailed, "%v; the server may want a client certificate (--client-cert, --client-key)", err)
	case network != nil && network.Op == "dial":
		return fault(record.InfraConnectionFailed, "cannot connect (%v); is the agent running at this address?", network.Err)
	}
	return fault(record.InfraConnectionFailed, "the connection broke (%v)", err)
}

// StatusFault explains a response that is not 2xx, and is nil for one that is.
func StatusFault(response *httpclient.Response) *record.Fault {
	code, hint := record.ParityProtocolViolation, ""
	switch status := response.Status; {
	case status/100 == 2:
		return nil
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		code, hint = record.SecurityUnauthorizedAccess, "; check the credentials (OPENAPI_TOKEN, --header or auth)"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		hint = "; check the path of the agent's URL"
	case status == http.StatusRequestTimeout, status == http.StatusGatewayTimeout:
		code = record.InfraTimeout
	case status == http.StatusTooManyRequests:
		code, hint = record.InfraResourceExhausted, "; lower --concurrency or set --rate"
	case status == http.StatusRequestEntityTooLarge:
		code = record.InfraResourceExhausted
	case status >= http.StatusInternalServerError:
		code = record.InfraConnectionFailed
	}
	status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status)))
	return record.Faultf(record.Error, code, "%s answered %s%s%s", Redact(response.URL), status, excerpt(response), hint)
}

// Malformed is the fault for a reply that does not follow its protocol.
func Malformed(format string, args ...any) *record.Fault {
	return record.Faultf(record.Error, record.ParityProtocolViolation, format, args...)
}

func excerpt(response *httpclient.Response) string {
	text := Text(response)
	if len(text) == 0 || isHTML(response, text) {
		return ""
	}
	return ": " + strings.Join(strings.Fields(record.Clip(string(text), 300)), " ")
}
