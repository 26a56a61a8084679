package chat

import (
	"fmt"
	"regexp"

	"agentv/internal/eval/agent"
)

// Every provider takes a function name of up to 64 letters, digits, "_" and "-" that starts with a letter or "_".
var (
	acceptedName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`)
	refusedParts = regexp.MustCompile(`[^\w-]+`)
)

// stemLength leaves room for a prefix and a number.
const stemLength = 56

// aliases returns a function name for each tool whose own name a provider would refuse, and the way back.
func aliases(tools []agent.Tool) (functionOf, toolOf map[string]string) {
	functionOf, toolOf = map[string]string{}, map[string]string{}
	for _, tool := range tools {
		toolOf[tool.Name] = tool.Name
	}
	for _, tool := range tools {
		if acceptedName.MatchString(tool.Name) {
			continue
		}
		stem := refusedParts.ReplaceAllString(tool.Name, "_")
		stem = stem[max(0, len(stem)-stemLength):] // the end of a long name says most
		if !acceptedName.MatchString(stem) {
			stem = "_" + stem
		}
		alias := stem
		for n := 2; toolOf[alias] != ""; n++ {
			alias = fmt.Sprint(stem, "_", n)
		}
		functionOf[tool.Name], toolOf[alias] = alias, tool.Name
	}
	return functionOf, toolOf
}
