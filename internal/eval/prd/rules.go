package prd

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"agentv/internal/document"
	"agentv/internal/eval/scenario"
	"agentv/internal/value"
)

// names reads a list such as "[a, b]" or "a and b".
func names(text string) []string {
	found := []string{}
	for name := range strings.SplitSeq(strings.ReplaceAll(" "+oneLine(text)+" ", " and ", ","), ",") {
		if name = unquoted(strings.Trim(name, " .;[]")); name != "" && name != "-" && !strings.EqualFold(name, "none") && !strings.EqualFold(name, "nothing") {
			found = append(found, name)
		}
	}
	return found
}

// entries yields a section's statements, each with what is nested under it or, for a sub-heading, follows it.
func entries(body []block) []block {
	var all []block
	for _, b := range statements(body) {
		last := len(all) - 1
		if last >= 0 && b.kind != heading && (all[last].kind == heading || b.kind == code && strings.HasSuffix(all[last].text, ":")) {
			all[last].children = append(all[last].children, b)
		} else {
			all = append(all, b)
		}
	}
	return all
}

func bareName(text string) string { return unquoted(strings.Trim(text, " :–—-")) }

func (d *draft) readTopology(body []block) {
	for _, b := range entries(body) {
		if b.kind == table && max(b.column("read"), b.column("write")) > 0 {
			for _, row := range b.children[1:] {
				d.grant(bareName(row.cell(0)), "reads", names(row.cell(b.column("read"))))
				d.grant(bareName(row.cell(0)), "writes", names(row.cell(b.column("write"))))
			}
		} else if b.kind == code || b.kind == table || !d.readAccess(b) {
			d.warn(b.line, "%s is not of the form **Agent:** writes to [X], reads from [Y]", excerpt(b))
		}
	}
}

func (d *draft) readAccess(b block) bool {
	text := oneLine(b.text + " " + strings.ReplaceAll("\n"+prose(b.children), "\n- ", " "))
	// The search starts after a colon, since an agent may be called "Read replica".
	start := 0
	if colon := strings.Index(b.text, ":"); colon >= 0 && !strings.Contains(b.text[:colon], "[") && len(wordsOf(b.text[:colon])) < 4 {
		start = strings.Index(text, ":")
	}
	found := patterns().access.FindAllStringSubmatchIndex(text[start:], -1)
	if len(found) == 0 {
		return false
	}
	agent, rest := bareName(text[:start+found[0][0]]), text[start:]
	rights := map[string][]string{}
	for i, at := range found {
		end := len(rest)
		if i+1 < len(found) {
			end = found[i+1][0]
		}
		listed := names(rest[at[1]:end])
		if at[4] >= 0 {
			listed = names(rest[at[4]:at[5]])
		} else if slices.ContainsFunc(listed, func(name string) bool { return strings.Contains(name, " ") }) || !hasText(strings.ReplaceAll(rest[at[1]:end], "and", "")) {
			return false // prose
		}
		right := strings.ToLower(rest[at[2]:at[3]]) + "s"
		rights[right] = append(rights[right], listed...)
	}
	words := wordsOf(text)
	if agent == "" || len(strings.Fields(agent)) > 4 || strings.Contains(agent, ":") || slices.ContainsFunc(words, isNegation) {
		return false
	}
	for right, listed := range rights {
		d.grant(agent, right, listed)
	}
	return true
}

func isNegation(word string) bool {
	return slices.Contains([]string{"not", "never", "cannot", "except"}, word)
}

func (d *draft) grant(agent, right string, namespaces []string) {
	if d.topology[agent] == nil {
		d.topology[agent] = map[string][]string{"reads": {}, "writes": {}}
	}
	d.topology[agent][right] = append(d.topology[agent][right], namespaces...)
}

func (d *draft) readPolicies(body []block) {
	for _, b := range entries(body) {
		switch byTool, _ := object(b.text); {
		case b.kind == code && byTool != nil:
			for _, tool := range slices.Sorted(maps.Keys(byTool)) {
				rules, _ := byTool[tool].(map[string]any)
				d.addPolicy(b, tool, rules)
			}
		case b.kind == table && len(b.children[0].children) == 2:
			for _, row := range b.children[1:] {
				rules, _ := object(row.cell(1))
				d.addPolicy(block{line: row.line, text: row.cell(0) + ": " + row.cell(1)}, bareName(row.cell(0)), rules)
			}
		default:
			tool, rest, _ := strings.Cut(b.text, ":")
			if brace := strings.Index(b.raw, "{"); brace >= 0 && strings.Contains(b.text, "{") {
				tool, rest, _ = strings.Cut(b.text, "{")
				// As typed first, since Markdown drops the backslashes in JSON strings.
				if rest = "{" + rest; isObject(b.raw[brace:]) {
					rest = b.raw[brace:]
				}
			}
			for _, child := range b.children {
				rest += "\n" + child.text
			}
			rules, _ := object(rest)
			d.addPolicy(b, bareName(strings.TrimSuffix(tool, "`")), rules)
		}
	}
}

func isObject(text string) bool {
	_, ok := object(text)
	return ok
}

// object reads JSON or YAML, also with curly quotes.
func object(text string) (map[string]any, bool) {
	text = strings.NewReplacer("“", `"`, "”", `"`).Replace(strings.Trim(text, " \n`."))
	parsed, err := document.Parse("policy.yaml", 1, []byte(text))
	if err != nil {
		return nil, false
	}
	fields, ok := parsed.Value.(map[string]any)
	return fields, ok
}

func (d *draft) addPolicy(b block, tool string, rules map[string]any) {
	kept := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		if name := strings.Join(wordsOf(key), "_"); slices.Contains([]string{"max_limit", "requires", "deny", "on_violation"}, name) {
			kept[name] = rules[key]
		} else if len(rules) > 1 || strings.Contains(b.text, "{") {
			d.warn(b.line, "the rule %q is left out: a policy has max_limit, requires, deny and on_violation", key)
		}
	}
	if len(kept) == 0 || tool == "" || strings.Contains(tool, " ") {
		d.warn(b.line, `%s is left out: write a policy as **tool:** {"max_limit": 40}`, excerpt(b))
		return
	}
	trial := map[string]any{"workflow": []any{map[string]any{"task_description": "x"}}, "policies": map[string]any{tool: kept}}
	if _, err := scenario.Restore(value.JSON(trial), "policy", ""); err != nil {
		d.warn(b.line, "the policy for %s is left out: %v", tool, cmp.Or(errors.Unwrap(err), err))
		return
	}
	if d.policies[tool] == nil {
		d.policies[tool] = map[string]any{}
	}
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		if earlier, given := d.policies[tool][name]; given && !value.Equal(earlier, kept[name]) {
			d.warn(b.line, "%s already has a %s, so this one is left out", tool, name)
		} else {
			d.policies[tool][name] = kept[name]
		}
	}
}
