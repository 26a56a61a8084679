package ledger

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentv/internal/inspection/outcome"
	"agentv/internal/record/store"
	"agentv/internal/value"
)

// Message is a ticket, or word of a failed run, on its way. Its ID is the same on every try and every channel.
type Message struct {
	ID, Channel string
	Body        []byte
	Tries       int // this one included
}

type messageData struct {
	RunID         jsontext.Value `json:"run_id"`
	UseCaseID     jsontext.Value `json:"use_case_id"`
	MinID         jsontext.Value `json:"min_id,omitzero"`
	MaxID         jsontext.Value `json:"max_id,omitzero"`
	BatchMetadata jsontext.Value `json:"batch_metadata,omitzero"`
	Ticket        jsontext.Value `json:"ticket,omitempty"`
	Error         jsontext.Value `json:"error,omitempty"`
}

// headline returns the type and the text of a result's message, or "" if it calls for none.
// A failed run has one, because a receiver would otherwise take the silence for a clean window.
func (l *Ledger) headline(result *outcome.Result, listed Listing) (kind, text string) {
	switch {
	case result.Phase == outcome.Errored:
		text = fmt.Sprintf("Inspection %s failed: %s", result.RunID, listed.Summary)
		if f := result.Findings; f != nil {
			text += fmt.Sprintf(". The rules found %s: %s. %s", f.Priority, f.Action, f.Summary)
		}
		return "run.failed", text
	case result.HasTicket() && listed.Priority.Rank() >= l.options.MinPriority.Rank():
		return "ticket.created", fmt.Sprintf("%s %s: %s. %s", listed.Priority, listed.TicketID, listed.Action, listed.Summary)
	}
	return "", ""
}

// post takes the message's data from the stored record, in which secrets are masked.
func (l *Ledger) post(ctx context.Context, tx *change, result *outcome.Result, listed Listing, line []byte) error {
	kind, text := l.headline(result, listed)
	if kind == "" || len(l.options.Channels) == 0 {
		return nil
	}
	var stored struct {
		Result messageData `json:"result"`
	}
	if err := json.Unmarshal(line, &stored, value.Decoding); err != nil {
		return err
	}
	id := "msg_" + rand.Text()
	body := value.JSON(map[string]any{
		"id": id, "type": kind, "timestamp": time.UnixMicro(tx.now).UTC(), "text": chatLine(l.text(text)), "data": stored.Result,
	})
	for _, channel := range l.options.Channels {
		if err := tx.exec(ctx, `INSERT INTO outbox (id, channel, body, due_at) VALUES ($1, $2, $3, $4)`, id, channel, body, tx.now); err != nil {
			return err
		}
	}
	return nil
}

// chatLine keeps a label from becoming a mention or a link in a chat tool.
func chatLine(text string) string {
	line := strings.Join(strings.Fields(text), " ")
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "] (").Replace(line)
}

// TakeMessage returns the channel's next message that is due, or nil. No replica takes it again for the time of hold.
func (l *Ledger) TakeMessage(ctx context.Context, channel string, hold time.Duration) (*Message, error) {
	const nextDue = `SELECT id FROM outbox WHERE channel = $1 AND due_at <= $2 ORDER BY due_at LIMIT 1`
	m, now := &Message{Channel: channel}, time.Now()
	err := l.db.QueryRowContext(ctx, nextDue, channel, now.UnixMicro()).Scan(&m.ID)
	if err == nil {
		err = l.db.Write(ctx, func(tx store.Tx) error {
			return tx.QueryRowContext(ctx, `
				UPDATE outbox SET due_at = $3, tries = tries + 1 WHERE channel = $1 AND due_at <= $2 AND id = (`+nextDue+`)
				RETURNING id, body, tries`, channel, now.UnixMicro(), now.Add(hold).UnixMicro()).Scan(&m.ID, &m.Body, &m.Tries)
		})
	}
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Delivered removes a message that its receiver has taken.
func (l *Ledger) Delivered(ctx context.Context, m *Message) error {
	return l.write(ctx, `DELETE FROM outbox WHERE id = $1 AND channel = $2`, m.ID, m.Channel)
}

// Postpone makes a message due again after a wait.
func (l *Ledger) Postpone(ctx context.Context, m *Message, wait time.Duration) error {
	return l.write(ctx, `UPDATE outbox SET due_at = $1 WHERE id = $2 AND channel = $3`, time.Now().Add(wait).UnixMicro(), m.ID, m.Channel)
}

// Hasten makes all of a channel's messages due now.
func (l *Ledger) Hasten(ctx context.Context, channel string) error {
	return l.write(ctx, `UPDATE outbox SET due_at = $1 WHERE channel = $2 AND due_at > $1`, time.Now().UnixMicro(), channel)
}

func (l *Ledger) write(ctx context.Context, statement string, args ...any) error {
	return l.db.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}
