package lint

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"agentv/internal/config"
	"agentv/internal/document"
	"agentv/internal/eval/scenario"
	"agentv/internal/value"
)

// fix sets the mode of each prose check in a file to judge, changes no other byte, and returns how many it set.
func fix(file scenario.File, loader scenario.Loader) (fixed int, err error) {
	prose := findProse(file, loader)
	if len(prose) == 0 {
		return 0, nil
	}
	err = rewrite(file.Path, func(text []byte) ([]byte, error) {
		pieces := [][]byte{text}
		if document.IsJSONLines(file.Path) {
			pieces = linePattern.FindAll(text, -1)
		}
		for i, piece := range pieces {
			if checks := prose[i+1]; checks != nil {
				edited, count, err := toJudge(file.Path, i+1, piece, checks)
				if err != nil {
					return nil, err
				}
				pieces[i], fixed = edited, fixed+count
			}
		}
		if fixed == 0 {
			return nil, errors.New("the mode of its prose checks is written through an anchor or an alias; set it to judge by hand")
		}
		return bytes.Join(pieces, nil), nil
	})
	return fixed, err
}

var linePattern = regexp.MustCompile(`[^\r\n]*(?:\r\n?|\n|$)`)

// findProse lists the prose checks by the line at which their scenario starts.
func findProse(file scenario.File, loader scenario.Loader) map[int][]scenario.Check {
	prose := map[int][]scenario.Check{}
	for entry := range loader.Load(file) {
		if entry.Scenario == nil {
			continue
		}
		if checks := entry.Scenario.ProseChecks(); len(checks) > 0 {
			prose[entry.Scenario.Document.FirstLine()] = checks
		}
	}
	return prose
}

var errChanged = errors.New("the file changed while it was being fixed, and was left as it is")

func toJudge(path string, line int, piece []byte, checks []scenario.Check) (edited []byte, count int, err error) {
	text := bytes.TrimPrefix(piece, []byte("\ufeff"))
	doc, err := document.Parse(path, line, text)
	if err != nil {
		return nil, 0, errChanged
	}
	modes := make([]value.Path, len(checks))
	for i, check := range checks {
		if written, _ := check.At.Get(doc.Value); !value.Equal(written, check.Fields) {
			return nil, 0, errChanged
		}
		modes[i] = check.At.Key("mode")
	}
	edited, replaced, err := doc.ReplaceWords(modes, "judge")
	return slices.Concat(piece[:len(piece)-len(text)], edited), len(replaced), err
}

// rewrite edits a file's text, whole or not at all. It keeps the encoding, the permissions and any link to the file.
func rewrite(path string, edit func(text []byte) ([]byte, error)) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return errors.New("the file is read-only")
	}
	content, err := os.ReadFile(target)
	if err != nil {
		return err
	}
	encoding := document.EncodingOf(content)
	text, _ := encoding.NewDecoder().Bytes(content)
	if again, _ := encoding.NewEncoder().Bytes(text); !bytes.Equal(again, content) {
		return errors.New("some of the file's bytes are not text, and writing it would change them")
	}
	if text, err = edit(text); err != nil {
		return err
	}
	if content, err = encoding.NewEncoder().Bytes(text); err != nil {
		return err
	}
	if err := config.WriteBytes(target, info.Mode().Perm(), content); err != nil {
		return err
	}
	return os.Chmod(target, info.Mode().Perm()) // the umask has narrowed them
}
