package dense

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assay/assay/internal/jsonx"
	"github.com/assay/assay/internal/judge/judgetest"
	"github.com/assay/assay/internal/llm"
	"github.com/assay/assay/internal/llm/llamacpp/llamacpptest"
	"github.com/assay/assay/internal/llm/mock"
	"github.com/assay/assay/internal/search"
)

// texts is a corpus in which a passage's id is its text.
type texts []string

func (c texts) Len() int { return len(c) }

func (c texts) Passage(i int) (search.Passage, error) {
	return search.Passage{ID: c[i], Text: c[i]}, nil
}

// Search finds everything, in order.
func (c texts) Search(_ context.Context, _ string, k int) (hits []search.Hit, _ error) {
	for i, text := range c {
		hits = append(hits, search.Hit{Passage: search.Passage{ID: text, Text: text}, Score: float64(1000 - i)})
	}
	return top(hits, k), nil
}

func numbered(n int) (c texts) {
	for i := range n {
		c = append(c, fmt.Sprint("passage ", i))
	}
	return c
}

const mockKeys = "{url: 'http://mock/v1', model: m, concurrency: 1}"

func model(t testing.TB, server *mock.Server) *llm.Model {
	t.Helper()
	return judgetest.Model(t, "m", mockKeys, llm.Options{Transport: server})
}

func build(t testing.TB, c Corpus, e Embedder) *Index {
	t.Helper()
	x, err := Build(t.Context(), c, e, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func find(t *testing.T, s search.Searcher, query string, k int) (ids []string, scores []float64) {
	t.Helper()
	hits, err := s.Search(t.Context(), query, k)
	if err != nil {
		t.Fatal(err)
	}
	for _, hit := range hits {
		ids, scores = append(ids, hit.ID), append(scores, hit.Score)
	}
	return ids, scores
}

func near(got []float64, want ...float64) bool {
	return slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 })
}

// By distance, as in Multi-CPR's baseline, "close" would win; by dot product, "long".
func TestSearchGoesByCosine(t *testing.T) {
	vectors := map[string][]float64{probeText: {1, 1}, "q": {1, 0}, "close": {0.8, 0.6}, "long": {30, 40}, "aligned": {9, 0}, "opposite": {-1, 0}}
	server := &mock.Server{Embed: func(text string) []float64 { return vectors[text] }}
	x := build(t, texts{"opposite", "long", "close", "aligned"}, Embedder{Model: model(t, server)})
	ids, scores := find(t, x, "q", math.MaxInt)
	if !slices.Equal(ids, []string{"aligned", "close", "long", "opposite"}) || !near(scores, 1, 0.8, 0.6, -1) {
		t.Errorf("got %q, %v", ids, scores)
	}
	if ids, _ := find(t, x, " \n", 3); ids != nil {
		t.Errorf("a blank query found %q", ids)
	}
	if ids, _ := find(t, build(t, texts{}, x.embedder), "q", 3); ids != nil {
		t.Errorf("an empty corpus has %q", ids)
	}
}

func TestNearestEqualsAFullSort(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	x := &Index{corpus: numbered(300), probe: make([]float32, 7)}
	for range 300 * 7 {
		x.vectors = append(x.vectors, float32(rng.IntN(3)-1)/4) // many ties
	}
	query := x.vector(0)
	var all []match
	for i := range 300 {
		var sum float64
		for j, v := range x.vector(i) {
			sum += float64(v * query[j])
		}
		all = append(all, match{i, sum})
	}
	slices.SortStableFunc(all, func(a, b match) int { return cmp.Compare(b.cosine, a.cosine) })
	for _, k := range []int{1, 2, 10, 150, 151, 300} {
		if got := x.nearest(query, k); !slices.Equal(got, all[:k]) {
			t.Errorf("k = %d: got %v", k, got)
		}
	}
}

func BenchmarkNearest(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	x := &Index{corpus: make(texts, 100_000), probe: make([]float32, 384), vectors: make([]float32, 100_000*384)}
	for i := range x.vectors {
		x.vectors[i] = (rng.Float32() - 0.5) / 6
	}
	for b.Loop() {
		x.nearest(x.vector(0), 100)
	}
}

func TestLongAndEmptyTextsAreEmbedded(t *testing.T) {
	c := append(numbered(40), "", "otter "+strings.Repeat("水獭 ", 30000))
	server := &mock.Server{Context: 50, Record: true}
	if ids, _ := find(t, build(t, c, Embedder{Model: model(t, server)}), "水獭", 1); ids[0] != c[41] {
		t.Errorf("found %.20q", ids)
	}
	for _, r := range server.Requests() {
		if bytes.ContainsRune(r.Body, '\uFFFD') || len(r.Body) > 2*maxTextBytes {
			t.Fatal("a text was cut inside a character, or not at all")
		}
	}
	if _, err := Build(t.Context(), c, Embedder{Model: model(t, &mock.Server{Context: 1})}, func() {}); err == nil || !strings.Contains(err.Error(), llm.CauseTooLong) {
		t.Errorf("when nothing fits: %v", err)
	}
}

