package view

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"agentv/internal/insight/explain"
	"agentv/internal/record"
)

// These keep a report small enough to open and to attach. Cases past the first two are only listed.
const (
	maxDetailedCases = 200
	maxDetailBytes   = 8 << 20
	maxListedCases   = 2000
)

// Report is a run as one HTML file that needs no other.
type Report struct {
	record.Stored
	Overview  Overview
	Outcome   string
	Shortfall string // of an incomplete run
}

// Write streams the file.
func (r Report) Write(ctx context.Context, w io.Writer) error {
	t, err := Templates()
	if err != nil {
		return err
	}
	style, script := Style(), Script()
	err = t.ExecuteTemplate(w, "report-start", struct {
		Report
		Totals  record.Totals
		Planned int
		Policy  string
		Style   template.CSS
		Script  template.JS
	}{
		r, r.Overview.Totals, r.Overview.Total + r.Overview.NotPlayed,
		fmt.Sprintf("default-src 'none'; base-uri 'none'; style-src '%s'; script-src '%s'", digest(style), digest(script)),
		template.CSS(style), template.JS(script),
	})
	list := caseList{templates: t, w: w}
	if err == nil {
		err = list.add(ctx, r.Stored, r.Overview.Total-r.Overview.Passed, func(line []byte) bool { return !explain.Passed(line) })
	}
	if err == nil {
		err = list.add(ctx, r.Stored, r.Overview.Passed, explain.Passed)
	}
	if err != nil {
		return err
	}
	return t.ExecuteTemplate(w, "report-end", r.Overview.Total-list.cases)
}

type caseList struct {
	templates    *template.Template
	w            io.Writer
	cases, bytes int
}

// add writes the next count records that are wanted, as far as the limits allow.
func (l *caseList) add(ctx context.Context, run record.Stored, count int, wanted func([]byte) bool) error {
	end := min(l.cases+count, maxListedCases)
	for line, err := range run.Lines(ctx) {
		if err == nil && l.cases < end && wanted(line) {
			err = l.write(line)
		}
		if err != nil || l.cases == end {
			return err
		}
	}
	return nil
}

func (l *caseList) write(line []byte) error {
	c, err := record.DecodeCase(line)
	if err != nil {
		return err
	}
	entry := struct {
		Row  Row
		Case *Case
	}{Row: NewRow(&c.Head)}
	if l.cases < maxDetailedCases && l.bytes < maxDetailBytes {
		entry.Case = NewCase(c, Links{}, AtTrigger)
	}
	var text bytes.Buffer
	if err := l.templates.ExecuteTemplate(&text, "report-case", entry); err != nil {
		return err
	}
	l.cases, l.bytes = l.cases+1, l.bytes+text.Len()
	_, err = text.WriteTo(l.w)
	return err
}

// digest names an inline style or script in a Content-Security-Policy.
func digest(text []byte) string {
	sum := sha256.Sum256(text)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
