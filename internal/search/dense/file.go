package dense

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// FileName is what an index's vectors are called in its folder.
const FileName = "vectors"

// A file is a header as one line of JSON, the probe's vector and then each
// passage's as little-endian float32, and a CRC-32 of all that.
type header struct {
	Format        string `json:"format"`
	Passages      int    `json:"passages"`
	Dimensions    int    `json:"dimensions"`
	Corpus        uint32 `json:"corpus"`
	QueryPrefix   string `json:"query_prefix"`
	PassagePrefix string `json:"passage_prefix"`
}

const (
	format    = "assay vectors 1"
	maxHeader = 1 << 20
	// chunk is how many values are converted at a time.
	chunk = 1 << 16
	// sameModel is the least cosine between two embeddings of the probe by one model.
	sameModel = 0.999
)

// errStale marks vectors that must be made again.
var errStale = errors.New("run `assay search index` again with --embedder")

// Save writes the vectors, for [Open].
func (x *Index) Save(w io.Writer) error {
	corpus, err := fingerprint(x.corpus)
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	summed := io.MultiWriter(w, sum)
	h := header{format, x.corpus.Len(), len(x.probe), corpus, x.embedder.QueryPrefix, x.embedder.PassagePrefix}
	if err := json.NewEncoder(summed).Encode(h); err != nil {
		return err
	}
	for _, values := range [][]float32{x.probe, x.vectors} {
		for part := range slices.Chunk(values, chunk) {
			if err := binary.Write(summed, binary.LittleEndian, part); err != nil {
				return err
			}
		}
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

// Open reads saved vectors, and checks that they are this corpus's by this
// model. A prefix that the embedder leaves empty is the one that was saved.
func Open(ctx context.Context, path string, corpus Corpus, e Embedder) (*Index, error) {
	h, values, err := readFile(path)
	if err != nil {
		return nil, err
	}
	switch sum, err := fingerprint(corpus); {
	case err != nil:
		return nil, err
	case h.Passages != corpus.Len() || h.Corpus != sum:
		return nil, fmt.Errorf("%s was made from other passages; %w", path, errStale)
	case e.PassagePrefix != "" && e.PassagePrefix != h.PassagePrefix:
		return nil, fmt.Errorf("%s was made with the passage prefix %.80q; %w", path, h.PassagePrefix, errStale)
	}
	e.QueryPrefix = cmp.Or(e.QueryPrefix, h.QueryPrefix)
	x := &Index{corpus: corpus, embedder: e, probe: values[:h.Dimensions], vectors: values[h.Dimensions:]}
	switch probe, err := e.embed(ctx, 0, probeText); {
	case err != nil:
		return nil, fmt.Errorf("embedding: %w", err)
	case len(probe[0]) != h.Dimensions || dot(probe[0], x.probe) < sameModel:
		return nil, fmt.Errorf("%s was made by another model than %s; name that model, or %w", path, e.Model.Label(), errStale)
	}
	return x, nil
}

func readFile(path string) (h header, values []float32, err error) {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return h, nil, fmt.Errorf("there is no %s; %w", path, errStale)
	} else if err != nil {
		return h, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return h, nil, err
	}
	if h, values, err = decode(f, info.Size()); err != nil {
		err = fmt.Errorf("%s %w; %w", path, err, errStale)
	}
	return h, values, err
}

// decode reads a file of a known size, and allocates no more than that.
func decode(file io.Reader, size int64) (h header, values []float32, err error) {
	r, sum := bufio.NewReaderSize(file, int(min(size, maxHeader))), crc32.NewIEEE()
	line, err := r.ReadSlice('\n')
	if err != nil || json.Unmarshal(line, &h) != nil || h.Format != format {
		return h, nil, errors.New("holds no vectors that this version reads")
	}
	sum.Write(line)
	passages, dimensions := int64(h.Passages), int64(h.Dimensions)
	if passages < 0 || dimensions < 1 || dimensions > maxValues || passages > maxValues/dimensions || size != int64(len(line))+4*(passages+1)*dimensions+4 {
		return h, nil, errors.New("is damaged: it is not the size that its header gives")
	}
	values = make([]float32, (passages+1)*dimensions)
	for part := range slices.Chunk(values, chunk) {
		if err := binary.Read(io.TeeReader(r, sum), binary.LittleEndian, part); err != nil {
			return h, nil, fmt.Errorf("cannot be read: %w", err)
		}
	}
	var want uint32
	if binary.Read(r, binary.LittleEndian, &want) != nil || want != sum.Sum32() {
		return h, nil, errors.New("is damaged: its checksum is wrong")
	}
	return h, values, nil
}

// fingerprint sums up the texts of a corpus, in order.
func fingerprint(corpus Corpus) (uint32, error) {
	sum := crc32.NewIEEE()
	for i := range corpus.Len() {
		p, err := corpus.Passage(i)
		if err != nil {
			return 0, err
		}
		fmt.Fprint(sum, p.Titled(), "\x00")
	}
	return sum.Sum32(), nil
}
