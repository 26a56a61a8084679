package eval

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"agentv/internal/document"
	"agentv/internal/record"
	"agentv/internal/value"
)

// TranscriptAgent is the agent of a run that was scored from transcripts.
const TranscriptAgent = "transcripts"

// Transcripts is a file of chats, checked and ordered by scenario.
type Transcripts struct {
	spool   *spool
	entries []transcriptEntry
}

type transcriptEntry struct {
	transcriptKey
	offset int64
}

// ReadTranscripts reads a JSON Lines file of {scenario_id, attempt?, row?, messages}.
func ReadTranscripts(path string) (*Transcripts, error) {
	spool, err := newSpool()
	if err != nil {
		return nil, err
	}
	t := &Transcripts{spool: spool}
	if err := t.load(path); err != nil {
		t.Close()
		return nil, err
	}
	slices.SortStableFunc(t.entries, func(a, b transcriptEntry) int {
		return cmp.Or(cmp.Compare(a.scenarioID, b.scenarioID), cmp.Compare(a.row, b.row), cmp.Compare(a.attempt, b.attempt))
	})
	return t, nil
}

func (t *Transcripts) load(path string) error {
	for line, err := range document.JSONLines(path) {
		if err != nil {
			return err
		}
		chat, err := parseTranscript(line.Value)
		if err != nil {
			return line.Errorf(nil, "%w", err)
		}
		t.entries = append(t.entries, transcriptEntry{chat.transcriptKey, t.spool.add(value.JSON(line.Value))})
	}
	if len(t.entries) == 0 {
		return fmt.Errorf("%s holds no transcript", path)
	}
	return nil
}

// Len is the number of chats.
func (t *Transcripts) Len() int { return len(t.entries) }

// Close removes the scratch file.
func (t *Transcripts) Close() { t.spool.close() }

// TranscriptJobs yields a job for each chat. An attempt keeps its number, unless that is 0 or taken.
func (r *Rescorer) TranscriptJobs(t *Transcripts) iter.Seq2[Job, error] {
	return func(yield func(Job, error) bool) {
		var last record.Head
		for ordinal, entry := range t.entries {
			head := record.Head{Ordinal: ordinal, ScenarioID: entry.scenarioID, Row: entry.row, Attempt: max(1, entry.attempt)}
			if ordinal > 0 && last.ScenarioID == head.ScenarioID && last.Row == head.Row {
				head.Attempt = max(head.Attempt, last.Attempt+1)
			}
			last = head
			job := r.job(head)
			chat, err := t.read(entry.offset)
			if err == nil && job.problem == nil {
				job.recording = chat.recording(job.script)
			}
			if !yield(job, err) || err != nil {
				return
			}
		}
	}
}

func (t *Transcripts) read(offset int64) (*transcript, error) {
	for line, err := range t.spool.from(offset) {
		var parsed any
		if err == nil {
			parsed, err = value.Parse(line)
		}
		if err != nil {
			return nil, err
		}
		return parseTranscript(parsed)
	}
	return nil, errors.New("the scratch file is cut short")
}
