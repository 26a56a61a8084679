package value

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
)

// MaxDepth bounds the nesting of every value read from outside.
const MaxDepth = 200

// ErrTooDeep reports nesting past MaxDepth.
var ErrTooDeep = fmt.Errorf("nested more than %d levels deep", MaxDepth)

// SyntaxError says where a text stops being JSON.
type SyntaxError struct {
	Offset int
	Err    error
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%v at byte %d", e.Err, e.Offset) }
func (e *SyntaxError) Unwrap() error { return e.Err }

type parser struct {
	decoder jsontext.Decoder
	names   map[string]string // object keys repeat, so each is allocated once
}

const maxNamesKept = 512

var parsers = sync.Pool{New: func() any { return &parser{names: map[string]string{}} }}

// Parse reads exactly one JSON value. A key given twice is an error, since
// either reading of it could be the wrong one. Errors are *SyntaxError.
func Parse(text []byte) (any, error) {
	p, _ := parsers.Get().(*parser)
	defer func() {
		p.decoder.Reset(new(bytes.Buffer))
		parsers.Put(p)
	}()
	p.decoder.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := p.value(0)
	offset := int(p.decoder.InputOffset())
	if err == nil {
		rest := bytes.TrimLeft(text[offset:], " \t\r\n")
		if len(rest) == 0 {
			return v, nil
		}
		offset, err = len(text)-len(rest), errors.New("more text follows the JSON value")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntax.ByteOffset), syntax.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		offset, err = len(text), errors.New("the JSON ends too early")
	}
	return nil, &SyntaxError{Offset: offset, Err: err}
}

func (p *parser) value(depth int) (any, error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return p.object(depth)
	case '[':
		return p.list(depth)
	case '"':
		return token.String(), nil
	case '0':
		return ParseNumber(token.String())
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func (p *parser) object(depth int) (any, error) {
	fields := map[string]any{}
	for p.decoder.PeekKind() != '}' {
		name, err := p.name()
		if err != nil {
			return nil, err
		}
		if _, repeated := fields[name]; repeated {
			return nil, fmt.Errorf("the key %q is given twice", name)
		}
		if fields[name], err = p.value(depth + 1); err != nil {
			return nil, err
		}
	}
	_, err := p.decoder.ReadToken()
	return fields, err
}

func (p *parser) name() (string, error) {
	quoted, err := p.decoder.ReadValue()
	if err != nil {
		return "", err
	}
	if name, known := p.names[string(quoted)]; known {
		return name, nil
	}
	unquoted, _ := jsontext.AppendUnquote(nil, quoted) // the only fault left is invalid UTF-8, which it replaces
	name := string(unquoted)
	if len(quoted) <= 64 {
		if len(p.names) >= maxNamesKept {
			clear(p.names)
		}
		p.names[string(quoted)] = name
	}
	return name, nil
}

func (p *parser) list(depth int) (any, error) {
	items := []any{}
	for p.decoder.PeekKind() != ']' {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := p.decoder.ReadToken()
	return items, err
}

// ParseNumber reads a number written as in JSON.
func ParseNumber(text string) (any, error) {
	whole := true
	for _, c := range []byte(text) {
		whole = whole && c != '.' && c != 'e' && c != 'E'
	}
	if whole {
		n, err := strconv.ParseInt(text, 10, 64)
		if errors.Is(err, strconv.ErrRange) {
			return BigInt(text), nil
		}
		return n, err
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("the number %.40s is out of range", text)
	}
	return f, nil
}

// Encoding is how the program writes JSON: keys in order, so that equal values give equal bytes.
var Encoding = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// JSON encodes v. What JSON cannot hold, such as NaN, is written as text.
func JSON(v any) []byte {
	encoded, err := json.Marshal(v, Encoding)
	if err != nil {
		encoded, _ = jsontext.AppendQuote(nil, fmt.Sprint(v))
	}
	return encoded
}

// Decoding makes json.Unmarshal fill fields of type any with values of this package.
var Decoding = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, v *any) error {
		if decoder.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		token, err := decoder.ReadToken()
		if err == nil {
			*v, err = ParseNumber(token.String())
		}
		return err
	})),
)
