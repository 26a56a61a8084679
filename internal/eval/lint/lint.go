// Package lint finds what is wrong with scenarios before any agent is called, and mends what it safely can.
package lint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentv/internal/document"
	"agentv/internal/eval/scenario"
)

// Rule names a kind of finding.
type Rule string

// Findings under these rules are errors: the scenario cannot run, or its verdict would mean nothing.
const (
	Invalid     Rule = "invalid"
	DuplicateID Rule = "duplicate-id"
	NoChecks    Rule = "no-checks"
	IdlePass    Rule = "idle-pass"
	ProseRegex  Rule = "prose-regex"
)

// Findings under these rules are warnings.
const (
	Typo             Rule = "typo"
	UnknownKey       Rule = "unknown-key"
	UnenforcedPolicy Rule = "unenforced-policy"
	NoEffect         Rule = "no-effect"
	NotFixed         Rule = "not-fixed"
)

// Severity is "error" or "warning".
func (r Rule) Severity() string {
	if r.IsError() {
		return "error"
	}
	return "warning"
}

// IsError reports whether a finding under this rule fails the lint.
func (r Rule) IsError() bool {
	return slices.Contains([]Rule{Invalid, DuplicateID, NoChecks, IdlePass, ProseRegex}, r)
}

// Finding is one thing wrong in one place.
type Finding struct {
	File       string `json:"file"`
	Line       int    `json:"line"` // 0 if it concerns the whole file
	Severity   string `json:"severity"`
	Rule       Rule   `json:"rule"`
	ScenarioID string `json:"scenario_id"`
	Message    string `json:"message"`
}

// Report lists the findings by file, then by line.
type Report struct {
	Scenarios   int       `json:"scenarios"`
	Errors      int       `json:"errors"`
	Warnings    int       `json:"warnings"`
	FixedChecks int       `json:"fixed_checks"`
	FixedFiles  int       `json:"fixed_files"`
	Skipped     []string  `json:"skipped"` // files that are not scenarios
	Findings    []Finding `json:"findings"`
}

// pass is one reading of a set of files.
type pass struct {
	*Linter
	Options
	loader  scenario.Loader
	report  Report
	sources map[string]string // by id, of the first scenario that has it
	// reported keeps a fault in a shared file from being listed once for each scenario that uses it.
	reported map[Finding]bool
}

// Options says how to lint.
type Options struct {
	// Fix turns prose given as a regex into judge checks, in the files, before they are checked.
	Fix bool
}

// Lint checks files and folders. Its error is only ever the context's.
func (l *Linter) Lint(ctx context.Context, paths []string, options Options) (Report, error) {
	p := &pass{Linter: l, Options: options, loader: scenario.NewLoader(l.project.Root), sources: map[string]string{}, reported: map[Finding]bool{}}
	seen := map[string]bool{}
	for _, path := range paths {
		for file := range scenario.Files(path, l.project.Root) {
			if !seen[file.Path] {
				seen[file.Path] = true
				p.file(ctx, file)
			}
			if ctx.Err() != nil {
				return p.report, ctx.Err()
			}
		}
	}
	return p.report, nil
}

func (p *pass) file(ctx context.Context, file scenario.File) {
	first := len(p.report.Findings)
	if p.Fix {
		fixed, err := fix(file, p.loader)
		if err != nil {
			p.add(NotFixed, scenario.Entry{Source: file.Path}, err)
		} else if fixed > 0 {
			p.report.FixedChecks += fixed
			p.report.FixedFiles++
		}
	}
	for entry := range p.loader.Load(file) {
		if ctx.Err() != nil {
			return
		}
		p.entry(ctx, entry)
	}
	slices.SortStableFunc(p.report.Findings[first:], func(a, b Finding) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
}

func (p *pass) entry(ctx context.Context, entry scenario.Entry) {
	if entry.Skipped {
		p.report.Skipped = append(p.report.Skipped, entry.Source)
		return
	}
	p.report.Scenarios++
	s, err := entry.Scenario, entry.Err
	if err == nil {
		var notes []note
		notes, err = p.inspect(ctx, s)
		if earlier, repeated := p.sources[s.ID]; repeated {
			notes = append(notes, note{DuplicateID, idPath(s), fmt.Sprintf("the id %q is also that of %s; reports and baselines tell scenarios apart by id", s.ID, earlier)})
		} else {
			p.sources[s.ID] = s.Source
		}
		for _, n := range notes {
			p.add(n.rule, entry, s.Errorf(n.at, "%s", n.message))
		}
	}
	if err != nil {
		for _, fault := range scenario.Split(err) {
			p.add(Invalid, entry, fault)
		}
	}
}

func (p *pass) add(rule Rule, entry scenario.Entry, cause error) {
	finding := Finding{File: entry.Source, Severity: rule.Severity(), Rule: rule, Message: cause.Error()}
	if placed, ok := errors.AsType[*document.Error](cause); ok {
		finding.File, finding.Line, finding.Message = placed.File, placed.Line, placed.Err.Error()
	}
	if len(entry.Uses) > 0 {
		if p.reported[finding] {
			return
		}
		p.reported[finding] = true
	}
	finding.ScenarioID = entry.ID
	p.report.Findings = append(p.report.Findings, finding)
	if rule.IsError() {
		p.report.Errors++
	} else {
		p.report.Warnings++
	}
}

// Grade scores one scenario from 0 to 100, with the status "pass", "warning" or "fail".
// It returns an error for one that cannot be run.
func (l *Linter) Grade(ctx context.Context, s *scenario.Scenario) (points int, status string, err error) {
	const errorCost, warningCost = 40, 5
	notes, err := l.inspect(ctx, s)
	points, status = 100, "pass"
	counted := map[Rule]bool{}
	for _, n := range notes {
		switch {
		case counted[n.rule]:
		case n.rule.IsError():
			points, status = points-errorCost, "fail"
		case status == "fail":
			points -= warningCost
		default:
			points, status = points-warningCost, "warning"
		}
		counted[n.rule] = true
	}
	return max(points, 0), status, err
}
