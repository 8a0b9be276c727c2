package llm

import (
	"time"

	"github.com/assay/assay/internal/settings"
)

// Service holds the recipe keys of a server that takes JSON and is no model,
// such as a reward server. [Post] reaches it with a model's retries and limits.
type Service struct {
	URLs           []string
	APIKeyEnv      string
	Concurrency    int
	Timeout        time.Duration
	Outage         time.Duration
	MaxFailureRate float64
	// Cache and Revision are as in [Config].
	Cache, Revision string
}

// NewService returns the client for a service, which errors call by its title.
// Its URLs are used as they stand, and nothing is added to a request.
func NewService(title string, s Service, opts Options) (*Model, error) {
	if len(s.URLs) == 0 {
		return nil, settings.Errorf("url", "required, such as http://127.0.0.1:8000/score")
	}
	return newModel(title, title, Config{
		URLs: s.URLs, APIKeyEnv: s.APIKeyEnv, Concurrency: s.Concurrency, Timeout: s.Timeout,
		Outage: s.Outage, MaxFailureRate: s.MaxFailureRate, Cache: s.Cache, Revision: s.Revision, service: true,
	}, opts)
}
