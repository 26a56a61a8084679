package document

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

const byteOrderMark = "\ufeff"

// Line is one line of a text file, without its ending. Text is valid until the next line is read.
type Line struct {
	Number int
	Text   []byte
}

// Lines streams a text file whose lines end in LF, CRLF or CR.
// It goes on after a line that is not text, and ends after any other error.
func Lines(path string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer file.Close()
		scanner := bufio.NewScanner(Text(file))
		scanner.Buffer(nil, MaxBytes)
		scanner.Split(splitLines())
		number := 1
		for ; scanner.Scan(); number++ {
			// Files that were joined end to end have a mark at each seam.
			text := bytes.TrimPrefix(scanner.Bytes(), []byte(byteOrderMark))
			if !yield(Line{number, text}, CheckText(path, number, text)) {
				return
			}
		}
		err = scanner.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = fmt.Errorf("the line is longer than the limit of %d MiB, and nothing after it was read", MaxBytes>>20)
		}
		if err != nil {
			yield(Line{Number: number}, &Error{path, number, err})
		}
	}
}

// splitLines remembers how far it has searched, so that a long line is scanned once.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		end := searched
		for end < len(data) && data[end] != '\n' && data[end] != '\r' {
			end++
		}
		if len(data) == 0 || (!atEOF && (end == len(data) || string(data[end:]) == "\r")) {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(data[end:], []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

// IsJSONLines tells by the file's extension.
func IsJSONLines(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".jsonl" || extension == ".ndjson"
}

// JSONLines streams the documents of a JSON Lines file, and passes over empty lines.
// It goes on after a line that does not parse.
func JSONLines(path string) iter.Seq2[*Document, error] {
	return func(yield func(*Document, error) bool) {
		for line, err := range Lines(path) {
			var d *Document
			if err == nil {
				if len(bytes.TrimSpace(line.Text)) == 0 {
					continue
				}
				d, err = ParseJSON(path, line.Number, bytes.Clone(line.Text))
				if err != nil && len(bytes.TrimSpace(line.Text)) == 1 {
					err = &Error{path, line.Number, errors.New("in JSON Lines, each line is one whole value; this one is spread over several")}
				}
			}
			if !yield(d, err) {
				return
			}
		}
	}
}
