package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"strings"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// Finish stores a job's closed result, its seal and its outbox entries, all or none.
// In the same commit it claims the next run, if there is one. It fails with ErrClaimLost for a job that came too late.
func (l *Ledger) Finish(ctx context.Context, job *Job, result *outcome.Result) (next *Job, err error) {
	err = l.change(ctx, func(tx *change) error {
		if err := l.finish(ctx, tx, job, result); err != nil {
			return err
		}
		next, err = l.claim(ctx, tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return next, nil
}

func (l *Ledger) finish(ctx context.Context, tx *change, job *Job, result *outcome.Result) error {
	ordinal, err := l.openRecord(ctx, tx, job, result)
	if err != nil {
		return err
	}
	stored, err := store.NewCase(result.Case(job.Trigger, ordinal), l.options.Secrets)
	if err != nil {
		return err
	}
	listed := listingOf(result)
	held, err := affects(tx.ExecContext(ctx, `
		UPDATE inspections SET phase = $1, finished_at = $2, claim = '', record_id = $3, ordinal = $4,
			use_case = $5, severity = $6, priority = $7, ticket_id = $8, action = $9, summary = $10, detections = $11
		WHERE run_id = $12 AND claim = $13`,
		string(result.Phase), tx.now, result.RecordID, ordinal, l.text(listed.UseCase), string(listed.Severity), string(listed.Priority),
		l.text(listed.TicketID), l.text(listed.Action), l.text(listed.Summary), listed.Detections, job.RunID, job.claim))
	if err != nil {
		return err
	}
	if !held {
		return ErrClaimLost
	}
	tx.count(result.Phase, 1)
	if err := l.notary.Record(ctx, tx.Tx, result.RecordID, []store.Case{stored}); err != nil {
		return err
	}
	if _, err := l.notary.SealTx(ctx, tx.Tx, result.RecordID); err != nil {
		return err
	}
	if err := l.countClasses(ctx, tx, job, result.Findings); err != nil {
		return err
	}
	if err := l.post(ctx, tx, result, listed, stored.Record); err != nil {
		return err
	}
	_, err = l.prune(ctx, tx)
	return err
}

func (l *Ledger) text(text string) string { return store.Text(l.options.Secrets.Mask(text)) }

// openRecord sets the result's RecordID to a run that takes one more case, and returns that case's ordinal.
func (l *Ledger) openRecord(ctx context.Context, tx *change, job *Job, result *outcome.Result) (int, error) {
	if job.recordID != "" {
		// An earlier record that no longer verifies is left as it is, and the retry gets its own.
		earlier, err := tx.Run(ctx, job.recordID)
		if err == nil && l.notary.CheckUnfinished(ctx, tx.Reader, earlier) == nil {
			result.RecordID = earlier.ID
			return earlier.Planned, tx.ReopenRun(ctx, earlier.ID, earlier.Planned+1)
		}
	}
	run := record.Run{
		ID: l.text(job.RunID), Kind: record.InspectionRun, Name: l.text(result.Name()), Agent: "agent-service",
		CreatedAt: job.AcceptedAt, Planned: 1, Nonce: rand.Text(),
	}
	err := tx.CreateRun(ctx, run)
	if errors.Is(err, store.ErrRunExists) {
		run.ID += "-" + strings.ToLower(rand.Text()[:10])
		err = tx.CreateRun(ctx, run)
	}
	result.RecordID = run.ID
	return 0, err
}

func listingOf(result *outcome.Result) Listing {
	var listed Listing
	if result.UseCaseID != nil {
		listed.UseCase = *result.UseCaseID
	}
	if f := result.Findings; f != nil {
		listed.Severity, listed.Priority, listed.Action, listed.Summary, listed.Detections = f.Severity, f.Priority, f.Action, f.Summary, f.TotalDetections
	}
	if result.Error != nil {
		listed.Summary = *result.Error
	}
	if !result.HasTicket() {
		return listed
	}
	// A module of the plant's may have written the ticket, so its fields can be anything. It can raise the priority only.
	var ticket struct {
		ID       any `json:"ticket_id"`
		Priority any `json:"priority"`
	}
	if json.Unmarshal(result.Ticket, &ticket, value.Decoding) != nil || ticket.ID == nil {
		ticket.ID = result.RunID
	}
	listed.TicketID = record.Clip(value.Text(ticket.ID), 200)
	if own := outcome.Level(strings.ToUpper(value.Text(ticket.Priority))); own.Rank() > listed.Priority.Rank() {
		listed.Priority = own
	}
	return listed
}

func (l *Ledger) countClasses(ctx context.Context, tx *change, job *Job, findings *outcome.Findings) error {
	if findings == nil {
		return nil
	}
	for _, class := range findings.Classes {
		err := tx.exec(ctx, `INSERT INTO inspection_classes (accepted_at, arrival, label, detections) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			job.AcceptedAt.UnixMicro(), job.arrival, l.text(class.Label), class.Count)
		if err != nil {
			return err
		}
	}
	return nil
}

func forgetClasses(ctx context.Context, tx *change, entry Entry) error {
	return tx.exec(ctx, `DELETE FROM inspection_classes WHERE accepted_at = $1 AND arrival = $2`, entry.AcceptedAt.UnixMicro(), entry.arrival)
}
