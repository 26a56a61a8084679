package usecase

import (
	"maps"
	"slices"
	"strings"
)

// The sections that belong to no specialist.
const (
	SystemSection = "SYSTEM"
	RouterSection = "ROUTER"
)

// Sections splits a prompt file. A line that starts with [NAME], in capitals and underscores, opens a section.
// So does one with any of the known names, which may hold digits, alone on its line in any case.
func Sections(text string, known ...string) map[string]string {
	sections := map[string]string{}
	var name string
	var body strings.Builder
	end := func() {
		if name != "" {
			sections[name] = strings.TrimSpace(body.String())
		}
		body.Reset()
	}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)) {
		if marker, rest, found := cutMarker(line, known); found {
			end()
			name, line = marker, rest
		}
		body.WriteString(line)
	}
	end()
	return sections
}

func cutMarker(line string, known []string) (name, rest string, found bool) {
	inside, opened := strings.CutPrefix(strings.TrimLeft(line, " \t"), "[")
	name, rest, closed := strings.Cut(inside, "]")
	if !opened || !closed || name == "" {
		return "", "", false
	}
	if line[0] == '[' && (strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" || slices.Contains(known, name)) {
		return name, rest, true
	}
	name = strings.ToUpper(strings.TrimSpace(name))
	return name, rest, slices.Contains(known, name) && strings.TrimSpace(rest) == ""
}

// SectionNames lists the sections that this use case reads.
func (u *UseCase) SectionNames() []string {
	names := []string{SystemSection, RouterSection}
	for _, entry := range u.Registry {
		names = append(names, entry.Section)
	}
	return names
}

func (u *UseCase) readSections(text string) {
	u.sections = Sections(defaultPrompts)
	if !u.Files.UsesModel || u.Files.PromptsDir == "" {
		return
	}
	names := u.SectionNames()
	own := Sections(text, names...)
	for _, name := range names {
		if own[name] != "" {
			u.sections[name] = own[name]
		} else if u.sections[name] != "" {
			u.notef("the prompt file has no [%s] section, so the built-in one is used", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if !slices.Contains(names, name) {
			u.notef("the prompt file's [%s] section has no effect: no entry of the registry names it", name)
		}
	}
}
