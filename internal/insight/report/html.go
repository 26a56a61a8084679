package report

import (
	"context"
	"io"

	"agentv/internal/insight/explain"
	"agentv/internal/insight/view"
)

func (r *Report) writeHTML(ctx context.Context, w io.Writer) error {
	explained, err := explain.Explain(ctx, r.Stored)
	if err != nil {
		return err
	}
	file := view.Report{Stored: r.Stored, Overview: view.Overview{Summary: r.Summary, Clusters: explained.Clusters}, Outcome: r.Outcome()}
	if !r.Complete() {
		file.Shortfall = r.Shortfall()
	}
	return file.Write(ctx, w)
}
