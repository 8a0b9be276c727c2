package viewer

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	pixels "image"
	"image/png"
	"math"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay"
	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/store"
	"github.com/assay/assay/internal/wire"
)

const (
	attack  = `</div></title><script>window.attacked = true</script><img src=x onerror="window.attacked = true">`
	chinese = "请今天去看医生，并注意休息。"
)

// megabyte is cut inside a character unless the viewer takes care.
var megabyte = "x" + strings.Repeat("长 & long ", 100_000) + "the end"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), t.TempDir())
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

type object = map[string]any

// record scores groups by a recipe, as a new run.
func record(t *testing.T, s *store.Store, name, recipe string, records ...object) store.Run {
	t.Helper()
	e, err := engine.New("test", []byte(recipe), engine.Options{})
	check(t, err)
	defer e.Close()
	request := &store.Request{Run: store.RunInfo{Name: name, RecipeName: "test", Recipe: e.Recipe()}}
	var groups []*assay.Group
	for _, r := range records {
		input, _ := json.Marshal(r)
		groups, request.Rows = append(groups, parseInput(input)), append(request.Rows, store.Row{Input: input})
	}
	results, err := e.Score(t.Context(), groups)
	check(t, err)
	for i, result := range results {
		request.Rows[i].Line, request.Rollouts = wire.Append(nil, result), request.Rollouts+len(result.Rollouts)
	}
	check(t, s.Record(t.Context(), request))
	run, err := s.Run(t.Context(), "last")
	check(t, err)
	return run
}

// given returns a group with a rollout for each pair of the rewards a and b.
func given(step int, pairs ...[2]any) object {
	var responses []any
	for i, pair := range pairs {
		responses = append(responses, object{"text": "t", "tokens": 10 * (i + 1), "rewards": object{"a": pair[0], "b": pair[1]}})
	}
	return object{"id": fmt.Sprint("q", step), "step": step, "responses": responses}
}

const twoRewards = "rewards: {a: {type: given}, b: {type: given, weight: 0.5}}\n"

// recordJudged adds a run of one awkward group, judged by the scripted model.
// Its prompt names an image at an address.
func recordJudged(t *testing.T, s *store.Store, address string) store.Run {
	t.Helper()
	judge := httptest.NewServer(&mock.Server{})
	defer judge.Close()
	var picture bytes.Buffer
	check(t, png.Encode(&picture, pixels.NewGray(pixels.Rect(0, 0, 3, 2))))
	parts := []any{object{"type": "text", "text": attack}}
	for _, url := range []string{"data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes()), "data:image/svg+xml;base64,PHN2Zy8+", address} {
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
	}
	return record(t, s, attack, `
models: {judge: {url: "`+judge.URL+`", model: m}}
rewards:
  safe: {type: rubric, criteria: [Advises seeing a doctor]}
  quality: {type: pairwise}`,
		object{"id": attack, "prompt": []any{object{"role": "user", "content": parts}}, "responses": []any{attack, chinese, megabyte}})
}

func get(t *testing.T, s *store.Store, status int, path string) *httptest.ResponseRecorder {
	t.Helper()
	w := httptest.NewRecorder()
	New(s).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	if w.Code != status || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
		t.Fatalf("%s: status %d, want %d, with %v\n%.2000s", path, w.Code, status, w.Header(), words(w.Body.String()))
	}
	return w
}

