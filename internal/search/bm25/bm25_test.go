package bm25

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assay/assay/internal/search"
)

// The formula, passage by passage, with counts and gaps too large for one byte.
func TestAgainstBruteForce(t *testing.T) {
	words := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.3, 1, 200)
	text := func(n int) (s string) {
		for range n {
			s += " w" + strconv.FormatUint(words.Uint64(), 10)
		}
		return s
	}
	passages, counts := make([]search.Passage, 300), make([]map[string]float64, 300)
	df, total := map[string]float64{}, 0.0
	for i := range passages {
		passages[i], counts[i] = search.Passage{ID: strconv.Itoa(i), Title: text(1), Text: text(i % 40)}, map[string]float64{}
		for w := range strings.FieldsSeq(passages[i].Title + passages[i].Text) {
			if counts[i][w]++; counts[i][w] == 1 {
				df[w]++
			}
			total++
		}
	}
	x := Of(passages)
	for k := range 60 {
		query := text(1 + k%5)
		var want []search.Hit
		for i, p := range passages {
			h := search.Hit{Passage: p}
			for _, w := range slices.Compact(slices.Sorted(strings.FieldsSeq(query))) {
				tf := counts[i][w]
				h.Score += math.Log(1+(300-df[w]+0.5)/(df[w]+0.5)) * tf * 2.2 / (tf + 1.2*(0.25+0.75*float64(1+i%40)*300/total))
			}
			if h.Score = math.Round(h.Score*1e9) / 1e9; h.Score > 0 {
				want = append(want, h)
			}
		}
		slices.SortFunc(want, func(a, b search.Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
		want = want[:min(k, len(want))]
		got, err := x.Search(t.Context(), query, k)
		if err != nil || !slices.EqualFunc(got, want, func(a, b search.Hit) bool { return a.Passage == b.Passage && math.Abs(a.Score-b.Score) < 1e-8 }) {
			t.Fatalf("%q: got %v, %v; want %v", query, got, err, want)
		}
	}
}

func TestTiesGoToTheSmallerIDAsText(t *testing.T) {
	var passages []search.Passage
	for i := 2; i <= 10; i++ {
		passages = append(passages, search.Passage{ID: strconv.Itoa(i), Text: "same"})
	}
	if hits, err := Of(passages).Search(t.Context(), "same", 1); err != nil || len(hits) != 1 || hits[0].ID != "10" {
		t.Errorf("got %v, %v", hits, err)
	}
	if hits, err := Of(nil).Search(t.Context(), "same", math.MaxInt); err != nil || len(hits) > 0 {
		t.Errorf("an empty index gave %v, %v", hits, err)
	}
}

func smallFile(t testing.TB) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file)
	if err := cmp.Or(w.Add(search.Passage{ID: "1", Title: "a", Text: "b"}), w.Add(search.Passage{ID: "2", Text: "b c"}), w.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// use reads every block of something like smallFile.
func use(t *testing.T, file []byte) error {
	t.Helper()
	x, err := load("x", bytes.NewReader(file), int64(len(file)))
	if err == nil {
		_, err = x.Search(t.Context(), "a b c", 9)
	}
	return err
}

func TestEveryDamageIsRefused(t *testing.T) {
	file := smallFile(t)
	if err := use(t, file); err != nil {
		t.Fatal(err)
	}
	for i := range file {
		flipped := slices.Clone(file)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, file[:i]} {
			if err := use(t, bad); err == nil || !strings.Contains(err.Error(), "search index` again") {
				t.Errorf("damage at byte %d: %v", i, err)
			}
		}
	}
}

// Contents with a good checksum, which chance would never give, must not panic.
func FuzzContents(f *testing.F) {
	file := smallFile(f)
	tail := file[len(file)-8:]
	start := binary.LittleEndian.Uint64(tail)
	f.Add(file[start : len(file)-12])
	f.Fuzz(func(t *testing.T, contents []byte) {
		sum := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(contents))
		if err := use(t, slices.Concat(file[:start], contents, sum, tail)); err != nil && !strings.Contains(err.Error(), "damaged") {
			t.Error(err)
		}
	})
}
