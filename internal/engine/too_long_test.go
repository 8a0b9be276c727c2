package engine_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/served"
)

// Every judge names the cause, and the gate that the warning gives closes the gap.
func TestNoJudgeIsEscapedUnseen(t *testing.T) {
	server := httptest.NewServer(&mock.Server{Context: 4000})
	defer server.Close()
	row := fmt.Sprintf(`{"prompt": "Why?", "reference": "So.", "documents": ["It is so."], "responses": ["Because.", "Thus.", %q]}`, strings.Repeat("word ", 5000))
	const gate = "fits: {type: length, shape: budget, max: TOKENS, gate: true}"
	for _, keys := range []string{
		"grade", "reference", "rubric, criteria: [Clear]", "reward_model", "pairwise", "faithfulness",
		"tool_plan", "relevance", "visual_steps", "grade, votes: 2", "grade, fallback: {type: reference}",
	} {
		t.Run(keys, func(t *testing.T) {
			run := func(more, row string) (long assay.Outcome, warning string) {
				e := build(t, fmt.Sprintf("models: {m: {url: %q, model: m}}\nrewards: {quality: {type: %s}, %s}", server.URL, keys, more), nil)
				ctx := served.With(t.Context(), &served.Request{Deadline: time.Now().Add(time.Hour), Scored: func(string, time.Duration) {}, Used: func(string, string, llm.Usage) {}, Warn: func(text string) {
					if strings.Contains(text, "escape") {
						warning = text
					}
				}})
				results, err := e.Score(ctx, groups(t, row))
				if err != nil {
					t.Fatal(err)
				}
				return results[0].Rollouts[len(results[0].Rollouts)-1], warning
			}
			long, warning := run("", row)
			if cause := long.Scores["quality"].Cause(); cause != llm.CauseTooLong || !strings.Contains(warning, "quality had no room for 1 of 3") || !strings.Contains(warning, gate) {
				t.Errorf("the cause is %q, and the warning %q", cause, warning)
			}
			if _, warning := run("", strings.Replace(row, `"Because.", "Thus.", `, "", 1)); warning == "" && keys != "pairwise" {
				t.Error("a lone rollout gave no warning")
			}
			long, warning = run(strings.Replace(gate, "TOKENS", "1000", 1), row)
			if !long.Scores["quality"].Skipped || long.Advantage >= 0 || warning != "" {
				t.Errorf("behind the gate: %+v, and the warning %q", long, warning)
			}
		})
	}
}
