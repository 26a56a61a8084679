package detections

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"strconv"

	"agentv/internal/httpclient"
	"agentv/internal/record"
)

const (
	maxLabelBytes = 256
	// A quoted row leaves out what is larger, such as an embedded image.
	maxFieldBytes = 1 << 10
	maxRowBytes   = 4 << 10
	// A float32 confidence of 1 can arrive a little above it.
	highestConfidence = 1.000001
)

// row is the detection that is being read. Its slices are reused for the next.
type row struct {
	id, frame       int64
	hasID, hasFrame bool
	label           []byte // as JSON
	confidence      float64
	text            []byte // the whole row as JSON
}

// readRows counts a JSON array of the detections in ids. It stops after limit rows.
func readRows(reply io.Reader, ids Range, limit int64, into *Window) error {
	source := &boundedReader{R: reply, N: httpclient.MaxBody}
	decoder := jsontext.NewDecoder(source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err := readArray(decoder, func(r *row) (bool, error) {
		if source.N = httpclient.MaxBody; r.hasID && !ids.holds(r.id) {
			return false, breachf("the storage sent detection %d when asked for %s", r.id, ids)
		}
		err := into.add(r)
		return into.Rows < limit, err
	})
	if _, syntactic := errors.AsType[*jsontext.SyntacticError](err); source.failed != nil {
		return source.failed
	} else if source.N <= 0 {
		return failf(contractError, record.InfraResourceExhausted, "a detection is larger than %d MiB", httpclient.MaxBody>>20)
	} else if syntactic || errors.Is(err, io.EOF) {
		return breachf("the storage's detections are not whole JSON: %v", err)
	}
	return err
}

// boundedReader tells a connection that broke from text that is wrong.
type boundedReader struct {
	io.LimitedReader
	failed error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.LimitedReader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failed = err
	}
	return n, err
}

func readArray(decoder *jsontext.Decoder, take func(*row) (more bool, err error)) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '[' {
		return breachf("the storage's detections are not a JSON array")
	}
	var r row
	for {
		if token, err = decoder.ReadToken(); err != nil {
			return err
		}
		if token.Kind() == ']' {
			_, _ = decoder.ReadToken() // reaching the reply's end lets its connection be used again
			return nil
		}
		if token.Kind() != '{' {
			return breachf("the storage sent a detection that is not an object")
		}
		if err := r.read(decoder); err != nil {
			return err
		}
		if more, err := take(&r); !more || err != nil {
			return err
		}
	}
}

// read takes the fields of an object that has been opened. It allocates nothing, since it runs for every row.
func (r *row) read(decoder *jsontext.Decoder) error {
	*r = row{label: r.label[:0], text: r.text[:0], confidence: -1}
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		start := len(r.text)
		r.text = append(append(append(r.text, ','), name...), ':')
		field, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if needed := r.note(r.text[start+1:len(r.text)-1], field); len(field) > maxFieldBytes || (!needed && len(r.text)+len(field) > maxRowBytes) {
			r.text = r.text[:start]
		} else {
			r.text = append(r.text, field...)
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	if len(r.text) > 0 {
		r.text[0] = '{'
		r.text = append(r.text, '}')
	}
	if len(r.label) == 0 || !(r.confidence >= 0 && r.confidence <= highestConfidence) {
		return breachf("a detection needs a label of at most %d bytes and a confidence from 0 to 1: %.200s", maxLabelBytes, r.text)
	}
	return nil
}

// note keeps a field that the rules read, and reports whether it is one.
func (r *row) note(name []byte, field jsontext.Value) bool {
	switch string(name) {
	case `"id"`:
		r.id, r.hasID = whole(field)
	case `"frame_id"`:
		r.frame, r.hasFrame = whole(field)
	case `"label"`:
		// Some detectors send the class's number.
		if kind := field.Kind(); (kind == '"' || kind == '0') && len(field) <= maxLabelBytes+2 {
			r.label = append(r.label[:0], field...)
		}
	case `"confidence"`:
		// Some databases send a decimal as text.
		if confidence, err := strconv.ParseFloat(string(bytes.Trim(field, `"`)), 64); err == nil {
			r.confidence = confidence
		}
	default:
		return false
	}
	return true
}

func whole(field jsontext.Value) (int64, bool) {
	if field.Kind() != '0' {
		return 0, false
	}
	n, err := strconv.ParseInt(string(field), 10, 64)
	return n, err == nil
}