func TestUnusableReplies(t *testing.T) {
	const good = `{"index":0,"embedding":[1,0]}`
	for why, second := range map[string]string{
		"one is missing":      ``,
		"an index repeats":    `,{"index":0,"embedding":[1,0]}`,
		"an index is too big": `,{"index":2,"embedding":[1,0]}`,
		"half an index":       `,{"index":1.5,"embedding":[1,0]}`,
		"no index":            `,{"embedding":[1,0]}`,
		"no direction":        `,{"index":1,"embedding":[0,0]}`,
		"llama.cpp's NaN":     `,{"index":1,"embedding":[null,1]}`,
		"not pooled":          `,{"index":1,"embedding":[[1,0],[0,1]]}`,
		"another size":        `,{"index":1,"embedding":[1,0,0]}`,
		"Base64":              `,{"index":1,"embedding":"AACAPw=="}`,
	} {
		response, err := jsonx.Parse(`{"data":[` + good + second + `]}`)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := readVectors(response, 2, 2); err == nil {
			t.Errorf("%s: accepted", why)
		}
	}
}

func TestBuildResumes(t *testing.T) {
	c, cache := numbered(5*batchSize), new(judgetest.Cache)
	embedder := func(server *mock.Server) Embedder {
		return Embedder{Model: judgetest.Model(t, "m", mockKeys, llm.Options{Transport: server, Cache: cache})}
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var done atomic.Int64
	_, err := Build(ctx, c, embedder(&mock.Server{}), func() {
		if done.Add(1) == 2*batchSize {
			stop()
		}
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run: %v", err)
	}
	second := &mock.Server{}
	resumed, whole := build(t, c, embedder(second)), build(t, c, Embedder{Model: model(t, &mock.Server{})})
	if n := second.Stats().Requests; n != 3 || !slices.Equal(resumed.vectors, whole.vectors) {
		t.Errorf("the second run made %d requests for 3 batches, or has other vectors", n)
	}
}

func saved(t testing.TB, x *Index) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := x.Save(&file); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestOpen(t *testing.T) {
	c, server := texts{"red fox", "grey wolf"}, &mock.Server{Record: true}
	plain := Embedder{Model: model(t, server)}
	file := saved(t, build(t, c, Embedder{Model: plain.Model, QueryPrefix: "query: ", PassagePrefix: "passage: "}))
	open := func(file []byte, c Corpus, e Embedder) (*Index, error) {
		path := filepath.Join(t.TempDir(), FileName)
		if file != nil {
			if err := os.WriteFile(path, file, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		return Open(t.Context(), path, c, e)
	}

	x, err := open(file, c, plain)
	if err != nil {
		t.Fatal(err)
	}
	ids, _ := find(t, x, "wolf", 1)
	sent := server.Requests()
	if ids[0] != "grey wolf" || !bytes.Contains(sent[1].Body, []byte(`"passage: red fox"`)) || !bytes.Contains(sent[3].Body, []byte(`"query: wolf"`)) {
		t.Errorf("found %q after %s and %s", ids, sent[1].Body, sent[3].Body)
	}

	flipped := slices.Clone(file)
	flipped[len(file)-9] ^= 1
	other := func(size int) Embedder {
		return Embedder{Model: model(t, &mock.Server{Embed: func(string) []float64 { return slices.Repeat([]float64{1}, size) }})}
	}
	for _, test := range []struct {
		want     string
		file     []byte
		corpus   texts
		embedder Embedder
	}{
		{"there is no", nil, c, plain},
		{"holds no vectors", []byte{}, c, plain},
		{"holds no vectors", bytes.Replace(file, []byte("vectors 1"), []byte("vectors 2"), 1), c, plain},
		{"not the size", file[:len(file)-1], c, plain},
		{"checksum", flipped, c, plain},
		{"other passages", file, texts{"grey wolf", "red fox"}, plain},
		{"other passages", file, c[:1], plain},
		{"passage prefix", file, c, Embedder{Model: plain.Model, PassagePrefix: "doc: "}},
		{"another model", file, c, other(128)},
		{"another model", file, c, other(3)},
	} {
		if _, err := open(test.file, test.corpus, test.embedder); !errors.Is(err, errStale) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(saved(f, &Index{corpus: texts{"a"}, probe: []float32{1}, vectors: []float32{1}}))
	f.Add([]byte(`{"format":"assay vectors 1","passages":4611686018427387903,"dimensions":4}` + "\n0000"))
	f.Fuzz(func(t *testing.T, file []byte) {
		h, values, err := decode(bytes.NewReader(file), int64(len(file)))
		if err == nil && (len(values) != (h.Passages+1)*h.Dimensions || 4*len(values) > len(file)) {
			t.Errorf("%d values for %+v", len(values), h)
		}
	})
}

func TestHybrid(t *testing.T) {
	h := Hybrid{texts{"z", "both"}, texts{"a", "x", "both"}}
	ids, scores := find(t, h, "q", 10)
	if !slices.Equal(ids, []string{"both", "a", "z", "x"}) || !near(scores, 1./62+1./63, 1./61, 1./61, 1./62) {
		t.Errorf("got %q, %v", ids, scores)
	}
	if ids, _ := find(t, h, "q", 1); !slices.Equal(ids, []string{"both"}) {
		t.Errorf("the best of one is %q", ids)
	}
}

func TestReranked(t *testing.T) {
	server := &mock.Server{Classify: func(text string) float64 {
		return map[string]float64{"q\npassage 2": 3, "q\npassage 35": 7, "q\npassage 40": 9}[text] - 5
	}}
	r := Reranked{First: numbered(42), Model: model(t, server), Depth: 40}
	ids, scores := find(t, r, "q", 42)
	if !slices.Equal(ids[:4], []string{"passage 35", "passage 2", "passage 0", "passage 1"}) || ids[40] != "passage 40" || !near(scores[39:], -5, -6, -7) {
		t.Errorf("got %q, %v", ids, scores)
	}
	if ids, _ := find(t, r, "q", 1); !slices.Equal(ids, []string{"passage 35"}) {
		t.Errorf("the best of one is %q", ids)
	}

	r.Model = model(t, &mock.Server{Classify: func(string) float64 { return 0 }, Key: "another"})
	if hits, err := r.Search(t.Context(), "q", 3); err == nil || hits != nil {
		t.Errorf("a failing reranker gave %v, %v", hits, err)
	}
	sglang, _ := jsonx.Parse(`[{"index":1,"score":0.5},{"index":0,"score":-2}]`)
	if scores, err := readScores(sglang, 2); !near(scores, -2, 0.5) {
		t.Errorf("SGLang's form gave %v, %v", scores, err)
	}
	unscored, _ := jsonx.Parse(`{"results":[{"index":0,"relevance_score":null}]}`)
	if _, err := readScores(unscored, 1); err == nil {
		t.Error("null was taken for a score")
	}
}

// A listwise server scores a document by its place in the request, and refuses more than limit.
type listwise struct {
	limit, status int
	refusal       string
	sizes         []int
}

func (s *listwise) RoundTrip(r *http.Request) (*http.Response, error) {
	var request struct{ Documents []string }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, err
	}
	s.sizes = append(s.sizes, len(request.Documents))
	w := httptest.NewRecorder()
	if len(request.Documents) > s.limit {
		http.Error(w, s.refusal, s.status)
		return w.Result(), nil
	}
	var results []map[string]int
	for i := range request.Documents {
		results = append(results, map[string]int{"index": i, "score": i})
	}
	err := json.NewEncoder(w).Encode(results)
	return w.Result(), err
}

func TestAListIsSplitOnlyWhenItsSizeIsRefused(t *testing.T) {
	const tei = `{"error":"batch size 50 > maximum allowed batch size 32","error_type":"Validation"}`
	for name, test := range map[string]struct {
		server listwise
		hits   int
		sizes  []int
		best   []string
		fails  bool
	}{
		"no limit":        {listwise{limit: 1000}, 1000, []int{1000}, []string{"passage 999", "passage 998"}, false},
		"nothing found":   {listwise{}, 0, nil, nil, false},
		"a large body":    {listwise{limit: 32, status: 413}, 50, []int{50, 25, 25}, []string{"passage 24", "passage 49"}, false},
		"a large batch":   {listwise{limit: 32, status: 422, refusal: tei}, 50, []int{50, 25, 25}, []string{"passage 24", "passage 49"}, false},
		"ResRank's limit": {listwise{limit: 32, status: 400, refusal: `{"error":"a list with its query takes 129 positions of 128: rerank fewer passages"}`}, 50, []int{50}, nil, true},
	} {
		m := judgetest.Model(t, "m", mockKeys, llm.Options{Transport: &test.server})
		hits, err := Reranked{First: numbered(test.hits), Model: m, Depth: 1000}.Search(t.Context(), "q", 2)
		var best []string
		for _, hit := range hits {
			best = append(best, hit.ID)
		}
		if (err != nil) != test.fails || !slices.Equal(best, test.best) || !slices.Equal(test.server.sizes, test.sizes) {
			t.Errorf("%s: got %q, %v, from requests of %v", name, best, err, test.server.sizes)
		}
	}
}

func TestRealModels(t *testing.T) {
	embedder := judgetest.Model(t, "embedder", llamacpptest.EmbedderKeys(t), llm.Options{})
	reranker := judgetest.Model(t, "reranker", llamacpptest.RerankerKeys(t), llm.Options{})
	// The answer shares no word with the query, and the last passage is over the models' 512 tokens.
	c := texts{"Copper conducts electricity.", "Physicians recommend aspirin for migraines.", strings.Repeat("The tide comes in. ", 110)}
	x := build(t, c, Embedder{Model: embedder})
	for name, s := range map[string]search.Searcher{"dense": x, "reranked": Reranked{First: c, Model: reranker, Depth: 3}} {
		if ids, scores := find(t, s, "which medicine helps a headache", 3); len(ids) != 3 || slices.Index(ids, c[1]) > slices.Index(ids, c[0]) {
			t.Errorf("%s: got %.30q, %v", name, ids, scores)
		}
	}
}
