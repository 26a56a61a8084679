package console

import (
	"fmt"
	"net/http"
	"strconv"

	"agentv/internal/app"
	"agentv/internal/insight/view"
	"agentv/internal/record"
	"agentv/internal/record/store"
)

func (c *console) storedCase(r *http.Request) (*store.Store, record.Run, []byte, error) {
	db, run, err := c.app.StoredRun(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, run, nil, err
	}
	ordinal, err := strconv.Atoi(r.PathValue("ordinal"))
	if err != nil {
		return nil, run, nil, fmt.Errorf("case %q %w", r.PathValue("ordinal"), app.ErrNotFound)
	}
	line, err := db.Record(r.Context(), run.ID, ordinal)
	return db, run, line, err
}

func (c *console) casePage(r *http.Request) (reply, error) {
	db, run, line, err := c.storedCase(r)
	if err != nil {
		return nil, err
	}
	played, err := record.DecodeCase(line)
	if err != nil {
		return nil, err
	}
	links := view.Links{Run: runLink(run.ID)}
	data := struct {
		Run                         record.Run
		Case                        *view.Case
		Previous, Next, NextFailure string
	}{Run: run, Case: view.NewCase(played, links, numberIn(r, "event", view.AtTrigger))}
	if played.Ordinal > 0 {
		data.Previous = links.Case(played.Ordinal - 1)
	}
	if played.Ordinal+1 < run.Planned {
		data.Next = links.Case(played.Ordinal + 1)
	}
	for failure, err := range db.Cases(r.Context(), run.ID, store.CaseFilter{From: played.Ordinal + 1, NotPassed: true, Limit: 1}) {
		if err != nil {
			return nil, err
		}
		data.NextFailure = links.Case(failure.Ordinal)
	}
	p := page{name: "case", Section: "runs", Title: record.Clip(played.Label(), 200), Data: data}
	if run.Kind == record.InspectionRun {
		p.Section = "inspections"
	}
	return p, nil
}

func (c *console) downloadRecord(r *http.Request) (reply, error) {
	_, run, line, err := c.storedCase(r)
	return download{run.ID + "-" + r.PathValue("ordinal") + ".json", line}, err
}

func (c *console) downloadBody(r *http.Request) (reply, error) {
	_, _, line, err := c.storedCase(r)
	if err != nil {
		return nil, err
	}
	played, err := record.DecodeCase(line)
	if err != nil {
		return nil, err
	}
	seq, err := strconv.Atoi(r.PathValue("seq"))
	if err != nil || seq < 0 || seq >= len(played.Events) {
		return nil, fmt.Errorf("event %q %w", r.PathValue("seq"), app.ErrNotFound)
	}
	event := &played.Events[seq]
	return download{view.BodyFile(event), append(event.Body, event.Text...)}, nil
}
