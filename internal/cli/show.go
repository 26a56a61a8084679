package cli

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentv/internal/record"
	"agentv/internal/value"
)

func showCommand(s *session) *cobra.Command {
	command := &cobra.Command{Use: "show", Short: "Show one case: its raw exchanges, tool calls and checks", Args: cobra.NoArgs}
	named := runRefFlags(command)
	name := command.Flags().String("case", "", "the case's number, or its scenario's id (default: the first that did not pass)")
	asJSON := command.Flags().Bool("json", false, "print the record as it is stored")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ref, err := named()
		if err != nil {
			return err
		}
		line, err := s.FindCase(command.Context(), ref, *name)
		if err != nil {
			return err
		}
		if *asJSON {
			if err := record.CheckWhole(line); err != nil {
				return err
			}
			return s.out.json(jsontext.Value(line))
		}
		c, err := record.DecodeCase(line)
		if err != nil {
			return err
		}
		s.out.line("Run %s, case %d", c.RunID, c.Ordinal)
		printVerdict(s.out, &c.Head)
		for _, event := range c.Events {
			printEvent(s.out, c, event)
		}
		if len(c.Result) > 0 {
			s.out.line("\n%s\n%s", s.out.style(bold, "result"), indented(c.Result))
		}
		return nil
	}
	return command
}

func printEvent(out *output, c *record.Case, e record.Event) {
	title := []string{e.Method, e.URL, e.Tool, e.Path, e.Name, string(e.Action)}
	if e.Kind == record.HTTPResponse && e.Status != 0 {
		title = append(title, fmt.Sprint(e.Status))
	}
	if e.Rule != "" {
		title = append(title, "("+e.Rule+")")
	}
	if e.Reported {
		title = append(title, "(reported, not observed)")
	}
	out.line("\n%s %s %s", out.style(dim, fmt.Sprintf("#%d +%.1f ms %s", e.Seq, e.AtMS, e.Node)),
		out.style(bold, string(e.Kind)), oneLine(strings.Join(title, " ")))
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		out.line("  %s", out.style(dim, name+": "+e.Headers[name]))
	}
	for _, text := range []string{e.Text, e.Error} {
		if text != "" {
			out.line("  %s", strings.ReplaceAll(text, "\n", "\n  "))
		}
	}
	if len(e.Body) > 0 {
		out.line("%s", indented(e.Body))
	}
	for _, v := range []any{e.Arguments, e.Result, e.Value} {
		if v != nil {
			out.line("%s", indented(value.JSON(v)))
		}
	}
	if len(e.Omitted) > 0 && e.Kind != record.AgentResponse {
		out.line("  %s", out.style(dim, "not stored here: "+strings.Join(e.Omitted, ", ")))
	}
	for _, i := range e.Checks {
		if i >= 0 && i < len(c.Checks) {
			printCheck(out, c.Checks[i])
		}
	}
}

func indented(json jsontext.Value) string {
	formatted, err := jsontext.AppendFormat(nil, json, value.Encoding, jsontext.WithIndentPrefix("  "), jsontext.WithIndent("  "))
	if err != nil {
		formatted = json
	}
	return "  " + string(formatted)
}
