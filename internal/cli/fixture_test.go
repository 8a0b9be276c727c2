package cli

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/ground/chart"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/store"
)

var addFixture = flag.Bool("add-fixture", false, "write testdata/stores/format-N for the store's format, unless it exists")

// A fixture is a folder with a store as some version wrote it, the recipe and
// reference of its served run, and a listing of what the store then held.
const fixtures = "testdata/stores"

// TestStoreFixtures holds every later version to opening those stores whole.
func TestStoreFixtures(t *testing.T) {
	fresh := job{t, t.TempDir()}
	fresh.openStore().Close()
	current := filepath.Join(fixtures, "format-"+fresh.query(`PRAGMA user_version`)[0])
	if _, err := os.Stat(current); err != nil && *addFixture {
		writeFixture(t, current)
	} else if err != nil {
		t.Errorf("there is no %s; add it with go test ./internal/cli -run TestStoreFixtures -add-fixture", current)
	}
	dirs, _ := filepath.Glob(filepath.Join(fixtures, "format-*"))
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) { testFixture(t, dir) })
	}
}

func testFixture(t *testing.T, dir string) {
	t.Helper()
	j, kept := job{t, t.TempDir()}, job{t, dir}.files(".")
	packed, err := gzip.NewReader(strings.NewReader(kept["assay.db.gz"]))
	j.must(err)
	file, err := io.ReadAll(packed)
	j.must(err)
	j.write("assay.db", string(file))
	j.write("recipe.yaml", kept["recipe.yaml"])
	j.write("reference.json", kept["reference.json"])

	if got, want := j.listStore(), strings.ReplaceAll(kept["contents.txt"], "\r", ""); got != want {
		t.Errorf("the store reads differently from contents.txt:\n%s", got)
	}
	for _, run := range []string{"judged", "training"} {
		stored, _ := j.run(0, "runs", "show", run, "--results", "--store", "assay.db")
		if replayed, _ := j.run(0, "replay", run, "--store", "assay.db"); replayed != stored {
			t.Errorf("the run %s replays as\n%s", run, replayed)
		}
	}
	j.run(0, "report", "judged", "-o", "report.html", "--store", "assay.db")
	if page, _ := os.ReadFile(filepath.Join(j.dir, "report.html")); !bytes.Contains(page, []byte("data:image/png;base64,")) {
		t.Error("the report lacks the image")
	}
	// A request without a step gets the weights that training has reached.
	if reply := j.train(j.serve("--store", "assay.db"), "null"); !strings.Contains(reply, `"step":2,"rewards"`) {
		t.Errorf("training does not go on from step 2: %s", reply)
	}
}

// writeFixture fills a store by the commands themselves.
func writeFixture(t *testing.T, dir string) {
	t.Helper()
	j := job{t, t.TempDir()}
	j.write("judged.yaml", "models: {judge: "+serve(t, &mock.Server{})+"}\nrewards: {correct: {type: math}, judged: {type: reference}}\n")
	j.write("recipe.yaml", "rewards: {correct: {type: math}, brief: {type: length, max: 100}}\nadvantage: {estimator: grpo}\nweighting: {reference: reference.json, adaptive: true}\n")
	j.write("chart.png", string(chart.PNG(chart.Bar{Label: "A", Value: 3})))
	j.write("rows.jsonl", `{"id": "bar", "prompt": "<image>How tall is A?", "image": "chart.png", "reference": "3", "responses": ["3", "It is 四"], "expected": [1, 0]}
{"id": "sum", "prompt": "2 + 2?", "reference": "4", "responses": ["4", "Surely it must be 5"], "expected": [1, 0]}
`)
	j.run(0, "score", "rows.jsonl", "-r", "judged.yaml", "--run", "judged", "--store", "assay.db")
	j.run(0, "calibrate", "rows.jsonl", "-r", "recipe.yaml", "-o", "reference.json", "--store", "none")
	j.run(0, "eval", "rows.jsonl", "-r", "math", "--store", "assay.db")
	server := j.serve("--store", "assay.db")
	j.train(server, "1")
	j.train(server, "2")
	j.must(server.stdin.Close())
	j.must(server.Wait())

	contents, made := j.listStore(), j.files(".")
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = io.WriteString(w, made["assay.db"])
	j.must(w.Close())
	j.must(os.MkdirAll(dir, 0o777))
	for name, content := range map[string]string{
		"assay.db.gz": packed.String(), "contents.txt": contents, "recipe.yaml": made["recipe.yaml"], "reference.json": made["reference.json"],
	} {
		job{t, dir}.write(name, content)
	}
}

