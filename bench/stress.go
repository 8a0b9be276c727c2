package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/prose"
)

const (
	// stressCap limits a command's data segment, which holds all that Go and SQLite allocate.
	stressCap = 512 << 20
	// stressGrowth is the most CPU time that ten times the input may take, as a multiple.
	stressGrowth = 20
)

// A trial is a command and the usual size of its inputs, which are those of
// [stressInputs] and [stressProducts] that it names. {n} stands for the size.
type trial struct {
	name    string
	size    int
	unit    string
	command string
}

var trials = []trial{
	{"read JSON Lines", 10_000, "rollouts", "score groups.jsonl -r math-concise -o out"},
	{"read JSON", 10_000, "rollouts", "score groups.json -r math-concise -o out"},
	{"read gzip", 10_000, "rollouts", "score groups.jsonl.gz -r math-concise -o out"},
	{"read CSV", 10_000, "rollouts", "score rollouts.csv -r math-concise -o out"},
	{"read a rollout a row", 10_000, "rollouts", "score scattered.jsonl -r math-concise -o out"},
	{"read verl's dump", 10_000, "rollouts", "score verl.jsonl -r math-concise -o out"},
	{"read TRL's Parquet", 10_000, "rollouts", "score trl.parquet -r math-concise -o out"},
	{"read a long row", 2_000, "kB", "score long.jsonl -r math-concise -o out"},
	{"read a wide group", 100, "responses", "score wide.jsonl -r math-concise -o out"},
	{"read images", 100, "of 100 kB", "score images.jsonl -r pairwise -o out"},
	{"read xlsx", 20_000, "cells", "score sheets.jsonl -r sheets.yaml -o out"},
	{"read results", 10_000, "rollouts", "export pairs labelled.jsonl --results-file results.jsonl -o out"},
	{"read messages", 1_000, "traces", "skill distill general-judge --traces messages.jsonl --outcomes outcomes.csv -o out"},
	{"read spans", 1_000, "traces", "skill distill general-judge --traces spans.jsonl --outcomes outcomes.csv -o out"},
	{"read Claude Code's log", 1_000, "traces", "skill distill general-judge --traces claude.jsonl --outcomes outcomes.csv -o out"},
	{"read Codex's log", 1_000, "traces", "skill distill general-judge --traces codex.jsonl --outcomes outcomes.csv -o out"},
	{"read qrels and a TREC run", 50_000, "hits", "search eval --trec-run trec.txt --qrels trec.qrels"},
	{"read a graph", 20_000, "triples", "tasks synth triples.csv --count 100 -o out"},

	{"score, with a judge", 100, "groups", "score pairs.jsonl -r pairwise -o out"},
	{"select", 10_000, "rollouts", "select labelled.jsonl -r math -o out"},
	{"calibrate", 10_000, "rollouts", "calibrate groups.jsonl -r math-concise -o out"},
	{"eval", 10_000, "rollouts", "eval labelled.jsonl -r math"},
	{"audit", 1_000, "rollouts", "audit labelled.jsonl -r math --sample-size {n} --max-paid 1"},
	{"replay", 10_000, "rollouts", "replay last --store run.db -o out"},
	{"report", 10_000, "rollouts", "report last --store run.db -o out"},
	{"runs show", 10_000, "rollouts", "runs show last --store run.db --results"},
	{"export sft", 10_000, "rollouts", "export sft last --store run.db -o out"},
	{"export pairs", 10_000, "rollouts", "export pairs last --store run.db -o out"},
	{"runs prune", 10_000, "rollouts", "runs prune --keep 0 --store run.db"}, // after the others that read it
	{"export targets", 100, "groups", "export targets graded.jsonl -r grade.yaml -o out"},
	{"export curriculum", 20, "groups", "export curriculum graded.jsonl -r grade.yaml -o out"},
	{"export teacher", 100, "groups", "export teacher pairs.jsonl --method writing-zero -o out"},
	{"search index", 20_000, "passages", "search index corpus.tsv -o out"},
	{"search index, dense", 2_000, "passages", "search index corpus.tsv -r models.yaml --embedder a -o out"},
	{"search query", 20_000, "passages", "search query index w0 w1 w2z"},
	{"search eval", 1_000, "queries", "search eval --corpus library.tsv --queries queries.tsv --qrels queries.qrels"},
	{"search pairs", 1_000, "queries", "search pairs --corpus library.tsv --queries queries.tsv --qrels queries.qrels -o out"},
	{"tasks synth", 200, "questions", "tasks synth world.csv --search world.jsonl --count {n} -o out"},
	{"tasks selfplay", 50, "answers", "tasks selfplay questions.jsonl --search library.tsv --batch {n} --turns 2 -o out"},
	{"tasks export", 1_000, "groups", "tasks export searches.jsonl -o out"},
	{"skill distill", 30, "tasks", "skill distill general-judge --tasks sums.jsonl -r math --turns 2 --candidates 1 -o out"},
	{"rubric generate", 20, "queries", "rubric generate questions.jsonl -r models.yaml -o out"},
	{"rubric refine", 100, "groups", "rubric refine pairs.jsonl -r pairwise --rounds 1 -o out"},
	{"rubric review", 100, "groups", "rubric review propose pairs.jsonl -r pairwise -o out"},
	{"agent run", 100, "questions", "agent run questions.jsonl --search library.tsv --turns 3 -o out"},
	{"agent branch", 20, "questions", "agent branch questions.jsonl --search library.tsv --turns 3 -o out"},
	{"agent predict", 100, "dialogues", "agent predict dialogues.jsonl -o out"},
	{"plan", 100, "items", "plan items.jsonl -o out"},
}

