package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/picture"
	"github.com/assay/assay/internal/served"
	"github.com/assay/assay/internal/settings"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/wire"
)

// A method is [engine.Engine.Score] or [engine.Engine.Advantages].
type method func(context.Context, []*assay.Group) ([]assay.Result, error)

func (s *Server) score(c *call) ([]byte, error)      { return s.batch(c, s.Engine.Score, s.warn) }
func (s *Server) advantages(c *call) ([]byte, error) { return s.batch(c, s.Engine.Advantages, nil) }

func (s *Server) batch(c *call, compute method, warn func(string)) ([]byte, error) {
	if err := c.readEnvelope("groups"); err != nil {
		return nil, err
	}
	records, ok := c.fields["groups"].([]any)
	if !ok {
		return nil, malformedf(`groups: want a list, as in {"groups": [{"responses": ["…"]}]}`)
	}
	_, lines, err := s.evaluate(c, records, compute, warn)
	if err != nil {
		return nil, err
	}
	size := len(`{"groups":[]}`) + 1
	for _, line := range lines {
		size += len(line)
	}
	body := append(make([]byte, 0, size), `{"groups":`...)
	body = jsonx.AppendList(body, lines, func(b, line []byte) []byte { return append(b, bytes.TrimSuffix(line, []byte("\n"))...) })
	return append(body, '}'), nil
}

// evaluate computes and records a result for each record, and returns them and
// their lines. The results are nil if the lines come from the store.
func (s *Server) evaluate(c *call, records []any, compute method, warn func(string)) ([]assay.Result, [][]byte, error) {
	count := 0
	for _, record := range records {
		fields, _ := record.(map[string]any)
		responses, _ := fields["responses"].([]any)
		if len(responses) > s.Responses {
			responses = nil // It is rejected, like a group of none.
		}
		count += max(len(responses), 1)
	}
	if err := c.take(rollouts, count); err != nil {
		return nil, nil, err
	}
	if lines := s.recall(c); lines != nil {
		return nil, lines, nil
	}

	results, rows := make([]assay.Result, len(records)), make([]store.Row, len(records))
	groups := make([]*assay.Group, 0, len(records))
	for i, record := range records {
		g, input, err := s.parse(c, record)
		if err != nil {
			results[i] = assay.Result{Line: i + 1, Error: err.Error()}
			continue
		}
		if g.ID = cmp.Or(g.ID, strconv.Itoa(i+1)); !s.NoInputs {
			rows[i].Input = input
		}
		groups = append(groups, g)
	}
	request := &served.Request{Name: c.run, Run: c.run, Unrecorded: c.unrecorded, Deadline: c.deadline, Scored: s.metrics.scored, Used: s.metrics.used, Warn: warn}
	if c.run == unnamed {
		request.Name = ""
	}
	// Nothing says that two requests without a run and a step saw the same weights.
	if c.run == unnamed || slices.ContainsFunc(groups, func(g *assay.Group) bool { return g.Step == nil }) {
		if request.Run = string(c.key); c.Header.Get(retryHeader) == "" {
			request.Run = rand.Text()
		}
	}
	computed, err := compute(served.With(c.Context(), request), groups)
	switch {
	case errors.Is(err, served.ErrUnnamed):
		return nil, nil, malformedf("%w", err)
	case err != nil && s.spentModel() != "":
		return nil, nil, unavailable{err} // Another replica may have budget left.
	case err != nil:
		return nil, nil, err
	}

	lines, scored := make([][]byte, len(records)), 0
	for i := range results {
		if results[i].Error == "" {
			results[i], computed = computed[0], computed[1:]
		}
		lines[i] = wire.Append(nil, results[i])
		rows[i].Line, scored = lines[i], scored+len(results[i].Rollouts)
	}
	c.missing = s.metrics.count(results, c.URL.Path != "/v1/advantages")
	if c.missing > 0 && warn != nil {
		s.warnOfMissing(results)
	}
	s.record(c, &store.Request{Key: c.key, Rows: rows, Rollouts: scored, Missing: c.missing})
	return results, lines, nil
}

// warnOfMissing logs each reward's first missing score of each cause. A trainer
// whose rows lack their reference would otherwise run on, learning nothing.
func (s *Server) warnOfMissing(results []assay.Result) {
	for _, r := range s.rewards {
		for _, result := range results {
			for i := range result.Rollouts {
				score := result.Rollouts[i].Scores[r.Name]
				if score.Error == "" {
					continue
				}
				if _, seen := s.warned.LoadOrStore([2]string{r.Name, score.Cause()}, true); !seen {
					s.Log.Warn("A score is missing, and teaches nothing. More of this cause will only be counted.", "reward", r.Name, "error", score.Error)
				}
			}
		}
	}
}

// parse returns a record's group, and the record as JSON. Its error is "cause: detail".
func (s *Server) parse(c *call, record any) (*assay.Group, []byte, error) {
	fields, ok := record.(map[string]any)
	if !ok {
		return nil, nil, fmt.Errorf(`not a group: want an object such as {"responses": ["…"]}`)
	}
	if responses, _ := fields["responses"].([]any); len(responses) > s.Responses {
		return nil, nil, fmt.Errorf("too many responses: the group has %d, over the limit of %d; raise --max-responses", len(responses), s.Responses)
	}
	if fields["step"] == nil && c.step != nil {
		fields["step"] = c.step
	}
	if s.forwards {
		// With no folder, it reads no file.
		pictures := picture.Loader{MaxBytes: s.ImageBytes, NoAddresses: true}
		var err error
		if fields, err = pictures.Embed(fields); err != nil {
			return nil, nil, err
		}
	}
	var input []byte
	if s.Store != nil && !s.NoInputs || len(c.body) > s.RowBytes {
		if input = c.encode(fields); len(input) > s.RowBytes {
			return nil, nil, fmt.Errorf("row too large: the group is over the limit of %v; raise --max-row-bytes", settings.Bytes(s.RowBytes))
		}
	}
	g, err := assay.ParseGroup(fields)
	if err != nil {
		return nil, nil, fmt.Errorf("invalid field: %w", err)
	}
	return g, input, nil
}

// encode returns a group's JSON. The groups of a call share one buffer, which is about its body's size.
func (c *call) encode(fields map[string]any) []byte {
	if c.inputs == nil {
		c.inputs = make([]byte, 0, len(c.body)+len(c.body)/16+128)
	}
	start := len(c.inputs)
	c.inputs = jsonx.Append(c.inputs, fields)
	return slices.Clip(c.inputs[start:])
}
