package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/settings"
)

// HTTP asks a reward server.
type HTTP struct {
	URLs        []string `key:"url" required:"" help:"The address to post to, or a list of replicas. It may read the environment, as in ${REWARD_URL}."`
	Format      string   `key:"format" enum:"openrlhf,slime" help:"The trainer that the server was written for. It stands for a body and a score."`
	Body        any      `key:"body" help:"The JSON object to send, in which a value such as $response comes from the row."`
	Score       string   `key:"score" help:"The dotted path of the number in the reply. Without it the whole reply, or its score or reward."`
	Per         string   `key:"per" default:"rollout" enum:"rollout,group" help:"What one request holds."`
	PerResponse []string `key:"per_response" help:"The row's columns that list one item for each response. When only some rollouts are scored, these keep only their items."`
	APIKeyEnv   string   `key:"api_key_env" help:"The environment variable that holds a bearer token."`

	Concurrency    int           `key:"concurrency" default:"32" min:"1" max:"100000" help:"The most requests in flight, over all URLs."`
	Timeout        time.Duration `key:"timeout" default:"2m" help:"The longest that one request may take."`
	Outage         time.Duration `key:"outage" default:"2m" help:"How long to wait for a server that has stopped answering, before the run stops."`
	MaxFailureRate float64       `key:"max_failure_rate" default:"0.5" min:"0" max:"1" help:"The share of requests that may end without a usable reply, before the run stops."`
	Cache          string        `key:"cache" default:"off" enum:"always,step,off" help:"When a stored reply may be used again."`
	Revision       string        `key:"revision" help:"Names the server's version in the cache key, in place of the URL."`
}

type format struct {
	body  map[string]any
	score string
}

// formats are the requests that trainers make of their reward servers.
var formats = map[string]format{
	"openrlhf": {map[string]any{"query": []any{"$query"}, "prompts": []any{"$prompt_text"}, "labels": []any{"$reference?"}}, "rewards"},
	"slime":    {map[string]any{"prompt": "$prompt", "response": "$response", "label": "$reference?"}, ""},
}

// ComparesRollouts implements [reward.MayCompare]. A server that is sent whole groups may.
func (s *HTTP) ComparesRollouts() bool { return s.Per == "group" }

// New implements [reward.Settings]. It makes no request.
func (s *HTTP) New(env reward.Env) (assay.Scorer, error) {
	body, err := s.template()
	if err != nil {
		return nil, err
	}
	urls := make([]string, len(s.URLs))
	for i, url := range s.URLs {
		if urls[i], err = expand("url", url); err != nil {
			return nil, err
		}
	}
	client, err := env.Service(llm.Service{
		URLs: urls, APIKeyEnv: s.APIKeyEnv, Concurrency: s.Concurrency, Timeout: s.Timeout,
		Outage: s.Outage, MaxFailureRate: s.MaxFailureRate, Cache: s.Cache, Revision: s.Revision,
	})
	if err != nil {
		return nil, err
	}
	return &server{Model: client, perResponse: s.PerResponse, body: body, path: cmp.Or(s.Score, formats[s.Format].score)}, nil
}

// ReadsReference implements [reward.MayReadReference].
func (s *HTTP) ReadsReference() bool {
	body, err := s.template()
	return err == nil && slices.Contains(body.names, "reference")
}

func (s *HTTP) template() (*template, error) {
	body, ok := s.Body.(map[string]any)
	switch {
	case s.Format != "" && s.Body != nil:
		return nil, settings.Errorf("body", "give format or body, not both")
	case s.Format == "slime" && s.Per == "group":
		return nil, settings.Errorf("per", "slime's request holds one rollout; remove per")
	case s.Format != "":
		body = formats[s.Format].body
	case !ok:
		return nil, settings.Errorf("body", "want the request's fields, as in {prompt: $prompt, response: $response}, or else a format")
	}
	t, err := compile(body, s.Per == "group")
	if err != nil {
		return nil, settings.Errorf("body", "%v", err)
	}
	return t, nil
}

// expand reads ${NAME} in a key's value from the environment.
func expand(key, text string) (string, error) {
	node, err := settings.Parse(jsonx.Append(nil, map[string]any{key: text}))
	if err == nil {
		node, err = node.Expand()
	}
	if located, ok := errors.AsType[*settings.Error](err); ok {
		err = settings.Errorf(key, "%s", located.Problem)
	}
	return node.Get(key).Text(), err
}

// A server is the scorer of an [HTTP] reward. Its client paces and closes it.
type server struct {
	*llm.Model
	perResponse
	body *template
	path string
}

var _ reward.Resource = (*server)(nil)

// Start does nothing, so that stored replies serve while the server is off.
func (*server) Start(context.Context) error { return nil }

// Probe asks about a made-up rollout.
func (s *server) Probe(ctx context.Context, report func(llm.Finding)) {
	g := &assay.Group{
		Prompt: []assay.Message{{Role: "user", Content: "What is 17 + 26?"}}, Reference: "43",
		Rollouts: []assay.Rollout{{Text: `17 + 26 is \boxed{43}.`}},
	}
	// The columns that the body names go as null.
	body, _ := s.body.fill(g, g.Rollouts)
	start := time.Now()
	scores, err := s.post(ctx, body, 1)
	found := llm.Finding{Name: "reachable"}
	switch {
	case err != nil:
		found.Fatal, found.Detail = true, err.Error()
	case scores[0].Value == nil:
		found.Doubtful, found.Detail = true, "no score for a made-up rollout, which has none of your columns: "+scores[0].Error
	default:
		found.Detail = fmt.Sprintf("scored a made-up rollout %v in %v", *scores[0].Value, time.Since(start).Round(time.Millisecond))
	}
	report(found)
}

// Score implements [assay.Scorer].
func (s *server) Score(ctx context.Context, g *assay.Group) ([]assay.Score, error) {
	if s.body.perGroup {
		return s.ask(ctx, g, g.Rollouts)
	}
	return singly(ctx, g, s.ask)
}

func (s *server) ask(ctx context.Context, g *assay.Group, some []assay.Rollout) ([]assay.Score, error) {
	body, lacking := s.body.fill(g, some)
	switch lacking {
	case "":
		return s.post(ctx, body, len(some))
	case "reference":
		return slices.Repeat([]assay.Score{{Error: reward.NoReference().Error()}}, len(some)), nil
	}
	absent := assay.Missing("no such column", fmt.Sprintf("the row has nothing in %s, which body names; write $%[1]s? to send null", lacking))
	return slices.Repeat([]assay.Score{absent}, len(some)), nil
}

func (s *server) post(ctx context.Context, body map[string]any, n int) ([]assay.Score, error) {
	scores, err := llm.Post(ctx, s.Model, "", body, func(reply any) ([]assay.Score, error) { return readScores(reply, s.path, n) })
	if failure, ok := errors.AsType[*llm.Failure](err); ok {
		return slices.Repeat([]assay.Score{failure.Score()}, n), nil
	}
	return scores, err
}
