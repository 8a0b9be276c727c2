package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/prose"
)

// A Finding is what one probe showed.
type Finding struct {
	Name, Detail string
	// Fatal means that judging would fail or go wrong unseen; Doubtful, that it would be worse.
	Fatal, Doubtful bool
}

// Probe finds out what each of the model's servers can do. It bypasses the
// cache, and stops at a server that does not answer.
func (m *Model) Probe(ctx context.Context, report func(Finding)) (reachable bool) {
	if err := m.connect(ctx); err != nil {
		report(Finding{Name: "reachable", Fatal: true, Detail: err.Error()})
		return false
	}
	reachable = true
	for _, e := range m.endpoints.all {
		// A client of its own keeps a healthy replica from answering for a broken one.
		one := &Model{
			label: m.label, title: m.title, config: m.config, client: m.client, key: m.key, name: m.name,
			limiter: newLimiter(1), flights: map[[32]byte]*flight{},
		}
		one.config.Outage, one.config.Context = min(m.config.Outage, 10*time.Second), 0
		one.connected.Store(true)
		one.endpoints.add(e.base)
		found := one.probeReach(ctx)
		if report(found); found.Fatal {
			reachable = false
			continue
		}
		size := one.probeContext(ctx, m.config.Context, report)
		report(one.probeSchema(ctx))
		report(one.probeLogprobs(ctx))
		report(one.probeCutting(ctx, size))
	}
	return reachable
}

func question(text ...string) []Message { return []Message{{Role: "user", Text: text}} }

func anyReply(reply *Reply) (*Reply, error) { return reply, nil }

func (m *Model) probeReach(ctx context.Context) Finding {
	start := time.Now()
	if _, err := Ask(ctx, m, Request{Messages: question("Say yes."), FirstToken: true}, anyReply); err != nil {
		// A model that must think first has still answered.
		if failure, ok := errors.AsType[*Failure](err); !ok || failure.Cause != causeUnusable {
			return Finding{Name: "reachable", Fatal: true, Detail: strings.TrimPrefix(err.Error(), "model "+m.label+": ")}
		}
	}
	return Finding{Name: "reachable", Detail: fmt.Sprintf("%s answered in %v", m.endpoints.all[0], time.Since(start).Round(time.Millisecond))}
}

// probeContext returns the context size that the server declares, or 0.
func (m *Model) probeContext(ctx context.Context, configured int, report func(Finding)) (size int) {
	models, _ := m.listModels(ctx)
	for _, listed := range models {
		if listed.ID == m.name || len(models) == 1 {
			size = listed.Context
		}
	}
	var props struct {
		Settings struct {
			Context int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}
	if size == 0 && m.get(ctx, m.endpoints.all[0].url("/props"), &props) == http.StatusOK {
		size = props.Settings.Context
	}
	found := Finding{Name: "context", Detail: prose.Count(size, "token") + " for each call"}
	switch {
	case size == 0:
		found.Detail = "the server does not say"
	case size < configured:
		found.Doubtful, found.Detail = true, found.Detail+", though the recipe says "+prose.Number(configured)
	case size < 4096:
		found.Doubtful, found.Detail = true, found.Detail+", which few pairs of rollouts fit in"
	}
	report(found)
	return size
}

// probeSchema asks for prose under a schema that the prompt does not mention.
func (m *Model) probeSchema(ctx context.Context) Finding {
	schema := Object(Field("zq", Enum("k7", "v3")))
	reply, err := Ask(ctx, m, Request{Messages: question("Name a colour."), Schema: schema, MaxTokens: 256}, anyReply)
	const remedy = "; judges then rely on the prompt, and ask again more often"
	if err != nil {
		return Finding{Name: "schema", Doubtful: true, Detail: err.Error()}
	}
	if m.endpoints.all[0].known()&noSchema != 0 {
		return Finding{Name: "schema", Doubtful: true, Detail: "refused" + remedy}
	}
	parsed, _ := jsonx.Parse(reply.Text)
	if _, err := schema.Conform(parsed); err != nil {
		return Finding{Name: "schema", Doubtful: true, Detail: "accepted but not obeyed" + remedy}
	}
	return Finding{Name: "schema", Detail: "obeyed"}
}

func (m *Model) probeLogprobs(ctx context.Context) Finding {
	reply, err := Ask(ctx, m, Request{Messages: question("Is ice cold? Say yes or no."), FirstToken: true}, anyReply)
	if err != nil || len(reply.Alternatives) == 0 {
		return Finding{Name: "log-probabilities", Doubtful: true, Detail: "none, so a grade is the label alone"}
	}
	var mass float64
	for _, alternative := range reply.Alternatives {
		mass += math.Exp(alternative.Logprob)
	}
	return Finding{Name: "log-probabilities", Detail: fmt.Sprintf("the top %d, holding %.0f%% of the mass", len(reply.Alternatives), 100*min(mass, 1))}
}

// probeCutting sends more words than the context holds or, if that is unknown,
// more than Ollama's usual default. The server must read them all, or refuse.
func (m *Model) probeCutting(ctx context.Context, size int) Finding {
	words := min(cmp.Or(size, 8192), 1<<18) + 256
	before := m.Usage().InputTokens
	_, err := Ask(ctx, m, Request{Messages: question(strings.Repeat("and ", words), "\nSay yes."), FirstToken: true}, anyReply)
	read := m.Usage().InputTokens - before
	found := Finding{Name: "long prompts", Detail: "one of " + prose.Count(words, "word") + " was read whole"}
	switch failure, _ := errors.AsType[*Failure](err); {
	case err == nil && m.Usage().Estimated > 0:
		found.Doubtful, found.Detail = true, "the server counts no tokens, so a silent cut cannot be noticed; set `context` to its size"
	case read > 0 && read < words*7/10, size > 0 && read > 0 && read <= size && size < 1<<18:
		found.Fatal, found.Detail = true, fmt.Sprintf("silently cut: the server read %s of %s; raise its context size, and set `context` so that longer prompts are not sent",
			prose.Count(read, "token"), prose.Count(words, "word"))
	case failure != nil && failure.Cause == CauseTooLong:
		found.Detail = "refused when too long, not cut"
	case err != nil:
		found.Doubtful, found.Detail = true, err.Error()
	}
	return found
}
