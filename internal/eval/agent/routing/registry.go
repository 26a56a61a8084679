package routing

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentv/internal/config"
	"agentv/internal/document"
	"agentv/internal/value"
)

// readRegistry returns the entries by capability, in lower case.
func readRegistry(p config.Project) (map[string]source, error) {
	files, err := registryFiles(p)
	if err != nil {
		return nil, err
	}
	merged := map[string]any{}
	for _, file := range files {
		mappings, err := readMappings(file)
		if err != nil {
			return nil, err
		}
		merged = merge(merged, mappings)
	}
	entries := make(map[string]source, len(merged))
	for name, given := range merged {
		if fields, ok := given.(map[string]any); ok { // null takes an earlier entry away
			entries[name] = registryEntry(name, fields, p.Env)
		}
	}
	return entries, nil
}

func registryFiles(p config.Project) ([]string, error) {
	var files []string
	for _, dir := range []string{"routing", "routing.d"} {
		listing, err := os.ReadDir(filepath.Join(p.ConfigDir(), dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, file := range listing {
			name := strings.ToLower(file.Name())
			wanted := !strings.HasPrefix(name, ".") && (dir == "routing.d" || strings.HasPrefix(name, "manifest."))
			if wanted && !file.IsDir() && (document.IsYAML(name) || filepath.Ext(name) == ".json") {
				files = append(files, filepath.Join(p.ConfigDir(), dir, file.Name()))
			}
		}
	}
	return files, nil
}

func readMappings(file string) (map[string]any, error) {
	d, err := document.Read(file)
	if err != nil || d.Value == nil {
		return nil, err
	}
	top, isObject := d.Value.(map[string]any)
	given, present := top["mappings"]
	mappings, ok := given.(map[string]any)
	if !isObject || (len(top) > 0 && !present) || (given != nil && !ok) {
		return nil, d.Errorf(value.Path{"mappings"}, `a routing file must look like {"mappings": {"CAPABILITY": {"protocol": …, "endpoint": …}}}`)
	}
	byName := make(map[string]any, len(mappings))
	for _, name := range slices.Sorted(maps.Keys(mappings)) {
		at := value.Path{"mappings", name}
		if _, repeated := byName[fold(name)]; repeated {
			return nil, d.Errorf(at, "the capability %q is listed twice, in different letter case", name)
		}
		if byName[fold(name)], err = agentFields(mappings[name]); err != nil {
			return nil, d.Errorf(at, "%s: %v", at, err)
		}
	}
	return byName, nil
}

// agentFields checks a routing entry or a scenario's metadata.agent. Text is short for {endpoint: text}.
func agentFields(given any) (any, error) {
	switch v := given.(type) {
	case nil:
		return nil, nil
	case string:
		return map[string]any{"endpoint": v}, nil
	case map[string]any:
		for _, key := range []string{"protocol", "endpoint"} {
			if _, ok := v[key].(string); !ok && v[key] != nil {
				return nil, fmt.Errorf("%s must be text, not %s", key, value.Kind(v[key]))
			}
		}
		// Taken for an option, such a key would send the cases to some other agent.
		for key := range v {
			if misnamed := fold(key); (misnamed == "endpoint" || misnamed == "protocol") && key != misnamed {
				return nil, fmt.Errorf("write the key %q as %q", key, misnamed)
			} else if v["endpoint"] == nil && slices.Contains([]string{"url", "uri", "address", "command"}, misnamed) {
				return nil, fmt.Errorf(`write the key %q as "endpoint"`, key)
			}
		}
		return v, nil
	}
	return nil, fmt.Errorf("must be an object with a protocol and an endpoint, not %s", value.Kind(given))
}

// merge lays over on base at every depth, and changes neither.
func merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for key, v := range over {
		below, wasObject := merged[key].(map[string]any)
		if above, isObject := v.(map[string]any); wasObject && isObject {
			v = merge(below, above)
		}
		merged[key] = v
	}
	return merged
}

func registryEntry(name string, fields map[string]any, env config.Env) source {
	x := expander{env: env, reference: regexp.MustCompile(`\$\{\w+\}`)}
	fields = maps.Clone(fields)
	fields["endpoint"] = x.expand(fields["endpoint"])
	entry := sourceOf(fields, true)
	for _, key := range []string{"auth", "headers"} {
		if given, present := entry.options[key]; present {
			entry.options[key] = x.expand(given)
		}
	}
	if len(x.unset) > 0 {
		entry.err = fmt.Errorf("the routing entry %q uses %s, which is not set", name, slices.Min(x.unset))
	}
	return entry
}

// expander fills in ${NAME}, so that the registry can be committed without its secrets.
type expander struct {
	env       config.Env
	reference *regexp.Regexp
	unset     []string
}

func (x *expander) expand(given any) any {
	switch v := given.(type) {
	case string:
		return x.reference.ReplaceAllStringFunc(v, func(reference string) string {
			text := x.env[strings.Trim(reference, "${}")]
			if text == "" {
				x.unset = append(x.unset, reference)
				return reference
			}
			return text
		})
	case map[string]any:
		expanded := make(map[string]any, len(v))
		for key, item := range v {
			expanded[key] = x.expand(item)
		}
		return expanded
	}
	return given
}
