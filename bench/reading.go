package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/reward"
	"github.com/assay/assay/internal/reward/rewardtest"
	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/internal/tasks/selfplay"
	"github.com/assay/assay/internal/tasks/selfplay/selfplaytest"
)

// readingCheck counts the planted proposals of each kind that are accepted. The
// reader is scripted, or is the model in GGUF on the first QUESTIONS questions.
func readingCheck(s *session) error {
	dir, err := referenceFile("multihop-qa", "")
	if err != nil {
		return err
	}
	set, err := selfplaytest.Load(dir)
	if err != nil {
		return err
	}
	count, keys, server := len(set), scriptedKeys, http.RoundTripper(&mock.Server{Script: set.Read})
	if gguf := os.Getenv("GGUF"); gguf != "" {
		keys, server = fmt.Sprintf("{gguf: %q, gguf_args: [-t, 1], concurrency: 1, max_text: 60, max_failure_rate: 1}", gguf), nil
		if count, err = strconv.Atoi(cmp.Or(os.Getenv("QUESTIONS"), "5")); err != nil || count < 1 || count > len(set) {
			return fmt.Errorf("set QUESTIONS to a number from 1 to %d", len(set))
		}
	}
	reader, done, err := modelEnv(keys, server)
	if err != nil {
		return err
	}
	defer done()
	s.row("accepted, of %d\trules alone\tno noise\t4 noise bundles", count)
	for _, kind := range selfplaytest.Kinds() {
		cells := []string{kind}
		for _, keys := range []string{"check: false", "noise: 0", "noise: 4"} {
			proposer, err := proposerReward(reader, "payoff: valid, "+keys)
			if err != nil {
				return err
			}
			var accepted, scored float64
			for i := range count {
				scores, err := proposer.Score(context.Background(), set.Plant(kind, i))
				if err != nil {
					return err
				}
				if x := scores[0].Value; x != nil {
					accepted, scored = accepted+*x, scored+1
				}
			}
			low, high := stats.Wilson(accepted/scored, scored)
			cells = append(cells, fmt.Sprintf("%.0f of %.0f (%.0f%% to %.0f%%)", accepted, scored, 100*low, 100*high))
		}
		s.row("%s", strings.Join(cells, "\t"))
	}
	return nil
}

func proposerReward(reader reward.Env, keys string) (assay.Scorer, error) {
	return rewardtest.Build(new(selfplay.Proposer), "{"+keys+"}", reader)
}
