package llm

import (
	"cmp"
	"fmt"
	"net/http"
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
	// KeyAdvice says what to do about a refused key, where no recipe has an api_key_env.
	KeyAdvice string
}

// NewService returns the client for a service, which errors call by its title.
// Its URLs are used as they stand, and nothing is added to a request.
func NewService(title string, s Service, opts Options) (*Model, error) {
	if len(s.URLs) == 0 {
		return nil, settings.Errorf("url", "required, such as http://127.0.0.1:8000/score")
	}
	return newModel(title, title, Config{
		URLs: s.URLs, APIKeyEnv: s.APIKeyEnv, Concurrency: s.Concurrency, Timeout: s.Timeout,
		Outage: s.Outage, MaxFailureRate: s.MaxFailureRate, Cache: s.Cache, Revision: s.Revision, service: true, keyAdvice: s.KeyAdvice,
	}, opts)
}

// serviceFault decides what a service's error status calls for. The words in
// the body decide nothing: they are no model server's, and may quote a rollout.
func (m *Model) serviceFault(response *http.Response, body []byte) *fault {
	f := classify(response, nil, func(quirks) bool { return false }, false)
	f.Detail = fmt.Sprintf("%d: %s", response.StatusCode, errorMessage(response, body))
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		f.Detail += "; " + cmp.Or(m.config.keyAdvice, adviceOnKey[len("; "):])
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed:
		f.Detail += "; check that the url has the whole path, and that it takes a POST"
	case status < http.StatusMultipleChoices:
		f.Detail += "; the result must come with status 200"
	case status < http.StatusBadRequest:
		f.Detail += adviceOnRedirect
	case status == http.StatusInternalServerError && m.lastGood.Load() == nil:
		// No request is yet known to work, so a ping would repeat the one that
		// failed. The server's own code ran, which is taken as a sign of life;
		// if it fails on everything, max_failure_rate stops the run.
		m.health.saw()
	}
	return f
}
