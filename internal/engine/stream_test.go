package engine_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
)

// source yields groups, and a rejected row in place of each nil.
func source(groups []*assay.Group) iter.Seq2[*assay.Group, error] {
	return func(yield func(*assay.Group, error) bool) {
		for i, g := range groups {
			var err error
			if g == nil {
				err = &assay.RowError{Line: i + 1, Cause: "bad JSON", Detail: "a detail"}
			}
			if !yield(g, err) {
				return
			}
		}
	}
}

func stream(t *testing.T, e *engine.Engine, groups []*assay.Group) (lines []string, summary *assay.Summary) {
	t.Helper()
	var out bytes.Buffer
	summary, err := e.Stream(t.Context(), source(groups), &out)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(out.String())), summary
}

// randomGroups exercises every field of a result, with steps interleaved.
func randomGroups(t *testing.T, n int) []*assay.Group {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func(options ...string) string { return options[rng.IntN(len(options))] }
	rows := make([]string, n)
	for i := range rows {
		responses := make([]string, 1+rng.IntN(6))
		for j := range responses {
			responses[j] = fmt.Sprintf(`{"text": %s, "tokens": %d, "rm": %s, "ok": %s}`,
				pick(`"1"`, `"2"`, `"\\boxed{\\é\u2028\"}"`), rng.IntN(120), pick("0.1", "0.7", "1e-9", "null"), pick("1", "1", "1", "0", "null"))
		}
		rows[i] = fmt.Sprintf(`{"id": "g%d", "step": %s, "kind": %s, "reference": 1, "responses": [%s]}`,
			i, pick("null", "0", "7"), pick("1", "2"), strings.Join(responses, ","))
	}
	return groups(t, rows...)
}

const everyKind = "rewards: {ok: {type: given, gate: true}, correct: {type: math, when: kind == 1}, rm: {type: given}}\n"

func TestStreamEqualsScore(t *testing.T) {
	// Enough lines to spill to disk.
	input := randomGroups(t, 5000)
	for _, advantage := range []string{"", "{estimator: gd2po_snr}", "{estimator: dapo, max_length: 100}", "{estimator: grpo, scale: batch}"} {
		e := build(t, everyKind+"advantage: "+advantage, nil)
		results, err := e.Score(t.Context(), input)
		if err != nil {
			t.Fatal(err)
		}
		lines, _ := stream(t, e, input)
		if len(lines) != len(results) {
			t.Fatalf("%d lines for %d groups", len(lines), len(results))
		}
		for i, result := range results[:500] {
			var got, want any
			encoded, _ := json.Marshal(result)
			if err := errors.Join(json.Unmarshal([]byte(lines[i]), &got), json.Unmarshal(encoded, &want)); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: %v\ngot  %swant %s", advantage, err, lines[i], encoded)
			}
		}
	}
}

func TestEachStepIsABatch(t *testing.T) {
	e := build(t, everyKind+"advantage: {estimator: gdpo}", nil)
	input := randomGroups(t, 60)
	together, _ := stream(t, e, input)
	together = slices.DeleteFunc(together, func(line string) bool { return !strings.Contains(line, `"step":0`) })
	alone, _ := stream(t, e, slices.DeleteFunc(input, func(g *assay.Group) bool { return g.Step == nil || *g.Step != 0 }))
	if len(alone) == 0 || !slices.Equal(together, alone) {
		t.Errorf("together:\n%s\nalone:\n%s", together, alone)
	}
}

