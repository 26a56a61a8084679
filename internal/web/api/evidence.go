package api

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"mime"
	"net/http"

	"agentv/internal/app"
	"agentv/internal/record/seal"
)

type identityQuery struct {
	ID string `path:"identity_id" example:"system_id"`
}

type identityReply struct {
	ID        string `json:"identity_id"`
	PublicKey string `json:"public_key" doc:"PEM."`
	KeyID     string `json:"key_id"`
}

func (s *Server) addEvidenceRoutes() {
	verify := get("/api/v1/verify/{run_id}", "verify", "Whether a run is authentic and whole, and whether it passed", http.StatusTooManyRequests)
	publicRoute(s, verify, s.audits.verify)
	publicRoute(s, get("/api/v1/identity/{identity_id}/public_key", "public-key", "The key that verifies this project's runs"), s.publicKey)
	route(s, get("/api/v1/certificates/{run_id}", "get-seal", "A run's seal, as a DSSE envelope"), s.certificate)
	streamRoute(s, get("/api/v1/runs/{run_id}/bundle", "download-bundle", "A run's records and seal, zipped", http.StatusConflict),
		[]string{"application/zip"}, func(ctx context.Context, in *runID) (func(http.ResponseWriter) error, error) {
			write, err := s.app.Bundle(ctx, in.RunID)
			return func(w http.ResponseWriter) error {
				attach(w, "application/zip", in.RunID+".zip")
				return write(w)
			}, err
		})
}

func attach(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func (s *Server) publicKey(_ context.Context, in *identityQuery) (identityReply, error) {
	if in.ID != seal.Identity {
		return identityReply{}, fmt.Errorf("identity %w; the project's is %s", app.ErrNotFound, seal.Identity)
	}
	notary, err := s.app.Notary()
	if err != nil {
		return identityReply{}, err
	}
	return identityReply{in.ID, string(seal.PublicPEM(notary.PublicKey())), seal.KeyID(notary.PublicKey())}, nil
}

func (s *Server) certificate(ctx context.Context, in *runID) (jsontext.Value, error) {
	db, run, err := s.app.StoredRun(ctx, in.RunID)
	if err != nil {
		return nil, err
	}
	return db.Seal(ctx, run.ID)
}