// train sends one step of the served run, and returns the reply.
func (j job) train(r replica, step string) string {
	j.Helper()
	response, err := http.Post(r.url+"/v1/score", "application/json", strings.NewReader(`{"run": "training", "step": `+step+`, "groups": [{"reference": "4",
		"responses": [{"text": "4", "tokens": 70}, {"text": "5", "tokens": 10}, {"text": "6", "tokens": 30}]}]}`))
	j.must(err)
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		j.Fatalf("%s: %s", response.Status, reply)
	}
	return string(reply)
}

// listStore reads all that assay.db holds. Old fixtures keep their listings, so
// change none of these lines, and print a new one only for what is there.
func (j job) listStore() string {
	j.Helper()
	ctx, s := j.Context(), j.openStore()
	defer s.Close()
	var b strings.Builder
	runs, err := s.Runs(ctx)
	j.must(err)
	for _, r := range runs {
		fmt.Fprintf(&b, "run %d %q %s of %q by %q, from %d to %d\n", r.ID, r.Name, r.Status, r.Input, r.RecipeName, r.Started.UnixMilli(), r.Finished.UnixMilli())
		fmt.Fprintf(&b, "  %d results, %d groups, %d rollouts, %d missing, %d calls\n  recipe %q\n  report %q\n", r.Results, r.Groups, r.Rollouts, r.Missing, r.Calls, r.Recipe, r.Report)
		if len(r.Summary) > 0 {
			var summary assay.Summary
			j.must(json.Unmarshal(r.Summary, &summary))
			fmt.Fprintf(&b, "  summary: %s, %d kept, mean %v, %d tokens in\n", summary.Estimator, summary.Kept, summary.Rewards[0].Mean, summary.Models[0].InputTokens)
		}
		for row, err := range s.Rows(ctx, r) {
			j.must(err)
			fmt.Fprintf(&b, "  input of %d bytes, %x\n  result %s", len(row.Input), sha256.Sum256(row.Input), row.Line)
		}
		starts, err := s.RequestStarts(ctx, r)
		j.must(err)
		tallies, _, err := s.Tallies(ctx, r, 100)
		j.must(err)
		fmt.Fprintf(&b, "  requests at %v, %d tallies\n", starts, len(tallies))
	}
	for _, key := range j.query(`SELECT key FROM calls ORDER BY key`) {
		reply, _, err := s.Get(ctx, [32]byte([]byte(key)))
		j.must(err)
		fmt.Fprintf(&b, "call %x %q\n", key, reply)
	}
	for _, run := range j.query(`SELECT DISTINCT run FROM states`) {
		for step := range int64(3) {
			state, err := s.State(ctx, run, step)
			j.must(err)
			fmt.Fprintf(&b, "state of %s at %d %q\n", run, step, state)
		}
	}
	reports, err := s.Reports(ctx)
	j.must(err)
	for _, listed := range reports {
		r, err := s.Report(ctx, listed.ID)
		j.must(err)
		fmt.Fprintf(&b, "report %d %s %q of %d bytes, %x\n", r.ID, r.Kind, r.Name, len(r.Body), sha256.Sum256(r.Body))
	}
	return b.String()
}

func (j job) openStore() *store.Store {
	j.Helper()
	s, err := store.Open(j.Context(), filepath.Join(j.dir, "assay.db"))
	j.must(err)
	return s
}

// query returns one column from assay.db, for the keys that the store does not list.
func (j job) query(query string) (column []string) {
	j.Helper()
	db, err := sql.Open("sqlite", filepath.Join(j.dir, "assay.db"))
	j.must(err)
	defer db.Close()
	rows, err := db.Query(query)
	j.must(err)
	defer rows.Close()
	for rows.Next() {
		var value string
		j.must(rows.Scan(&value))
		column = append(column, value)
	}
	j.must(rows.Err())
	return column
}

func (j job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}
