package specialist

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"agentv/internal/document"
	"agentv/internal/inspection/detections"
	"agentv/internal/inspection/outcome"
	"agentv/internal/inspection/usecase"
	"agentv/internal/value"
)

// helpers answers what a Python module asks through src.utility.
type helpers struct {
	source  detections.Source
	useCase *usecase.UseCase
	model   *model
}

// arguments are those of every helper together, under their Python names.
type arguments struct {
	detections.Query
	question
	Path       string  `json:"path"`
	UseCaseID  string  `json:"use_case_id"`
	Section    string  `json:"section"`
	PromptsDir string  `json:"prompts_dir"`
	PromptText *string `json:"prompt_text"`
}

func (h helpers) serve(ctx context.Context, helper string, params any) (any, error) {
	var args arguments
	var answer any
	err := json.Unmarshal(value.JSON(params), &args)
	if err != nil {
		err = moduleFailure("TypeError", fmt.Sprintf("%s: %v", helper, err))
	} else if answer, err = h.answer(ctx, helper, args); err == nil {
		return map[string]any{"value": answer}, nil
	}
	class := "RuntimeError"
	if failure, ok := errors.AsType[*outcome.Failure](err); ok {
		class = failure.Type
	} else if errors.Is(err, fs.ErrNotExist) {
		class = "FileNotFoundError"
	}
	return map[string]any{"raised": class, "message": err.Error()}, nil
}

func (h helpers) answer(ctx context.Context, helper string, args arguments) (any, error) {
	switch helper {
	case "get_detections":
		var body []byte
		err := h.source.Rows(ctx, args.Query, func(reply io.Reader) (err error) {
			body, err = detections.ReadWhole(reply)
			return err
		})
		return parseReply[[]any](body, err)
	case "get_summary":
		return parseReply[map[string]any](h.source.Summary(ctx, args.Range))
	case "is_fallback_mode":
		return h.model == nil, nil
	case "call_llm":
		if h.model == nil {
			return nil, errors.New("this run has no model; ask is_fallback_mode() first")
		}
		return h.model.ask(ctx, args.question)
	case "load_fallback_policy":
		return readOr(args.Path, h.useCase.Policy)
	case "load_config":
		return readOr(args.Path, h.useCase.Config)
	case "load_prompt_file":
		return h.prompts(args)
	case "get_section":
		text, err := h.prompts(args)
		section, found := usecase.Sections(text, h.useCase.SectionNames()...)[strings.ToUpper(args.Section)]
		if err == nil && !found {
			err = moduleFailure("KeyError", fmt.Sprintf("the prompts have no [%s] section", args.Section))
		}
		return section, err
	}
	return nil, fmt.Errorf("there is no helper %q", helper)
}

func parseReply[T any](body []byte, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	parsed, _ := value.Parse(body)
	if _, ok := parsed.(T); !ok {
		return nil, moduleFailure("StorageContractError", fmt.Sprintf("the storage's reply has the wrong shape: %.200s", body))
	}
	return parsed, nil
}

func readOr(path string, ofRun map[string]any) (any, error) {
	if path == "" {
		return ofRun, nil
	}
	doc, err := document.Read(path)
	if err != nil {
		return nil, err
	}
	return doc.Value, nil
}

func (h helpers) prompts(args arguments) (string, error) {
	if args.PromptText != nil {
		return *args.PromptText, nil
	}
	return usecase.ReadPrompts(cmp.Or(args.PromptsDir, h.useCase.Files.PromptsDir), args.UseCaseID)
}
