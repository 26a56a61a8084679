package usecase

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"sync/atomic"

	"agentv/internal/config"
	"agentv/internal/document"
)

var (
	//go:embed default_agents.yaml
	defaultAgents string
	//go:embed default_prompts.txt
	defaultPrompts string
)

// Files names the files. An empty path stands for the built-in one.
type Files struct {
	Config, Policy string
	PromptsDir     string
	PolicyOptional bool // a missing policy file is no fault
	UsesModel      bool // the prompts are needed
}

// Loader reads the files for every run, and parses them again only when they have changed. It is safe for concurrent use.
type Loader struct{ last atomic.Pointer[reading] }

type reading struct {
	texts
	useCase *UseCase
}

type texts struct{ config, policy, prompts string }

// Load returns the use case as the files have it now, or every fault in them.
// With faults it may also return what it could read, so that the registry's modules can be checked too.
func (l *Loader) Load(files Files) (*UseCase, error) {
	var read texts
	var err error
	if read.config, err = readOr(files.Config, defaultAgents); err != nil {
		return nil, err
	}
	if read.policy, err = readOr(files.Policy, "{}"); files.PolicyOptional && errors.Is(err, fs.ErrNotExist) {
		files.Policy, read.policy = "", "{}"
	} else if err != nil {
		return nil, err
	}
	if last := l.last.Load(); last != nil && last.useCase.Files == files {
		if read.prompts, err = files.readPrompts(last.useCase.ID); err == nil && read == last.texts {
			return last.useCase, nil
		}
	}
	u, err := parse(files, read)
	if u != nil && u.ID != "" {
		var promptsErr error
		read.prompts, promptsErr = files.readPrompts(u.ID)
		err = errors.Join(err, promptsErr)
	}
	if err != nil {
		return u, err
	}
	u.readSections(read.prompts)
	digest := sha256.New()
	for _, text := range []string{read.config, read.policy, read.prompts} {
		fmt.Fprintf(digest, "%x\n", sha256.Sum256([]byte(text)))
	}
	u.SHA256 = fmt.Sprintf("%x", digest.Sum(nil))
	l.last.Store(&reading{read, u})
	return u, nil
}

func readOr(path, builtIn string) (string, error) {
	if path == "" {
		return builtIn, nil
	}
	text, err := document.ReadText(path)
	return string(text), err
}

func (f Files) readPrompts(id string) (string, error) {
	if !f.UsesModel {
		return "", nil
	}
	return ReadPrompts(f.PromptsDir, id)
}

// ReadPrompts returns a use case's prompt file, or the built-in prompts if dir is empty.
func ReadPrompts(dir, id string) (string, error) {
	if dir == "" {
		return defaultPrompts, nil
	}
	if !filepath.IsLocal(id) {
		return "", fmt.Errorf("the use case %q %w", id, config.ErrOutside)
	}
	text, err := document.ReadText(filepath.Join(dir, id+".txt"))
	if err != nil {
		return "", fmt.Errorf("read the prompts of the use case %q: %w", id, err)
	}
	return string(text), nil
}

func parsePolicy(path, text string) (*document.Document, error) {
	if document.IsYAML(path) {
		return document.ParseYAML(path, []byte(text))
	}
	return document.ParseJSON(path, 1, []byte(text))
}

func parse(files Files, read texts) (*UseCase, error) {
	configDoc, configErr := document.ParseYAML(files.Config, []byte(read.config))
	policyDoc, policyErr := parsePolicy(files.Policy, read.policy)
	if err := errors.Join(configErr, policyErr); err != nil {
		return nil, err
	}
	configFile, agents := newFile(configDoc)
	policyFile, policy := newFile(policyDoc)
	u := &UseCase{Files: files, ID: agents.field("use_case_id").name()}
	u.Config, _ = configDoc.Value.(map[string]any)
	u.Policy, _ = policyDoc.Value.(map[string]any)
	u.readPolicy(policy)
	u.readSelection(agents.field("analysis"), policy.field("min_conf_global"))
	u.readClasses(agents.field("policy"))
	u.readRegistry(agents)
	if files.UsesModel {
		agents.field("evidence").field("retention_frames").take()
		for _, key := range []string{"priority_thresholds", "defect_classes", "alert_threshold"} {
			agents.field("policy").field(key).take()
		}
	}
	if err := errors.Join(append(configFile.faults, policyFile.faults...)...); err != nil {
		return u, err
	}
	for _, root := range []node{agents, policy} {
		if unread := root.unread(); len(unread) > 0 && root.file.File != "" {
			u.notef("%s: these settings have no effect on the built-in specialists: %s", root.file.File, strings.Join(unread, ", "))
		}
	}
	return u, nil
}

func (u *UseCase) notef(format string, args ...any) {
	u.Notes = append(u.Notes, fmt.Sprintf(format, args...))
}
