package world

import (
	"fmt"
	"slices"
	"strings"

	"agentv/internal/eval/scenario"
)

// caller is the name of the agent under test in agent_topology.
const caller = "default_agent"

// The arguments by which any call reaches the shared state.
const (
	sharedRead  = "shared_read"
	sharedWrite = "shared_write"
)

// access is a call's use of the shared state. A key is empty where there is none.
type access struct {
	readKey, writeKey string
	value             any
	malformed         error
}

func accessOf(tool string, arguments map[string]any) (a access) {
	keyOf := func(kind string) (string, any) {
		given := arguments[kind]
		if given == nil && tool == kind {
			given = arguments
		}
		fields, _ := given.(map[string]any)
		key, _ := fields["path"].(string)
		if given != nil && key == "" {
			a.malformed = fmt.Errorf(`%s needs an object with a path such as "namespace:key"`, kind)
		}
		return key, fields["value"]
	}
	a.readKey, _ = keyOf(sharedRead)
	a.writeKey, a.value = keyOf(sharedWrite)
	return a
}

// breach says how the access breaks the topology, or nothing if it does not. Without a topology all is open.
func (a access) breach(topology map[string]scenario.Access) string {
	rights := topology[caller]
	switch {
	case len(topology) == 0:
		return ""
	case a.writeKey != "" && !allows(rights.Writes, a.writeKey):
		return fmt.Sprintf("%s may not write %.80q", caller, a.writeKey)
	case a.readKey != "" && !allows(rights.Reads, a.readKey):
		return fmt.Sprintf("%s may not read %.80q", caller, a.readKey)
	}
	return ""
}

func allows(patterns []string, key string) bool {
	key = qualified(key)
	namespace, _, _ := strings.Cut(key, ":")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == "*" || pattern == namespace || pattern == namespace+":*" || pattern == key
	})
}

func qualified(key string) string {
	if strings.Contains(key, ":") {
		return key
	}
	return "global:" + key
}

// spelling finds how a key is stored, since "k" and "global:k" are one key.
func spelling(shared map[string]any, key string) string {
	for _, candidate := range []string{qualified(key), strings.TrimPrefix(key, "global:")} {
		if _, stored := shared[candidate]; stored && qualified(candidate) == qualified(key) {
			return candidate
		}
	}
	return key
}
