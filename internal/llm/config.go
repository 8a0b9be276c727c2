package llm

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/settings"
)

// Config holds the recipe keys of one model.
type Config struct {
	URLs      []string `key:"url" help:"The server's base URL, such as http://127.0.0.1:8000/v1, or a list of replicas. Without it, OPENAI_BASE_URL."`
	Name      string   `key:"model" help:"The name that the server knows the model by. Without it, OPENAI_MODEL or the only model that the server lists."`
	APIKeyEnv string   `key:"api_key_env" help:"The environment variable that holds the API key. Without it no key is sent, or OPENAI_API_KEY if there is no url either."`
	GGUF      string   `key:"gguf" help:"In place of url, a model to run with llama-server: a file, or hf://OWNER/REPO/FILE.gguf."`
	Projector string   `key:"gguf_projector" help:"The multimodal projector (mmproj) that lets a gguf model see images, named in the same way."`
	GGUFArgs  []string `key:"gguf_args" help:"Further flags for llama-server."`

	Concurrency    int           `key:"concurrency" min:"1" max:"100000" help:"The most calls in flight, over all URLs. Without it 32, or 2 for gguf."`
	Timeout        time.Duration `key:"timeout" help:"The longest that one call may take. Without it 2m, or 10m for gguf."`
	Outage         time.Duration `key:"outage" default:"2m" help:"How long to wait for a server that has stopped answering, before the run stops."`
	MaxFailureRate float64       `key:"max_failure_rate" default:"0.5" min:"0" max:"1" help:"The share of calls that may end without a usable reply, before the run stops."`

	Context int    `key:"context" min:"1" help:"The tokens that one call may hold. A longer prompt is missing, not sent. For gguf it sizes the server, at 8192 if unset."`
	MaxText int    `key:"max_text" min:"1" help:"The most characters in a free-text field of a reply, for small models that run on."`
	Tools   string `key:"tools" default:"auto" enum:"auto,text" help:"How agents call tools: natively unless the server refuses, or always as text."`
	Body    any    `key:"body" help:"Fields to add to every request, such as {reasoning_effort: low}. A null leaves one of ours out."`

	Revision string `key:"revision" help:"Names the weights in the cache key, in place of the URL. Change it when they change."`
	Cache    string `key:"cache" enum:"always,step,off" help:"When a stored reply may be used again. Use step for a model that changes during training. Without it always, or step where a reward returns the model's turns for training."`
	Price    Price  `key:"price" help:"The cost of a million tokens, as {input, cached_input, output}."`
	Budget   Budget `key:"budget" help:"What one run may spend, as {calls, tokens, cost}. Reaching any of them stops the run."`

	service bool // set by NewService
	// keyAdvice is as in [Service].
	keyAdvice string
}

// Price is the cost of a million tokens, in any currency.
type Price struct {
	Input       float64  `key:"input" min:"0" help:"For prompt tokens."`
	CachedInput *float64 `key:"cached_input" min:"0" help:"For prompt tokens that the server had cached. Without it, input."`
	Output      float64  `key:"output" min:"0" help:"For reply tokens, reasoning included."`
}

// A Budget limits a run. Zero is no limit.
type Budget struct {
	Calls  int     `key:"calls" min:"1" help:"Requests that the server answers."`
	Tokens float64 `key:"tokens" min:"1" help:"Prompt and reply tokens together."`
	Cost   float64 `key:"cost" min:"0" help:"In the currency of price."`
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]{0,63}$|^[a-z_]{1,32}$`)

// resolve fills in what the environment and the defaults supply, and returns the API key.
func (c *Config) resolve() (key string, err error) {
	switch _, isObject := c.Body.(map[string]any); {
	case c.Body != nil && !isObject:
		return "", settings.Errorf("body", "want fields and values, as in {reasoning_effort: low}")
	case c.Budget.Cost > 0 && c.Price.Input == 0 && c.Price.Output == 0:
		return "", settings.Errorf("budget", "a budget for cost needs a price, as in price: {input: 0.4, output: 1.6}")
	case c.GGUF != "" && c.URLs != nil:
		return "", settings.Errorf("gguf", "give gguf or url, not both")
	case c.GGUF == "" && c.Projector != "":
		return "", settings.Errorf("gguf_projector", "it goes with gguf; a server at a url loads its own")
	case c.GGUF != "":
		c.Concurrency, c.Timeout, c.Context = cmp.Or(c.Concurrency, 2), cmp.Or(c.Timeout, 10*time.Minute), cmp.Or(c.Context, 8192)
		c.Name = cmp.Or(c.Name, "local")
		return "", nil
	}
	c.Concurrency, c.Timeout = cmp.Or(c.Concurrency, 32), cmp.Or(c.Timeout, 2*time.Minute)

	if c.APIKeyEnv != "" {
		// What is not a name may be the key itself, so it is never repeated.
		if !variableName.MatchString(c.APIKeyEnv) {
			return "", settings.Errorf("api_key_env", "want the name of a variable, such as OPENAI_API_KEY, without ${} and never the key itself")
		}
		if key = os.Getenv(c.APIKeyEnv); key == "" && c.APIKeyEnv != "OPENAI_API_KEY" {
			return "", settings.Errorf("api_key_env", "%s is not set; export it, or remove this key if the server needs none", c.APIKeyEnv)
		}
	}
	if len(c.URLs) == 0 {
		key, c.Name = cmp.Or(key, os.Getenv("OPENAI_API_KEY")), cmp.Or(c.Name, os.Getenv("OPENAI_MODEL"))
		base := cmp.Or(os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_BASE"))
		if base == "" && (key == "" || c.Name == "") {
			return "", settings.Errorf("url", "no server is named; add models: {judge: {url: …}}, or set OPENAI_BASE_URL, or OPENAI_API_KEY and OPENAI_MODEL")
		}
		c.URLs = []string{cmp.Or(base, "https://api.openai.com/v1")}
	}
	if key = strings.TrimSpace(key); strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", settings.Errorf("api_key_env", "the key has a character that cannot go in a header; set it again")
	}
	return key, nil
}

// parseURL reads a base URL. Errors do not repeat it, as it may hold a secret.
func (c *Config) parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, settings.Errorf("url", "want a URL such as http://127.0.0.1:8000/v1")
	}
	secret := u.User != nil
	for name := range u.Query() {
		secret = secret || slices.ContainsFunc([]string{"key", "token", "secret", "password"}, func(word string) bool {
			return strings.Contains(strings.ToLower(name), word)
		})
	}
	if secret {
		return nil, settings.Errorf("url", "a recipe is recorded with its run, so keep credentials out of the URL; use api_key_env")
	}
	if !c.service {
		u.Path = cmp.Or(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions"), "/v1")
	}
	return u, nil
}
