package app

import (
	"archive/zip"
	"compress/flate"
	"context"
	"io"

	"agentv/internal/record"
	"agentv/internal/record/seal"
)

// Bundle returns what writes a sealed run's bundle as a ZIP file, in flat memory.
func (a *App) Bundle(ctx context.Context, id string) (write func(io.Writer) error, err error) {
	db, run, err := a.StoredRun(ctx, id)
	if err != nil {
		return nil, err
	}
	if run.Status == record.Running {
		return nil, conflictf("run %q is %w", run.ID, seal.ErrUnsealed)
	}
	return func(w io.Writer) error {
		archive := zip.NewWriter(w)
		archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
		err := seal.Export(ctx, db.Reader, run, func(name string, write func(io.Writer) error) error {
			file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: run.FinishedAt})
			if err != nil {
				return err
			}
			return write(file)
		})
		if err != nil {
			return err // without its directory, the archive cannot pass for whole
		}
		return archive.Close()
	}, nil
}
