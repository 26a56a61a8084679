package app

import (
	"maps"
	"slices"
	"time"

	"agentv/internal/eval/agent/routing"
	"agentv/internal/eval/scenario"
)

// Info describes the installation. Fields that mean nothing here keep their place for older clients.
type Info struct {
	Status        string      `json:"status"`
	Version       string      `json:"version"`
	Agents        []AgentInfo `json:"agents" doc:"The entries of the routing registry."`
	AgentCount    int         `json:"agent_count"`
	AgentEndpoint string      `json:"agent_endpoint" doc:"The agent of a scenario that asks for none."`
	Protocols     []string    `json:"protocols"`
	AdapterCount  int         `json:"adapter_count"`
	ScenarioCount int         `json:"scenario_count"`
	IndexedAt     time.Time   `json:"last_indexed_at"`
	RunsDir       string      `json:"runs_dir"`
	Trajectories  string      `json:"trajectories_dir" doc:"The same as runs_dir."`

	UtilityCount int  `json:"utility_count"`
	WorldShims   int  `json:"world_shims"`
	EnableDemo   bool `json:"enable_demo"`
	DebugMode    bool `json:"debug_mode"`
}

// AgentInfo is a routing entry: its name and its protocol.
type AgentInfo struct {
	Label    string `json:"label"`
	Provider string `json:"provider"`
}

// Info leaves out the agents of a registry that cannot be read; Doctor says why.
func (a *App) Info() Info {
	catalog := a.CatalogStatus()
	info := Info{
		Status: "active", Version: a.Version, Protocols: slices.Sorted(maps.Keys(protocols())),
		ScenarioCount: catalog.Count, IndexedAt: catalog.IndexedAt, RunsDir: a.projectPath(a.Project.DataDir()),
	}
	info.AdapterCount, info.Trajectories = len(info.Protocols), info.RunsDir
	router, err := routing.Load(a.Project, routing.Choice{}, true)
	if err != nil {
		return info
	}
	if route, err := router.Resolve(nil); err == nil {
		info.AgentEndpoint = routing.Describe(route.Target)
	}
	for _, name := range router.Names() {
		if route, err := router.Resolve(&scenario.Scenario{Capabilities: []string{name}}); err == nil {
			info.Agents = append(info.Agents, AgentInfo{name, route.Target.Protocol})
		}
	}
	info.AgentCount = len(info.Agents)
	return info
}
