package llm

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"agentv/internal/config"
	"agentv/internal/httpclient"
)

// The providers.
const (
	OpenAI    = "openai"
	Gemini    = "gemini"
	Ollama    = "ollama"
	Anthropic = "anthropic"
	XAI       = "xai"
)

// provider holds a provider's defaults and the names of its variables.
type provider struct {
	name, alias    string
	baseURL, model string
	keyVariables   []string
	urlVariable    string
	modelVariable  string
}

func findProvider(name string) (provider, error) {
	name = cmp.Or(strings.ToLower(strings.TrimSpace(name)), OpenAI)
	for _, p := range []provider{
		{OpenAI, "", "https://api.openai.com/v1", "", []string{"OPENAI_API_KEY"}, "OPENAI_BASE_URL", "OPENAI_MODEL"},
		{Gemini, "google", "https://generativelanguage.googleapis.com", "gemini-flash-latest",
			[]string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, "GOOGLE_GEMINI_BASE_URL", "GEMINI_MODEL"},
		{Ollama, "", "http://127.0.0.1:11434", "", []string{"OLLAMA_API_KEY"}, "OLLAMA_HOST", "OLLAMA_MODEL"},
		{Anthropic, "claude", "https://api.anthropic.com", "", []string{"ANTHROPIC_API_KEY"}, "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"},
		{XAI, "grok", "https://api.x.ai/v1", "", []string{"XAI_API_KEY"}, "XAI_BASE_URL", "XAI_MODEL"},
	} {
		if name == p.name || name == p.alias {
			return p, nil
		}
	}
	return provider{}, fmt.Errorf("%q is not a provider; use openai, gemini, ollama, anthropic or xai", name)
}

// Config names a model.
type Config struct {
	Provider string // OpenAI, which is also any compatible server, if empty; "claude" and "grok" work too
	Model    string
	BaseURL  string // the provider's own if empty
	Key      string
	HTTP     *httpclient.Client // one with default options if nil
	Timeout  time.Duration      // for each Complete, retries included; 0 leaves it to the context
	Tries    int                // after passing faults; 3 if zero
}

const defaultTimeout = 5 * time.Minute

// ConfigFor reads a provider's own variables, such as OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL.
func ConfigFor(providerName string, env config.Env) (Config, error) {
	p, err := findProvider(providerName)
	return Config{
		Provider: p.name, Model: env[p.modelVariable], BaseURL: env[p.urlVariable],
		Key: env.First(p.keyVariables...), Timeout: defaultTimeout,
	}, err
}

// FromEnv returns the judge's model, or nil when neither JUDGE_PROVIDER nor JUDGE_MODEL is set.
// A key alone chooses nothing: it is often there for the agent under test.
func FromEnv(env config.Env) (*Client, error) {
	if env.First("JUDGE_PROVIDER", "JUDGE_MODEL") == "" {
		return nil, nil
	}
	settings, err := ConfigFor(cmp.Or(env["JUDGE_PROVIDER"], Ollama), env)
	if err != nil {
		return nil, fmt.Errorf("JUDGE_PROVIDER: %w", err)
	}
	settings.Model = cmp.Or(env["JUDGE_MODEL"], settings.Model)
	if text := env["JUDGE_TIMEOUT"]; text != "" {
		if strings.Trim(text, "0123456789.") == "" {
			text += "s"
		}
		if settings.Timeout, err = time.ParseDuration(text); err != nil || settings.Timeout <= 0 {
			return nil, fmt.Errorf("JUDGE_TIMEOUT is %q; give a time such as 90s or 5m", env["JUDGE_TIMEOUT"])
		}
	}
	return New(settings)
}

// New checks the provider and the URL, and contacts nothing. Client.Ready reports a missing model or key.
func New(settings Config) (*Client, error) {
	p, err := findProvider(settings.Provider)
	if err != nil {
		return nil, err
	}
	settings.Provider = p.name
	settings.Model = cmp.Or(strings.TrimSpace(settings.Model), p.model)
	settings.Key = strings.TrimSpace(settings.Key)
	endpoint, err := p.endpoint(cmp.Or(strings.TrimSpace(settings.BaseURL), p.baseURL), settings.Model)
	if err != nil {
		return nil, fmt.Errorf("the base URL of %s: %w", p.name, err)
	}
	if settings.HTTP == nil {
		if settings.HTTP, err = httpclient.New(httpclient.Options{}); err != nil {
			return nil, err
		}
	}
	return &Client{config: settings, url: endpoint}, nil
}

// endpoint takes a base URL as the provider's own clients do, and the full URL too.
func (p provider) endpoint(base, model string) (*url.URL, error) {
	if p.name == Ollama && !strings.Contains(base, "://") {
		if _, _, err := net.SplitHostPort(base); err != nil {
			base += ":11434"
		}
		base = "http://" + base
	}
	u, err := httpclient.ParseURL(base)
	if err != nil {
		return nil, err
	}
	path := strings.TrimRight(u.Path, "/")
	if p.name == Gemini {
		if !strings.HasSuffix(path, "/v1") {
			path = strings.TrimSuffix(path, "/v1beta") + "/v1beta"
		}
		u.Path = path + "/models/" + strings.TrimPrefix(model, "models/") + ":generateContent"
		return u, nil
	}
	for _, route := range []string{"/chat/completions", "/messages", "/api/chat"} {
		path = strings.TrimSuffix(path, route)
	}
	if p.name == Ollama || p.name == Anthropic {
		path = strings.TrimSuffix(path, "/v1") + "/v1"
	}
	u.Path = path + "/chat/completions"
	return u, nil
}

// Ready reports a setting that is missing, without contacting the model.
func (c *Client) Ready() error {
	p, err := findProvider(c.config.Provider)
	switch {
	case err != nil:
		return err
	case c.config.Model == "":
		return fmt.Errorf("no %s model is named; set %s (or, for the judge, JUDGE_MODEL)", p.name, p.modelVariable)
	case c.config.Key == "" && strings.HasPrefix(p.baseURL+"/", "https://"+c.url.Host+"/"):
		return fmt.Errorf("%s needs a key; set %s", p.name, p.keyVariables[0])
	}
	return nil
}

// Secrets returns the client's credentials, for masking. A nil client has none.
func (c *Client) Secrets() []string {
	if c == nil {
		return nil
	}
	var secrets []string
	if c.config.Key != "" {
		secrets = append(secrets, c.config.Key)
	}
	if password, given := c.url.User.Password(); given {
		secrets = append(secrets, password)
	}
	return secrets
}

// String names the provider and the model.
func (c *Client) String() string { return c.config.Provider + " " + c.config.Model }

// Provider returns one of this package's names.
func (c *Client) Provider() string { return c.config.Provider }

// Model returns the model's name.
func (c *Client) Model() string { return c.config.Model }

// Endpoint returns the URL that requests go to, without credentials or query.
func (c *Client) Endpoint() string { return c.url.Scheme + "://" + c.url.Host + c.url.Path }

// WithModel returns a client for another model of the same provider.
func (c *Client) WithModel(model string) (*Client, error) {
	settings := c.config
	settings.Model = model
	return New(settings)
}
