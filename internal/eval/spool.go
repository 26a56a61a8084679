package eval

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
)

// spool is a scratch file of byte strings, which keeps a long list of them out of memory.
type spool struct {
	file   *os.File
	writer *bufio.Writer
	size   int64
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "agentv-")
	if err != nil {
		return nil, fmt.Errorf("create a scratch file: %w", err)
	}
	os.Remove(file.Name()) // where the system allows it, so that nothing is left after a kill
	return &spool{file: file, writer: bufio.NewWriterSize(file, 64<<10)}, nil
}

// add returns the entry's offset. A failed write is reported by the next read.
func (s *spool) add(entry []byte) (offset int64) {
	offset = s.size
	header, _ := s.writer.Write(binary.AppendUvarint(s.writer.AvailableBuffer(), uint64(len(entry))))
	_, _ = s.writer.Write(entry)
	s.size += int64(header + len(entry))
	return offset
}

// from yields the entries from an offset on, each in memory of its own.
func (s *spool) from(offset int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		err := s.writer.Flush()
		reader := bufio.NewReaderSize(io.NewSectionReader(s.file, offset, s.size-offset), 16<<10)
		for err == nil {
			var length uint64
			if length, err = binary.ReadUvarint(reader); errors.Is(err, io.EOF) {
				return
			}
			entry := make([]byte, length)
			if err == nil {
				_, err = io.ReadFull(reader, entry)
			}
			if err == nil && !yield(entry, nil) {
				return
			}
		}
		yield(nil, fmt.Errorf("use a scratch file: %w", err))
	}
}

func (s *spool) close() {
	s.file.Close()
	os.Remove(s.file.Name())
}