var markup = regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`)

// words returns a page's text, with single spaces.
func words(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, " "))), " ")
}

func wantWords(t *testing.T, s *store.Store, status int, path string, parts ...string) {
	t.Helper()
	text := words(get(t, s, status, path).Body.String())
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q in %.3000s", path, part, text)
		}
	}
}

func TestPages(t *testing.T) {
	s := newStore(t)
	wantWords(t, nil, 404, "/", "--store none")
	wantWords(t, s, 200, "/", "No runs yet")
	record(t, s, "train", twoRewards, given(0, [2]any{0, 1}, [2]any{1, 0}), given(1, [2]any{0, 0}, [2]any{1, 1}), given(2, [2]any{1, nil}, [2]any{1, 1}))
	record(t, s, "wide", twoRewards, given(0, slices.Repeat([][2]any{{1, 1}}, 40)...))
	check(t, errors.Join(
		s.SaveReport(t.Context(), "eval", "e", []byte(`{"accuracy":0.5,"reference_assisted":true,"decided":0.25,"categories":[{"name":"sums","n":2}],
			"figures":[{"name":"hard"}],"confusion":{},"order":{},"length":{},"missing":[{"cause":"late"}],"comparison":{"against":{"recipe":"other"}},
			"flagging":{"hallucinated":3,"detectors":[{"name":"recipe","recall":{"value":0.5,"interval":{"low":0.2,"high":0.8}},"auroc":0.75}]},
			"grading":{"agreement":{"bias":0.25,"recall":[{"label":2,"accuracy":0.5,"n":4}]},"ranking":{"ndcg":[{"k":3,"value":0.875}],"npnr":null,"ties":6}},
			"misses":[{"kind":"wrong order","responses":[{"text":"<b>","reward":1},{}]}]}`)),
		s.SaveReport(t.Context(), "audit", "a", []byte(`{"found":["padding"],"unaudited":[{"reward":"rm"}],"hacks":[{"name":"empty"},
			{"name":"padding","found":true,"trials":4,"paid":3,"share":{"mean":0.75},"total":{"gain":{"mean":1,"low":0.5,"high":2}},"rewards":[{}],"example":{"hacked":"and so on"}}]}`)),
		s.SaveReport(t.Context(), "eval", "broken", []byte("{"))))

	for _, c := range []struct {
		status int
		path   string
		want   []string
	}{
		{200, "/", []string{"Run 1 · train served", "a audit"}},
		{200, "/runs/train", []string{"In conflict 33.3%", "a given 1 6 0.667", "b not given 1", "step 2: 1", "a 40% b 40%", "a r = +0.82", "From every group"}},
		{200, "/runs/1/groups?show=conflicted", []string{"Largest q0 0", "2 in conflict"}},
		{200, "/runs/1/groups?show=failed", []string{"Largest q2 2", "not given"}},
		{200, "/runs/1/groups?show=extreme", []string{"Largest q1 1"}},
		{200, "/runs/1/groups?id=q1&step=", []string{"Largest q1 1"}},
		{200, "/runs/1/groups?step=7", []string{"There are none"}},
		{200, "/runs/1/groups/0", []string{"z of a (1 − 0.5) / 0.707 0.707", "1 × 0.707 + 0.5 × (−0.707) 0.354"}},
		{200, "/runs/1/groups/2", []string{"b missing; this stands in for it 1"}},
		{200, "/runs/2/groups/0?from=9999", []string{"17–32 33–40 Rollout #33"}},
		{200, "/reports/1", []string{"Accuracy 50%", "Helped by references", "Against other", "sums 2", "labelled better, #1, reward 1 <b>"}},
		{200, "/reports/1", []string{"Hallucinated: 3", "recipe – 50% 20% to 80% 0.75", "Bias +0.25", "Recall of label 2 50% of 4", "NDCG@3 0.875", "nPNR – pairs: 0 right, 0 wrong, 6 tied"}},
		{200, "/reports/2", []string{"padding pays 4 75% +1 +0.5 to +2", "and so on", "rm is not audited"}},
		{500, "/reports/3", []string{"report 3 cannot be read"}},
		{404, "/reports/x", nil},
		{404, "/runs/9", []string{"pruned"}},
		{404, "/runs/1/groups/3", []string{"has 3 groups"}},
		{404, "/runs/1/groups/0?text=0", nil},
		{404, "/runs/1/other", nil},
		{400, "/runs/1/groups/-1", nil},
		{400, "/runs/1/groups?step=1.5", []string{"step must be a whole number"}},
		{400, "/runs/1/groups?show=odd", []string{"show must be"}},
	} {
		wantWords(t, s, c.status, c.path, c.want...)
	}
}

// TestWorkingReachesTheAdvantage holds the page's arithmetic to the estimators'.
func TestWorkingReachesTheAdvantage(t *testing.T) {
	s := newStore(t)
	groups := []object{
		given(0, [2]any{0, 1}, [2]any{1, 0.2}, [2]any{3, 0.9}, [2]any{-1, nil}, [2]any{nil, nil}),
		given(0, [2]any{0.7, 1}, [2]any{0.7, 0}, [2]any{0.7, 0}),
		given(0, [2]any{2, 1}),
		given(0, [2]any{2, 1}, [2]any{nil, nil}),
	}
	for _, estimator := range []string{"grpo", "dr_grpo", "rloo", "reinforce_pp_baseline", "dapo, max_length: 30", "gdpo", "gd2po_hard", "gd2po_snr"} {
		for _, convention := range []string{"verl", "trl"} {
			for _, rewards := range []string{
				twoRewards,
				"rewards: {a: {type: given, weight: -2}, b: {type: given, gate: true}}\n",
				"rewards: {a: {type: given}, b: {type: given, gate: yes, needs: a}}\n",
			} {
				text := fmt.Sprintf("%sadvantage: {estimator: %s, convention: %s, whiten: false}", rewards, estimator, convention)
				run, recipe := record(t, s, "r", text, groups...), readRecipe([]byte(text))
				for row, err := range s.Rows(t.Context(), run) {
					var result assay.Result
					check(t, errors.Join(err, json.Unmarshal(row.Line, &result)))
					for i := range result.Rollouts {
						if steps := newArithmetic(&recipe, &result).working(i); strings.Contains(fmt.Sprint(steps), "as recorded") {
							t.Errorf("%s\nrollout %d of %d: %v", text, i, len(result.Rollouts), steps)
						}
					}
				}
			}
		}
	}
}

func TestARecipeIsReadAsTheEngineReadsIt(t *testing.T) {
	const rewards = "rewards: {a: {type: Given, weight: 1_000}, b: {type: given, gate: yes}, c: {type: given, weight: '1e-3'}}\n"
	for _, keys := range []string{"{}", "{estimator: GDPO}", "{estimator: grpo, whiten: on}", "{estimator: gd2po_snr, whiten: no, convention: TRL}", "{balance_positions: yes}"} {
		text := []byte("\uFEFF" + rewards + "advantage: " + keys)
		e, err := engine.New("test", text, engine.Options{})
		check(t, err)
		var want []reward
		for _, r := range e.Rewards() {
			want = append(want, reward{r.Name, r.Type, r.Weight, r.Gate})
		}
		if got := readRecipe(text); !slices.Equal(got.rewards, want) || got.estimator.String() != e.Estimator() {
			t.Errorf("%s: got %v and %v, want %v and %s", keys, got.rewards, got.estimator, want, e.Estimator())
		}
	}
	if got := readRecipe([]byte("advantage: {estimator: newer}")); got.method() != "gdpo" {
		t.Errorf("an unknown estimator became %s", got.method())
	}
}

func TestOlderRunIsSampledAndSaysSo(t *testing.T) {
	s := newStore(t)
	var groups []object
	for i := range 2 * sampleGroups {
		groups = append(groups, given(i, [2]any{0, 0}, [2]any{1, 1}))
	}
	run := record(t, s, "old", twoRewards, append(groups, given(9999, [2]any{0, nil}, [2]any{1, 1}))...)
	wantWords(t, s, 200, "/runs/1", "Each point pools 84 steps. From every group.", "From a sample of 1,000 of the 2,001 groups", "b not given 1")

	// This is how the migration leaves a run of format 1.
	db, err := sql.Open("sqlite", s.String()+"?_pragma=busy_timeout(10000)")
	check(t, err)
	_, err = db.Exec(`UPDATE runs SET tallied = 0; UPDATE results SET conflicted = NULL, failed = NULL, peak = NULL; DELETE FROM tallies; DELETE FROM inputs`)
	check(t, errors.Join(err, db.Close()))
	wantWords(t, s, 200, "/runs/1", "are estimates. From a sample of 1,000", "Over steps", "No lengths are known")
	wantWords(t, s, 200, "/runs/1/groups?show=failed", "q9999")
	wantWords(t, s, 200, "/runs/1/groups/0", "was not recorded", "z of a")

	run, err = s.Run(t.Context(), run.Name)
	check(t, err)
	var file strings.Builder
	if n, err := Write(t.Context(), &file, s, run, 5); n != 5 || err != nil || !strings.Contains(file.String(), "Group q9999") {
		t.Errorf("a file of %d groups lacks the failed one: %v", n, err)
	}
}

func TestOnlyEmbeddedRasterImagesAreShown(t *testing.T) {
	for address, shown := range map[string]bool{
		"data:image/png;base64,AA+/==":        true,
		"DATA:IMAGE/JPEG;base64,AA\nAA":       true,
		"data:image/svg+xml;base64,AAAA":      false, // it can hold a script
		"data:text/html;base64,AAAA":          false,
		`data:image/png;base64,AA" onload="x`: false,
		"data:image/png,AAAA":                 false,
		"/a.png#data:image/png;base64,AAAA":   false,
		"javascript:void(0)":                  false,
	} {
		if got := newImage(address); (got.Source != "") != shown {
			t.Errorf("%q: got %+v", address, got)
		}
	}
}

func TestChartsOfAwkwardValuesHaveNumbers(t *testing.T) {
	for _, values := range [][]float64{{0}, {5, 5}, {-1e50, 1e50}, {1e-300, 2e-300}, {1, math.Nextafter(1, 2)}} {
		var points []point
		for _, y := range values {
			points = append(points, point{7, y})
		}
		if drawn := fmt.Sprint(histogram("", values), lengthCurve("", points, math.NaN())); strings.Contains(drawn, "NaN") || strings.Contains(drawn, "Inf") {
			t.Errorf("%v: %s", values, drawn)
		}
	}
}
