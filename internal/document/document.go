// Package document reads the JSON and YAML files that people write, and knows the line of every part.
package document

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentv/internal/value"
)

// MaxBytes bounds a file that is read whole, and a line of one that is streamed.
const MaxBytes = 32 << 20

// Error names a file, a line in it (0 if unknown) and what is wrong there.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// ErrEncoding reports bytes that are not text in an encoding we read.
var ErrEncoding = errors.New("this is not UTF-8, nor UTF-16 with a byte order mark; save the file as UTF-8")

// Text turns UTF-8, or UTF-16 with a byte order mark, into UTF-8. CheckText finds anything else.
func Text(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// CheckText returns an *Error at the first line that is not UTF-8.
func CheckText(file string, firstLine int, text []byte) error {
	line := firstLine
	for each := range bytes.Lines(text) {
		if !utf8.Valid(each) {
			return &Error{file, line, ErrEncoding}
		}
		if bytes.IndexByte(each, 0) >= 0 {
			return &Error{file, line, fmt.Errorf("the line holds a NUL byte, so %w", ErrEncoding)}
		}
		line++
	}
	return nil
}

// ReadText reads a whole text file of at most MaxBytes.
func ReadText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(Text(file), MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxBytes {
		return nil, &Error{File: path, Err: fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)}
	}
	return text, CheckText(path, 1, text)
}

// Document is a parsed file, or one line of a JSON Lines file.
type Document struct {
	File  string
	Value any

	firstLine int
	text      []byte
	yaml      *yaml.Node // nil for JSON
	places    *places
}

// Read parses a .yaml or .yml file as YAML and any other as JSON.
func Read(path string) (*Document, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, 1, text)
}

// Parse parses what a person wrote, as YAML or JSON by the file's extension.
// Unlike ParseYAML it refuses YAML that is valid but loses text for want of quotes.
func Parse(file string, firstLine int, text []byte) (*Document, error) {
	if IsYAML(file) {
		return parseYAML(text, &yamlReader{file: file, strict: true})
	}
	return ParseJSON(file, firstLine, text)
}

// IsYAML tells by the file's extension.
func IsYAML(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".yaml" || extension == ".yml"
}

// ParseJSON parses text, which starts at firstLine of file; with 0, errors name no line. It keeps text.
func ParseJSON(file string, firstLine int, text []byte) (*Document, error) {
	d := &Document{File: file, firstLine: firstLine, text: text, places: &places{}}
	var err error
	d.Value, err = value.Parse(text)
	if syntax, ok := errors.AsType[*value.SyntaxError](err); ok {
		return nil, &Error{file, d.lineAfter(firstLine, text[:min(syntax.Offset, len(text))]), withJSONHint(syntax.Err, text, syntax.Offset)}
	}
	return d, nil
}

// FirstLine is the line of its file at which the document starts.
func (d *Document) FirstLine() int { return d.firstLine }

// JSON returns the document as it was read, on one line.
func (d *Document) JSON() []byte {
	if d.yaml == nil {
		if compact := jsontext.Value(bytes.Clone(d.text)); compact.Compact() == nil {
			return compact
		}
	}
	return value.JSON(d.Value)
}

// Errorf returns an *Error at the line of the given part.
func (d *Document) Errorf(at value.Path, format string, args ...any) error {
	return &Error{d.File, d.Line(at), fmt.Errorf(format, args...)}
}
