package detections

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json/v2"
	"fmt"
	"io"
	"time"

	"agentv/internal/record/store"
	"agentv/internal/value"
)

// Embedded keeps detections in the store. It is a Source too.
type Embedded struct{ DB *store.Store }

// NewDetection is a detection as a pipeline writes it. X and Y are the centre of its box.
type NewDetection struct {
	FrameID    int64   `json:"frame_id"`
	Label      string  `json:"label" minLength:"1" maxLength:"64" pattern:"\\S"`
	Confidence float64 `json:"confidence" minimum:"0" maximum:"1"`
	X          float64 `json:"x"`
	Y          float64 `json:"y"`
	Width      float64 `json:"width"`
	Height     float64 `json:"height"`
}

// StoredDetection is a detection as it is read back.
type StoredDetection struct {
	ID int64 `json:"id"`
	NewDetection
	Timestamp string `json:"timestamp"`
}

// ClassSummary sums up the stored rows of one label.
type ClassSummary struct {
	Label         string  `json:"label"`
	Count         int64   `json:"count"`
	AvgConfidence float64 `json:"avg_confidence"`
	MaxConfidence float64 `json:"max_confidence"`
	MinConfidence float64 `json:"min_confidence"`
}

// StoredSummary is the reply of /detections/summary.
type StoredSummary struct {
	ByClass []ClassSummary `json:"by_class"`
}

// Extent is the reply of /detections/max_id.
type Extent struct {
	MaxID      int64 `json:"max_id"`
	TotalCount int64 `json:"total_count"`
}

// Insert adds all the detections or none.
func (e Embedded) Insert(ctx context.Context, rows []NewDetection) error {
	return e.DB.Write(ctx, func(tx store.Tx) error {
		var id int64
		err := tx.QueryRowContext(ctx, `UPDATE detection_totals SET last_id = last_id + $1, kept = kept + $1 RETURNING last_id - $1`, len(rows)).Scan(&id)
		if err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx, `INSERT INTO detections VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		now := time.Now().UnixMicro()
		for _, d := range rows {
			id++
			if _, err := insert.ExecContext(ctx, id, d.FrameID, store.Text(d.Label), d.Confidence, d.X, d.Y, d.Width, d.Height, now); err != nil {
				return err
			}
		}
		return nil
	})
}

// Clear deletes every detection. Their ids are not used again.
func (e Embedded) Clear(ctx context.Context) error {
	return e.DB.Write(ctx, func(tx store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE detection_totals SET kept = 0`)
		if err == nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM detections`)
		}
		return err
	})
}

// Extent returns the highest id and the number of detections, both 0 when there are none.
func (e Embedded) Extent(ctx context.Context) (extent Extent, err error) {
	err = e.DB.QueryRowContext(ctx, `SELECT CASE kept WHEN 0 THEN 0 ELSE last_id END, kept FROM detection_totals`).Scan(&extent.MaxID, &extent.TotalCount)
	return extent, err
}

// Watermark implements Source.
func (e Embedded) Watermark(ctx context.Context) (*int64, error) {
	extent, err := e.Extent(ctx)
	return &extent.MaxID, err
}

func (r Range) conditions() *store.Conditions {
	var where store.Conditions
	if r.Min != nil {
		where.Add(`id > ?`, *r.Min)
	}
	if r.Max != nil {
		where.Add(`id <= ?`, *r.Max)
	}
	return &where
}

// Summary implements Source.
func (e Embedded) Summary(ctx context.Context, ids Range) ([]byte, error) {
	scan := func(rows *sql.Rows) (c ClassSummary, err error) {
		err = rows.Scan(&c.Label, &c.Count, &c.AvgConfidence, &c.MaxConfidence, &c.MinConfidence)
		return c, err
	}
	where := ids.conditions()
	classes, err := store.Collect(store.Query(ctx, e.DB, scan, `
		SELECT label, count(*), avg(confidence), max(confidence), min(confidence) FROM detections`+
		where.SQL()+` GROUP BY label ORDER BY 2 DESC, 1`, where.Args...))
	return value.JSON(StoredSummary{classes}), err
}

// Rows implements Source.
func (e Embedded) Rows(ctx context.Context, query Query, read func(io.Reader) error) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(e.writeRows(ctx, query, writer)) }()
	return read(reader)
}

// writeRows writes a JSON array, the most confident first.
func (e Embedded) writeRows(ctx context.Context, query Query, w io.Writer) error {
	where := query.conditions()
	where.AddIf(`label = ?`, query.Label)
	where.Add(`confidence >= ?`, query.MinConfidence)
	order := ` ORDER BY confidence DESC, id`
	if query.Limit > 0 {
		order += fmt.Sprintf(` LIMIT %d`, query.Limit)
	}
	scan := func(rows *sql.Rows) (d StoredDetection, err error) {
		var received int64
		err = rows.Scan(&d.ID, &d.FrameID, &d.Label, &d.Confidence, &d.X, &d.Y, &d.Width, &d.Height, &received)
		d.Timestamp = time.UnixMicro(received).UTC().Format(time.DateTime)
		return d, err
	}
	out := bufio.NewWriterSize(w, 32<<10)
	separator := ""
	fmt.Fprint(out, "[")
	for row, err := range store.Query(ctx, e.DB, scan, `SELECT * FROM detections`+where.SQL()+order, where.Args...) {
		if err == nil {
			fmt.Fprint(out, separator)
			err = json.MarshalWrite(out, &row, value.Encoding)
		}
		if separator = ","; err != nil {
			return err
		}
	}
	fmt.Fprint(out, "]")
	return out.Flush()
}
