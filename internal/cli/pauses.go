package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"agentv/internal/eval"
)

// terminalPauses asks the person at the terminal, one pause at a time.
type terminalPauses struct {
	progress *progress
	turn     chan struct{}
	lines    func() <-chan string
}

func newTerminalPauses(in io.Reader, p *progress) *terminalPauses {
	return &terminalPauses{progress: p, turn: make(chan struct{}, 1), lines: sync.OnceValue(func() <-chan string {
		lines := make(chan string)
		go func() {
			defer close(lines)
			for scanner := bufio.NewScanner(in); scanner.Scan(); {
				lines <- strings.TrimSpace(scanner.Text())
			}
		}()
		return lines
	})}
}

func (t *terminalPauses) Reply(ctx context.Context, pause eval.Pause) (string, error) {
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	defer t.progress.hide()()
	screen := t.progress.err
	screen.line("%s waits for a person:\n  %s", screen.style(bold, pause.Label), pause.Prompt)
	fmt.Fprint(screen, "Your reply (none leaves it unscored): ")
	select {
	case line := <-t.lines():
		if line == "" {
			return "", errors.New("no reply was typed")
		}
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
