package score

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"agentv/internal/config"
	"agentv/internal/document"
	"agentv/internal/plugin"
	"agentv/internal/value"
)

const (
	defaultProcesses = 4
	maxProcesses     = 256
)

// LoadPlugins reads .aes/config/plugins.yaml and the command lines given with --plugin. It starts nothing.
func LoadPlugins(project config.Project, flagValues []string) (*Plugins, error) {
	configs, err := readPluginFile(project)
	if err != nil {
		return nil, err
	}
	for _, line := range flagValues {
		command, err := plugin.Words(line)
		if err != nil {
			return nil, fmt.Errorf("--plugin %s: %w", line, err)
		}
		configs = append(configs, plugin.Config{Command: command})
	}
	plugins := &Plugins{}
	for _, settings := range configs {
		name := strings.Join(settings.Command, " ")
		settings.Command = withInterpreter(settings.Command, project.Env)
		settings.Processes = cmp.Or(settings.Processes, defaultProcesses)
		for variable, text := range project.Env {
			settings.Env = append(settings.Env, variable+"="+text)
		}
		plugins.all = append(plugins.all, &metricPlugin{name: name, process: plugin.New(settings)})
	}
	return plugins, nil
}

// withInterpreter lets a script be named alone.
func withInterpreter(command []string, env config.Env) []string {
	switch strings.ToLower(filepath.Ext(command[0])) {
	case ".py":
		return append([]string{cmp.Or(env["PYTHON"], "python3")}, command...)
	case ".js", ".mjs":
		return append([]string{"node"}, command...)
	}
	return command
}

func readPluginFile(project config.Project) ([]plugin.Config, error) {
	file, err := document.Read(filepath.Join(project.ConfigDir(), "plugins.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		file, err = document.Read(filepath.Join(project.ConfigDir(), "plugins.yml"))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	listed, at := file.Value, value.Path{}
	if fields, isObject := listed.(map[string]any); isObject {
		if _, found := fields["plugins"]; found || len(fields) == 0 {
			listed, at = fields["plugins"], at.Key("plugins")
		}
	}
	entries, isList := listed.([]any)
	if !isList && listed != nil {
		return nil, file.Errorf(at, "expected plugins: with a list under it, such as - command: python3 metrics.py")
	}
	configs := make([]plugin.Config, len(entries))
	for i, entry := range entries {
		if configs[i], err = readPluginEntry(entry); err != nil {
			return nil, file.Errorf(at.Item(i), "%w", err)
		}
		configs[i].Dir = project.Root
	}
	return configs, nil
}

func readPluginEntry(entry any) (settings plugin.Config, err error) {
	fields, isObject := entry.(map[string]any)
	if !isObject {
		fields = map[string]any{"command": entry}
	}
	for key, written := range fields {
		if written == nil {
			continue
		}
		switch key {
		case "command":
			if line, isText := written.(string); isText {
				settings.Command, err = plugin.Words(line)
			} else if words, isList := written.([]any); isList {
				settings.Command = appendScalars(nil, words)
			}
		case "timeout":
			text := value.Text(written)
			if _, isSeconds := asNumber(written); isSeconds {
				text += "s"
			}
			if settings.Timeout, err = time.ParseDuration(text); err != nil || settings.Timeout <= 0 {
				err = fmt.Errorf("timeout is %s; give a time such as 10s", quote(written))
			}
		case "processes":
			count, _ := typed(written).(int64)
			if settings.Processes = int(count); count < 1 || count > maxProcesses {
				err = fmt.Errorf("processes must be a whole number from 1 to %d", maxProcesses)
			}
		default:
			err = fmt.Errorf("unknown key %q; a plugin has command, timeout and processes", key)
		}
		if err != nil {
			return settings, err
		}
	}
	if len(settings.Command) == 0 {
		return settings, errors.New("a plugin needs a command, as text or as a list of words")
	}
	return settings, nil
}