func TestSummary(t *testing.T) {
	input := append(groups(t,
		`{"id": "a", "responses": [{"x": 1, "y": 0, "ok": 1}, {"x": 0, "y": 1, "ok": 1}, {"ok": 0}]}`,
		`{"id": "b", "responses": [{"x": 2, "ok": 1}, {"x": 2, "ok": 1}]}`), nil)
	lines, got := stream(t, build(t, "rewards: {x: {type: given}, y: {type: given}, ok: {type: given, gate: true}}\nadvantage: {estimator: gd2po_hard}", nil), input)
	if want := `{"line":3,"error":"bad JSON: a detail"}` + "\n"; lines[2] != want {
		t.Errorf("got %s", lines[2])
	}
	x, y, ok := got.Rewards[0], got.Rewards[1], got.Rewards[2]
	for name, pair := range map[string][2]any{
		"counts":   {[]int{got.Groups, got.Rollouts, got.Kept, got.Conflicted, got.SilentGroups}, []int{2, 5, 3, 2, 1}},
		"x":        {fmt.Sprintf("%d %d %v %.4f %v %v", x.Scored, x.Skipped, x.Mean, x.Std, x.Min, x.Max), "4 1 1.25 0.9574 0 2"},
		"y":        {y.Missing, []assay.Failure{{Cause: "not given", Count: 2, First: "group b: y is null or absent; the response has ok, x"}}},
		"gate":     {ok.Failed, 1},
		"rejected": {got.Rejected, []assay.Failure{{Cause: "bad JSON", Count: 1, First: "line 3: a detail"}}},
		"complete": {got.Complete(), false},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestWarnings(t *testing.T) {
	const math = "rewards: {a: {type: math}}\n"
	const plain = `{"reference": 1, "responses": [{"text": "1", "tokens": 1}, {"text": "2", "tokens": 1}]}`
	for _, tt := range []struct{ recipe, row, want string }{
		{math, plain, ""},
		{math, `{"responses": ["1", "2"]}`, "Lengths are estimated for 2 of 2"},
		{math, `{"responses": ["1"]}`, "1 of 1 groups have one rollout"},
		{math, `{"responses": ["hm</think>1"]}`, "Set `thinking: prefilled`"},
		{math, `{"prompt": "Assistant: <think>\n", "responses": ["hm"]}`, "Set `thinking: prefilled`"},
		{math + "truncated: mask", plain, "no rollout has a `finish_reason`"},
		{"rewards: {a: {type: format, gate: true}}", plain, "Every rollout failed the gate a"},
		{math + "thinking: prefilled", plain, "no rollout closes a think block"},
		{math + "advantage: {estimator: grpo, tau: 0.5}", plain, "tau has no effect"},
		{math + "advantage: {estimator: gd2po_snr, tau: 80}", plain, "clamped"},
		{"rewards: {a: {type: math, when: sorce != 1}}", plain, "names sorce, which no row has"},
		{"rewards: {a: {type: math, when: reference == 2}}", plain, "The reward a applied to no group"},
	} {
		_, summary := stream(t, build(t, tt.recipe, nil), groups(t, tt.row))
		if got := strings.Join(summary.Warnings, "\n"); !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
			t.Errorf("%s on %s: got %q, want %q", tt.recipe, tt.row, got, tt.want)
		}
	}
}

func TestAResultArrivesBeforeTheNextRow(t *testing.T) {
	r, w := io.Pipe()
	results, answered := bufio.NewReader(r), 0
	_, err := build(t, "rewards: {a: {type: repetition}}", nil).Stream(t.Context(), func(yield func(*assay.Group, error) bool) {
		for answered < 3 && yield(groups(t, `{"responses": ["x"]}`)[0], nil) {
			if _, err := results.ReadString('\n'); err == nil {
				answered++
			}
		}
	}, w)
	if err != nil || answered != 3 {
		t.Errorf("%d answered, %v", answered, err)
	}
}

func TestAnEndlessSourceStops(t *testing.T) {
	e, g := build(t, "rewards: {a: {type: repetition}}", nil), groups(t, `{"responses": ["x"]}`)[0]
	endless := func(each func()) iter.Seq2[*assay.Group, error] {
		return func(yield func(*assay.Group, error) bool) {
			for yield(g, nil) {
				each()
			}
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := e.Stream(ctx, endless(cancel), io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	r, w := io.Pipe()
	r.Close()
	if _, err := e.Stream(t.Context(), endless(func() {}), w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("unwritable: %v", err)
	}
}
