package detections

import (
	"context"
	"encoding/json/jsontext"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"agentv/internal/httpserver"
)

// maxBatchBytes holds about 150,000 detections.
const maxBatchBytes = 16 << 20

// RangeInput is a Range in a query.
type RangeInput struct {
	MinID int64 `query:"min_id" minimum:"0" doc:"Only ids above this one."`
	MaxID int64 `query:"max_id" minimum:"0" doc:"Only ids up to this one."`

	hasMax bool
}

// Resolve tells a max_id of 0 from none. Ids start at 1, so for min_id the two are the same.
func (in *RangeInput) Resolve(ctx huma.Context) []error {
	in.hasMax = ctx.Query("max_id") != ""
	return nil
}

func (in *RangeInput) ids() Range {
	if in.hasMax {
		return Range{&in.MinID, &in.MaxID}
	}
	return Range{Min: &in.MinID}
}

type listInput struct {
	RangeInput
	Label         string  `query:"label"`
	MinConfidence float64 `query:"min_confidence" minimum:"0" maximum:"1"`
	Limit         int64   `query:"limit" minimum:"1"`
}

type detectionBatch struct {
	Detections []NewDetection `json:"detections" nullable:"false"`
}

type insertion struct {
	Inserted int `json:"inserted"`
}

// AddRoutes serves the storage API.
func (e Embedded) AddRoutes(s *httpserver.Server) {
	op := func(id, method, path, summary string, status int) huma.Operation {
		return huma.Operation{
			OperationID: id, Method: method, Path: path, Summary: summary, DefaultStatus: status, MaxBodyBytes: maxBatchBytes, Tags: []string{"Storage"},
		}
	}
	list := op("list-detections", http.MethodGet, "/detections", "List detections, the most confident first", 0)
	list.Responses = map[string]*huma.Response{"200": s.Response("OK", []StoredDetection{})}
	httpserver.Route(s, list, e.list)

	summary := op("summarize-detections", http.MethodGet, "/detections/summary", "Sum up detections by class", 0)
	summary.Responses = map[string]*huma.Response{"200": s.Response("OK", StoredSummary{})}
	httpserver.Route(s, summary, func(ctx context.Context, in *RangeInput) (*httpserver.Body[jsontext.Value], error) {
		body, err := e.Summary(ctx, in.ids())
		return &httpserver.Body[jsontext.Value]{Body: body}, err
	})
	httpserver.Route(s, op("get-max-id", http.MethodGet, "/detections/max_id", "Get the highest id", 0),
		func(ctx context.Context, _ *struct{}) (*httpserver.Body[Extent], error) {
			extent, err := e.Extent(ctx)
			return &httpserver.Body[Extent]{Body: extent}, err
		})
	httpserver.Route(s, op("add-detection", http.MethodPost, "/detections", "Store a detection", http.StatusCreated),
		func(ctx context.Context, in *httpserver.Body[NewDetection]) (*httpserver.Body[insertion], error) {
			return e.add(ctx, in.Body)
		})
	httpserver.Route(s, op("add-detections", http.MethodPost, "/detections/batch", "Store detections, all or none", http.StatusCreated),
		func(ctx context.Context, in *httpserver.Body[detectionBatch]) (*httpserver.Body[insertion], error) {
			return e.add(ctx, in.Body.Detections...)
		})
	httpserver.Route(s, op("delete-detections", http.MethodDelete, "/detections", "Delete every detection", http.StatusNoContent),
		func(ctx context.Context, _ *struct{}) (*struct{}, error) { return nil, e.Clear(ctx) })
}

func (e Embedded) add(ctx context.Context, rows ...NewDetection) (*httpserver.Body[insertion], error) {
	return &httpserver.Body[insertion]{Body: insertion{len(rows)}}, e.Insert(ctx, rows)
}

func (e Embedded) list(ctx context.Context, in *listInput) (*huma.StreamResponse, error) {
	query := Query{Range: in.ids(), Label: in.Label, MinConfidence: in.MinConfidence, Limit: in.Limit}
	return &huma.StreamResponse{Body: func(reply huma.Context) {
		reply.SetHeader("Content-Type", "application/json")
		if e.writeRows(ctx, query, reply.BodyWriter()) != nil {
			panic(http.ErrAbortHandler) // so that a part is not taken for the whole
		}
	}}, nil
}
