package app

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"agentv/internal/config"
	"agentv/internal/document"
	"agentv/internal/eval"
	"agentv/internal/eval/mutate"
	"agentv/internal/eval/prd"
	"agentv/internal/eval/scenario"
	"agentv/internal/eval/score"
	"agentv/internal/llm"
	"agentv/internal/value"
)

// Files says where a scenario is made from and where it goes. Either may be empty.
type Files struct {
	Input, Output string
	// Trusted is set by the command line. Otherwise the paths are confined, and Output must be new.
	Trusted bool
}

// MutateRequest asks for one scenario to be mutated: JSON, or else Input, which is a file or a catalog id.
type MutateRequest struct {
	Files
	JSON []byte
	Type string
	Seed uint64
}

// Mutate returns a scenario with its tasks reworded, and writes it to Output if that is set.
func (a *App) Mutate(request MutateRequest) (mutate.Variant, error) {
	kind, err := mutate.ParseType(request.Type)
	if err != nil {
		return mutate.Variant{}, &InputError{err}
	}
	if err := a.checkOutput(&request.Files); err != nil {
		return mutate.Variant{}, err
	}
	original, err := a.scenarioToMutate(request)
	if err != nil {
		return mutate.Variant{}, err
	}
	variant := mutate.NewVariant(original.Document.Value, original.ID, kind, request.Seed)
	if fields, ok := variant.Scenario.(map[string]any); ok && original.Dataset != "" && request.Output != "" {
		fields["dataset"] = relativeTo(filepath.Dir(request.Output), original.Dataset)
	}
	return variant, request.write(variant.Scenario)
}

func (a *App) scenarioToMutate(request MutateRequest) (_ *scenario.Scenario, err error) {
	if request.JSON != nil {
		return a.parseScenario("raw_json", request.JSON)
	}
	path := request.Input
	if !request.Trusted {
		if path, err = a.requestedScenarios(path); err != nil {
			return nil, err
		}
	}
	if !exists(path) {
		return a.CatalogScenario(path)
	}
	var only *scenario.Scenario
	for entry := range scenario.Walk(path, a.Project.Root) {
		switch {
		case entry.Err != nil:
			return nil, &InputError{entry.Err}
		case entry.Skipped:
		case only != nil:
			return nil, Inputf("%s holds several scenarios; name one, or play them all with: agentv run --mutate %s", request.Input, request.Type)
		default:
			only = entry.Scenario
		}
	}
	if only == nil {
		return nil, Inputf("%s holds no scenario", request.Input)
	}
	return only, nil
}

func (a *App) parseScenario(name string, text []byte) (*scenario.Scenario, error) {
	doc, err := document.ParseJSON(name, 0, text)
	var parsed *scenario.Scenario
	if err == nil {
		parsed, err = scenario.Parse(doc, a.Project.Root)
	}
	if err != nil {
		return nil, &InputError{err}
	}
	return parsed, nil
}

// relativeTo spells path from dir, with the links in both followed.
func relativeTo(dir, path string) string {
	from, _ := config.Confine(".", dir, dir)
	to, _ := config.Confine(".", path, path)
	if relative, err := filepath.Rel(from, to); err == nil && to != "" {
		path = relative
	}
	return filepath.ToSlash(path)
}

// SpecToEval turns a requirements document, markdown or else the file Input, into a valid scenario,
// and writes it to Output if that is set. A model's failure is a *prd.ModelError.
func (a *App) SpecToEval(ctx context.Context, markdown string, files Files) (result prd.Result, err error) {
	if err = a.checkOutput(&files); err == nil && files.Input != "" {
		markdown, err = a.readRequirements(files)
	}
	if err != nil {
		return result, err
	}
	result, err = prd.Convert(ctx, markdown, a.taskWriter)
	if _, modelFailed := errors.AsType[*prd.ModelError](err); modelFailed {
		return result, err
	}
	var made *scenario.Scenario
	if err == nil {
		made, err = a.parseScenario("the scenario made from this document", value.JSON(result.Scenario))
	}
	if err == nil {
		_, err = eval.NewCompiler(score.Options{}).Compile(made)
	}
	if err != nil {
		return result, &InputError{err}
	}
	return result, files.write(result.Scenario)
}

func (a *App) readRequirements(files Files) (markdown string, err error) {
	path := files.Input
	if !files.Trusted {
		if path, err = a.Confine(path, ".md", ".markdown", ".txt"); err != nil {
			return "", err
		}
	}
	text, err := document.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s %w", files.Input, ErrNotFound)
	} else if err != nil {
		return "", &InputError{err}
	}
	return string(text), nil
}

// taskWriter returns Gemini if it has a key, else the judge, else nil.
func (a *App) taskWriter() (*llm.Client, error) {
	gemini, err := llm.ConfigFor(llm.Gemini, a.Project.Env)
	if err == nil && gemini.Key != "" {
		return llm.New(gemini)
	}
	return llm.FromEnv(a.Project.Env)
}

func (a *App) checkOutput(files *Files) (err error) {
	if files.Output == "" {
		return nil
	}
	if !files.Trusted {
		files.Output, err = a.Confine(files.Output, ".json", ".yaml", ".yml")
		return err
	}
	input, _ := os.Stat(files.Input)
	if output, err := os.Stat(files.Output); err == nil && input != nil && os.SameFile(input, output) {
		return Inputf("the output would replace the input, %s", files.Input)
	}
	return nil
}

func (f Files) write(scenario any) error {
	if f.Output == "" {
		return nil
	}
	text, err := encodeScenario(scenario, f.Output)
	if err == nil && !f.Trusted {
		err = reserve(f.Output)
	}
	if err != nil {
		return err
	}
	return config.WriteBytes(f.Output, 0o644, text)
}

// encodeScenario picks the format by the file's extension.
func encodeScenario(scenario any, path string) ([]byte, error) {
	if document.IsJSONLines(path) {
		return append(value.JSON(scenario), '\n'), nil
	}
	text, err := json.Marshal(scenario, value.Encoding, jsontext.WithIndent("  "))
	if err != nil || !document.IsYAML(path) {
		return append(text, '\n'), err
	}
	plain, err := value.Parse(text)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(withExactNumbers(plain)), encoder.Close())
	return out.Bytes(), err
}

// withExactNumbers keeps the YAML encoder from quoting a whole number that is too large for it.
func withExactNumbers(v any) any {
	switch x := v.(type) {
	case value.BigInt:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(x)}
	case []any:
		for i := range x {
			x[i] = withExactNumbers(x[i])
		}
	case map[string]any:
		for key := range x {
			x[key] = withExactNumbers(x[key])
		}
	}
	return v
}
