package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentv/internal/app"
	"agentv/internal/eval/agent/rest"
)

func doctorCommand(s *session) *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Try the store, keys, routing, plugins, catalog and model, and optionally an agent",
		Long: "Try the store, keys, routing, plugins, catalog and model. With --agent, also show what the handshake\n" +
			"finds and what would be sent; the agent is given no task. Exits 1 if anything fails.",
		Args: cobra.NoArgs,
	}
	request := app.EvalRequest{Trusted: true}
	runFlags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	addRunFlags(runFlags, &request)
	for _, name := range []string{"agent", "protocol", "header", "ca-cert", "client-cert", "client-key"} {
		command.Flags().AddFlag(runFlags.Lookup(name))
	}
	asJSON := command.Flags().Bool("json", false, "print the result as JSON")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		diagnosis := s.Doctor(command.Context(), request)
		if *asJSON {
			err = s.out.json(diagnosis)
		} else {
			printDiagnosis(s.out, diagnosis)
		}
		if err == nil && !diagnosis.Healthy() {
			return exitFailed
		}
		return err
	}
	return command
}

func printDiagnosis(out *output, diagnosis app.Diagnosis) {
	const indent = "\n              "
	for _, check := range diagnosis.Checks {
		mark := out.style(green, "ok  ")
		if !check.OK {
			mark, check.Detail = out.style(red, "FAIL"), check.Detail+"\nRemedy: "+check.Remedy
		}
		out.line("%s %-8s %s", mark, check.Name, strings.ReplaceAll(check.Detail, "\n", indent))
	}
	if diagnosis.Handshake != nil {
		printHandshake(out, *diagnosis.Handshake)
	}
	out.line("\n%s is %s.", diagnosis.ProjectRoot, diagnosis.Status)
}

func printHandshake(out *output, found rest.Findings) {
	rows := [][]string{{"Document", strings.TrimSpace(cmp.Or(found.Document, "none was found") + " " + found.Version)}, {"Operation", found.Operation}}
	if found.Body != "" {
		rows = append(rows, []string{"Would send", found.Body + " as " + found.ContentType})
	}
	for _, route := range found.PollRoutes {
		rows = append(rows, []string{"May poll", "GET " + route})
	}
	for _, note := range found.Notes {
		rows = append(rows, []string{"Note", note})
	}
	out.line("")
	out.table(rows)
}
