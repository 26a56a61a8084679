package httpserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// ErrorStyle is the shape of a server's error bodies.
type ErrorStyle int

const (
	// PlainErrors are {"error": text}. A bad request is a 400.
	PlainErrors ErrorStyle = iota
	// DetailErrors are {"detail": text}. A bad request is a 422, whose detail lists {type, loc, msg, input}.
	DetailErrors
)

const (
	internalFault = "the server failed; its log has the cause"
	// maxProblems keeps a large bad body from being answered with a larger one.
	maxProblems = 20
	maxEchoed   = 200
)

// Error is a refusal that a handler returns.
type Error struct {
	Status  int
	Message string
	Detail  any // under DetailErrors, sent in place of Message
	Header  http.Header
}

// Errorf returns an *Error.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses one part of a request, such as "body.min_id", as the request's schema would.
func Invalid(location string, input any, message string) error {
	return invalid([]*huma.ErrorDetail{{Location: location, Value: input, Message: message}})
}

func (e *Error) Error() string { return e.Message }

// GetStatus makes an Error a huma.StatusError.
func (e *Error) GetStatus() int { return e.Status }

// GetHeaders makes an Error a huma.HeadersError.
func (e *Error) GetHeaders() http.Header { return e.Header }

// PlainError is the body of an error under PlainErrors.
type PlainError struct {
	Error string `json:"error"`
}

// DetailError is the body of an error under DetailErrors.
type DetailError struct {
	Detail any `json:"detail" doc:"Text, an object with a message or, in a 422, a list of {type, loc, msg, input}."`
}

type problem struct {
	Type  string   `json:"type"`
	Loc   []string `json:"loc"`
	Msg   string   `json:"msg"`
	Input any      `json:"input"`
}

func invalid(details []*huma.ErrorDetail) *Error {
	var problems []problem
	var messages []string
	for _, detail := range details[:min(len(details), maxProblems)] {
		if detail == nil {
			continue
		}
		steps := strings.FieldsFunc(detail.Location, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		problems = append(problems, problem{"value_error", steps, detail.Message, echo(detail.Value)})
		messages = append(messages, strings.TrimPrefix(detail.Location+": "+detail.Message, ": "))
	}
	return &Error{Status: http.StatusUnprocessableEntity, Message: strings.Join(messages, "; "), Detail: problems}
}

// echo returns a small input, and nothing for one that could be large or that JSON cannot hold.
func echo(input any) any {
	switch v := input.(type) {
	case bool, int, int64:
		return v
	case string:
		if len(v) <= maxEchoed {
			return v
		}
	}
	return nil
}

func (style ErrorStyle) invalid() int {
	if style == DetailErrors {
		return http.StatusUnprocessableEntity
	}
	return http.StatusBadRequest
}

func (style ErrorStyle) status(status int) int {
	if status == http.StatusBadRequest || status == http.StatusUnprocessableEntity {
		return style.invalid()
	}
	return status
}

func (style ErrorStyle) body(e *Error) any {
	switch {
	case style == PlainErrors:
		return PlainError{e.Message}
	case e.Detail != nil:
		return DetailError{e.Detail}
	case style.status(e.Status) == style.invalid():
		return DetailError{[]problem{{Type: "value_error", Loc: []string{"body"}, Msg: e.Message}}}
	}
	return DetailError{e.Message}
}

// reshapeError replaces huma's error bodies for this server alone, where huma.NewError would do so for both.
func (s *Server) reshapeError(ctx huma.Context, _ string, body any) (any, error) {
	var refusal *Error
	switch e := body.(type) {
	case *Error:
		refusal = e
	case *huma.ErrorModel:
		refusal = &Error{Status: e.Status, Message: e.Detail}
		if e.Status == http.StatusUnsupportedMediaType {
			refusal.Message = "send the body as JSON, with Content-Type: application/json"
		} else if len(e.Errors) > 0 && s.options.Errors.status(e.Status) == s.options.Errors.invalid() {
			refusal = invalid(e.Errors)
		}
	default:
		return body, nil
	}
	ctx.SetHeader("Content-Type", jsonType)
	return s.options.Errors.body(refusal), nil
}

func (s *Server) asError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	if s.options.StatusOf != nil {
		if status := s.options.StatusOf(err); status != 0 {
			return &Error{Status: status, Message: err.Error()}
		}
	}
	if !errors.Is(err, context.Canceled) {
		s.options.Log.Error("a request failed", "error", err)
	}
	return s.options.Fault
}

// WriteError answers from a handler on Mux as a route does that returns err.
func (s *Server) WriteError(w http.ResponseWriter, err error) {
	refusal := s.asError(err)
	maps.Copy(w.Header(), refusal.Header)
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(s.options.Errors.status(refusal.Status))
	_ = marshal(w, s.options.Errors.body(refusal)) // the client may have gone
}