// stressProducts are the inputs that a command makes.
var stressProducts = map[string]string{
	"run.db":        "score labelled.jsonl -r math-concise --store run.db",
	"results.jsonl": "score labelled.jsonl -r math --store none -o results.jsonl",
	"index":         "search index corpus.tsv -o index",
}

// stress runs each reader and command at its usual size and at ten times that,
// under a cap on memory, with the store on. The model is scripted. ONLY, a
// regular expression, picks trials by name.
func stress(s *session) error {
	only, err := regexp.Compile(os.Getenv("ONLY"))
	if err != nil {
		return fmt.Errorf("ONLY: %w", err)
	}
	model := httptest.NewServer(&mock.Server{Script: traceOrAnything})
	defer model.Close()
	r := rig{s, model.URL}
	s.row("trial\t1×\tCPU\tat 10×\tmemory\tat 10×\t")
	for _, t := range trials {
		if !only.MatchString(t.name) {
			continue
		}
		small, smallErr := r.run(t.command, t.size)
		large, largeErr := r.run(t.command, 10*t.size)
		if err := cmp.Or(smallErr, largeErr); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %s\n", t.name, prose.Shorten(err.Error(), 2000))
			s.row("%s\t\t\t\t\t\t%s", t.name, s.verdict(false, "a whole result, under the cap"))
			continue
		}
		s.row("%s\t%s %s\t%.2f s\t%.2f s\t%d MB\t%d MB\t%s", t.name, prose.Number(t.size), t.unit,
			small.CPU.Seconds(), large.CPU.Seconds(), small.PeakBytes/1e6, large.PeakBytes/1e6,
			s.verdict(large.PeakBytes <= stressCap && large.CPU <= stressGrowth*small.CPU, fmt.Sprintf("%d MiB, %d×", stressCap>>20, stressGrowth)))
	}
	return nil
}

// traceOrAnything gives a judge in training a trace that is sometimes right,
// without which a curriculum is empty. Any other request gets an arbitrary reply.
func traceOrAnything(r *mock.Request) mock.Reply {
	if r.Schema != nil || !strings.Contains(r.Prompt(), "topic match") {
		return mock.Reply{}
	}
	const checked = ": read \\boxed{yes}\n"
	grade := strconv.Itoa(2 + rand.N(2))
	return mock.Reply{Content: grade + "\n" + strings.Join([]string{"query intent", "topic match", "constraints met", "completeness", grade}, checked)}
}

// A rig runs commands in a folder for each size, where their inputs stay.
type rig struct {
	*session
	modelURL string
}

func (r rig) run(command string, size int) (u usage, err error) {
	dir := filepath.Join(r.dir, "stress", strconv.Itoa(size))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return u, err
	}
	args := strings.Fields(strings.ReplaceAll(command, "{n}", strconv.Itoa(size)))
	for _, name := range args {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if write := stressInputs[name]; write != nil {
			err = write(path, size)
		} else if maker := stressProducts[name]; maker != "" && maker != command {
			_, err = r.run(maker, size)
		}
		if err != nil {
			return u, err
		}
	}
	if err := errors.Join(os.RemoveAll(filepath.Join(dir, "out")), os.RemoveAll(filepath.Join(dir, ".assay"))); err != nil {
		return u, err
	}
	script := fmt.Sprintf(`cd "$0" && ulimit -d %d && OPENAI_BASE_URL=%s OPENAI_MODEL=mock OPENAI_API_KEY= exec "$@" >stdout`, stressCap>>10, r.modelURL)
	if u, err = measured(append([]string{"sh", "-c", script, dir, r.assay}, args...)...); err == nil && u.Incomplete {
		err = fmt.Errorf("`assay %s` left something out, so its figures would flatter it", command)
	}
	return u, err
}
