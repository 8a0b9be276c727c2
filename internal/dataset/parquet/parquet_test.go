package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/assay/assay/internal/limittest"
	"github.com/assay/assay/internal/reftest"
)

// read prints up to 10,000 rows of a file.
func read(data []byte, maxRowBytes int) (rows []string, err error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)), maxRowBytes, 200)
	if err != nil {
		return nil, err
	}
	for row, err := range f.Rows() {
		switch {
		case errors.Is(err, ErrRowTooLarge):
			rows = append(rows, "too large")
		case err != nil || len(rows) == 10_000:
			return rows, err
		default:
			rows = append(rows, fmt.Sprint(row))
		}
	}
	return rows, nil
}

func write[T any](t testing.TB, rows []T, options ...pq.WriterOption) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := pq.Write(&b, rows, options...); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".parquet")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func check(t *testing.T, data []byte, want ...string) {
	t.Helper()
	got, err := read(data, 1000)
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v\nwant %q", got, err, want)
	}
}

var codecs = []compress.Codec{&pq.Uncompressed, &pq.Snappy, &pq.Gzip, &pq.Brotli, &pq.Zstd, &pq.Lz4Raw}

func TestPyarrow(t *testing.T) {
	for _, name := range []string{"dictionary", "delta"} {
		check(t, fixture(t, name),
			"map[at:2024-02-29T12:00:00.005Z count:3 day:2024-02-29 half:0.5 image:/9g= nothing:<nil> ok:true price:-1.50 rewards:map[rm:1.5] score:0.1 text:apple turns:[map[role:user tags:[a <nil>]] <nil>]]",
			"map[at:<nil> count:-7 day:<nil> half:-2 image:ok nothing:<nil> ok:<nil> price:<nil> rewards:map[] score:NaN text:<nil> turns:[]]",
			"map[at:1969-12-31T00:00:00Z count:<nil> day:<nil> half:0 image:<nil> nothing:<nil> ok:false price:20.00 rewards:<nil> score:-Infinity text:apply turns:<nil>]")
	}
}

func TestManyPagesAndRowGroups(t *testing.T) {
	type row struct {
		N int64    `parquet:"n,delta"`
		S []string `parquet:"s,list"`
		U uint64   `parquet:"u,dict"`
	}
	var rows []row
	var want []string
	for i := range 1000 {
		r := row{int64(i*i) * int64(1-i%2*2), slices.Repeat([]string{fmt.Sprint("s", i)}, i%4), 1<<63 + uint64(i%5)}
		rows, want = append(rows, r), append(want, fmt.Sprintf("map[n:%d s:%v u:%d]", r.N, r.S, r.U))
	}
	for _, codec := range codecs {
		for _, version := range []int{1, 2} {
			t.Run(fmt.Sprint(codec, version), func(t *testing.T) {
				check(t, write(t, rows, pq.Compression(codec), pq.DataPageVersion(version), pq.PageBufferSize(512), pq.MaxRowsPerRowGroup(600)), want...)
			})
		}
	}
}

func TestLegacyLists(t *testing.T) {
	// Each schema has one column, and two values in one list.
	number := pq.Int(32)
	for name, tt := range map[string]struct {
		list pq.Node
		want string
	}{
		"bare repeated field": {pq.Repeated(number), "[1 2]"},
		"two levels":          {legacyList{pq.Group{"element": pq.Repeated(number)}}, "[1 2]"},
		"Avro's array":        {legacyList{pq.Group{"array": pq.Repeated(pq.Group{"x": number})}}, "[map[x:1] map[x:2]]"},
		"Thrift's tuple":      {legacyList{pq.Group{"l_tuple": pq.Repeated(pq.Group{"x": number})}}, "[map[x:1] map[x:2]]"},
		"Hive's bag":          {legacyList{pq.Group{"bag": pq.Repeated(pq.Group{"x": number})}}, "[1 2]"},
	} {
		t.Run(name, func(t *testing.T) {
			var b bytes.Buffer
			w := pq.NewWriter(&b, pq.NewSchema("t", pq.Group{"l": tt.list}))
			_, err := w.WriteRows([]pq.Row{{pq.Int32Value(1).Level(0, 1, 0), pq.Int32Value(2).Level(1, 1, 0)}})
			if err := errors.Join(err, w.Close()); err != nil {
				t.Fatal(err)
			}
			check(t, b.Bytes(), "map[l:"+tt.want+"]")
		})
	}
}

// A legacyList is a group annotated as a list, whatever is in it.
type legacyList struct{ pq.Group }

func (legacyList) Type() pq.Type { return pq.List(pq.String()).Type() }

func TestRowTooLarge(t *testing.T) {
	type row struct {
		S []string `parquet:"s"`
	}
	data := write(t, []row{{[]string{strings.Repeat("x", 2000)}}, {make([]string, 2000)}, {[]string{"fits"}}})
	check(t, data, "too large", "too large", "map[s:[fits]]")
}

func TestDamageCostsLittleMemory(t *testing.T) {
	for _, name := range []string{"dictionary", "delta"} {
		data := fixture(t, name)
		if _, err := read(data[:len(data)-9], 1000); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s, truncated: got %v", name, err)
		}
		for i := range data {
			damaged := slices.Clone(data)
			copy(damaged[i:], "\xfe\xff\xff\xff\x07") // a length of a billion, as Parquet spells one
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _ = read(damaged, 1000)
			runtime.ReadMemStats(&after)
			if n := after.TotalAlloc - before.TotalAlloc; n > 16<<20 {
				t.Fatalf("%s, damaged at byte %d: allocated %d bytes", name, i, n)
			}
		}
	}
}

func TestVerlFiles(t *testing.T) {
	for name, want := range map[string]int{"aime": 30, "toolrl": 37} {
		rows, err := read(reftest.Read(t, "data/verl-parquet/"+name+".parquet"), 1<<20)
		if err != nil || len(rows) != want {
			t.Errorf("%s: got %d rows, %v; want %d", name, len(rows), err, want)
		}
	}
}

func FuzzParquet(f *testing.F) {
	f.Add(fixture(f, "dictionary"))
	f.Add(fixture(f, "delta"))
	type row struct {
		S []string `parquet:"s,list"`
	}
	for _, codec := range codecs {
		f.Add(write(f, []row{{[]string{"a", "b"}}, {}}, pq.Compression(codec)))
	}
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = read(data, 1000) })
}

func TestAPageIsRefusedByTheSizeThatItDeclares(t *testing.T) {
	d := decompressor{limit: 1000}
	limittest.Hold(t, d.limit, "--max-row-bytes", func(n int) error {
		_, err := d.decompress(format.Snappy, snappy.Encode(nil, make([]byte, n)), n)
		return err
	})
}
