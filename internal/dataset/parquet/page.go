package parquet

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var errMalformed = errors.New("a page is damaged")

// A page is a stretch of one column, decompressed and cut into its parts.
type page struct {
	isDictionary bool
	count        int32 // of values, nulls included
	encoding     format.Encoding

	repetition, definition, values string
}

// A chunk is the pages of one column in one row group.
type chunk struct {
	r     *bufio.Reader
	size  int64 // no page can be longer
	codec format.CompressionCodec
	pages *decompressor
}

func newChunk(r *io.SectionReader, codec format.CompressionCodec, pages *decompressor) *chunk {
	return &chunk{bufio.NewReaderSize(r, 1024), r.Size(), codec, pages}
}

// nextPage reads a page of a column whose levels go up to highest.
func (c *chunk) nextPage(highest levels) (p page, err error) {
	var h format.PageHeader
	if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(c.r)).Decode(&h); err != nil {
		return p, fmt.Errorf("a page's header is damaged: %w", err)
	}
	if h.CompressedPageSize < 0 || int64(h.CompressedPageSize) > c.size {
		return p, errMalformed
	}
	body := make([]byte, h.CompressedPageSize)
	if _, err := io.ReadFull(c.r, body); err != nil {
		return p, err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(body) {
		return p, errors.New("a page fails its checksum")
	}
	size := int(h.UncompressedPageSize)
	switch h.Type {
	case format.DictionaryPage:
		p = page{isDictionary: true, count: h.DictionaryPageHeader.V.NumValues}
		p.values, err = c.pages.decompress(c.codec, body, size)
		return p, err
	case format.DataPage:
		return c.pageV1(&h.DataPageHeader.V, body, size, highest)
	case format.DataPageV2:
		return c.pageV2(&h.DataPageHeaderV2.V, body, size)
	}
	return p, errMalformed
}

// pageV1 reads a page whose levels are compressed along with its values.
func (c *chunk) pageV1(h *format.DataPageHeader, body []byte, size int, highest levels) (p page, err error) {
	p = page{count: h.NumValues, encoding: h.Encoding}
	if highest.repetition > 0 && h.RepetitionLevelEncoding != format.RLE || highest.definition > 0 && h.DefinitionLevelEncoding != format.RLE {
		return p, errors.New("only RLE is supported for levels")
	}
	p.values, err = c.pages.decompress(c.codec, body, size)
	if err == nil && highest.repetition > 0 {
		p.repetition, err = cutSized(&p.values)
	}
	if err == nil && highest.definition > 0 {
		p.definition, err = cutSized(&p.values)
	}
	return p, err
}

// pageV2 reads a page whose levels stand uncompressed before its values.
func (c *chunk) pageV2(h *format.DataPageHeaderV2, body []byte, size int) (p page, err error) {
	p = page{count: h.NumValues, encoding: h.Encoding}
	middle := int(h.RepetitionLevelsByteLength)
	end := middle + int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > len(body) {
		return p, errMalformed
	}
	p.repetition, p.definition = string(body[:middle]), string(body[middle:end])
	codec := c.codec
	if h.IsCompressed.Valid && !h.IsCompressed.V {
		codec = format.Uncompressed
	}
	p.values, err = c.pages.decompress(codec, body[end:], size-end)
	return p, err
}
