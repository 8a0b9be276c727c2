package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/klauspost/compress/gzip"

	"github.com/assay/assay/internal/dataset/parquet"
)

const (
	gzipMagic    = "\x1f\x8b"
	knownFormats = "JSON Lines, JSON, Parquet, CSV or TSV"
)

// foreign lists files that people bring and that are not read, by how they start.
var foreign = []struct {
	magics []string
	advice string
}{
	{[]string{"PK\x03\x04", "PK\x05\x06"}, "this is a zip archive, such as an Excel workbook (.xlsx) or a torch.save file; save the sheet as CSV, write the samples from Python as JSON Lines, or unzip it"},
	{[]string{"\xd0\xcf\x11\xe0"}, "this is an Excel workbook (.xls); save the sheet as CSV"},
	{[]string{"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"}, "this is a Python or torch pickle; load it in Python and write the samples as JSON Lines"},
	{[]string{"\x28\xb5\x2f\xfd"}, "this is compressed with zstd; pipe it in through zstd -dc"},
	{[]string{"\xfd7zXZ"}, "this is compressed with xz; pipe it in through xz -dc"},
	{[]string{"BZh9"}, "this is compressed with bzip2; pipe it in through bzip2 -dc"},
	{[]string{gzipMagic}, "this is compressed with gzip twice; pipe it in through gzip -dc"},
	{[]string{"ARROW1", "\xff\xff\xff\xff"}, "this is an Arrow file; write it as Parquet, as with Dataset.to_parquet"},
	{[]string{"PARE\x15"}, "this is an encrypted Parquet file; write it again without encryption"},
	{[]string{"version https://git-lfs"}, "this is a Git LFS pointer, not the data; fetch that with git lfs pull"},
	{[]string{"<!DOCTYPE", "<!doctype", "<html", "<?xml"}, "this is HTML or XML, perhaps from a failed download; the input must be " + knownFormats},
}

// detect chooses the reader for r. whole, if not nil, has the same bytes.
func (s *Source) detect(r *bufio.Reader, whole *io.SectionReader) error {
	if startsWith(r, gzipMagic) {
		unzipped, err := gunzip(r)
		if err != nil {
			return err
		}
		r, whole = bufio.NewReader(unzipped), nil
	}
	if startsWith(r, parquet.Magic) {
		return s.openParquet(r, whole)
	}
	for _, f := range foreign {
		if slices.ContainsFunc(f.magics, func(magic string) bool { return startsWith(r, magic) }) {
			return errors.New(f.advice)
		}
	}
	c := newCursor(withNewlines(s.decoded(r)), s.opts.MaxRowBytes)
	if c.skipBlankLines(); c.at(0) == eof {
		return c.failure(errors.New("the file is empty"))
	}
	if s.isJSON(c) {
		s.records = (&jsonReader{Source: s, cursor: c}).all
		return nil
	}
	return s.openTable(c)
}

// startsWith waits for a byte only while those before it match, so that a
// short first line on a pipe is not held up.
func startsWith(r *bufio.Reader, prefix string) bool {
	for i := range len(prefix) {
		if head, err := r.Peek(i + 1); err != nil || head[i] != prefix[i] {
			return false
		}
	}
	return true
}

// gunzip decompresses r. Its errors say what is wrong with the file.
func gunzip(r io.Reader) (io.Reader, error) {
	explain := func(err error) error {
		switch {
		case err == nil || err == io.EOF: //nolint:errorlint // readers return io.EOF itself
			return err
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("the gzip data is cut short; copy the file again, or wait until it is written")
		}
		return fmt.Errorf("the gzip data is damaged: %w; copy the file again", err)
	}
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, explain(err)
	}
	return readerFunc(func(p []byte) (int, error) {
		n, err := z.Read(p)
		return n, explain(err)
	}), nil
}

// jsonStart matches a line that opens an object or an array of them. In a
// table's quoted cell the quote after the brace would be doubled.
var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?(\{\s*"[^"]|\{\s*$)|^\s*\[\s*\]?\s*$`)

// isJSON looks for JSON on the first lines, since the very first may be a
// broken row, unless it meets a table's header before.
func (s *Source) isJSON(c *cursor) bool {
	offset := 0
	for range headerSearchRows {
		// The start of a line is enough, and a whole array may be on one.
		if jsonStart.Match(c.lineAt(offset, 256)) {
			return true
		}
		line := c.lineAt(offset, sampleBytes)
		if !bytes.HasSuffix(line, []byte("}")) && s.findHeader(line, separators).expected > 0 {
			return false
		}
		if offset += len(line) + 1; offset > sampleBytes {
			break
		}
	}
	return c.at(0) == '{' || c.at(0) == '['
}
