package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// maxBlockRatio is more than Snappy or LZ4 can compress by. Both need their
// output allocated first, so a declared size is checked against it.
const maxBlockRatio = 256

// A decompressor expands pages of up to limit bytes.
type decompressor struct {
	limit int
	zstd  *zstd.Decoder // costly to make, so kept
}

func (d *decompressor) close() {
	if d.zstd != nil {
		d.zstd.Close()
	}
}

// decompress returns a string, so that text values can share its memory.
func (d *decompressor) decompress(codec format.CompressionCodec, src []byte, size int) (string, error) {
	switch {
	case codec == format.Uncompressed:
		return string(src), nil
	case size == 0:
		return "", nil
	case size < 0:
		return "", errMalformed
	case size > d.limit:
		return "", fmt.Errorf("a page declares %d bytes, more than --max-row-bytes allows", size)
	}
	data, err := d.expand(codec, src, size)
	if err == nil && len(data) != size {
		return "", errMalformed
	}
	return data, err
}

func (d *decompressor) expand(codec format.CompressionCodec, src []byte, size int) (string, error) {
	if codec == format.Snappy || codec == format.Lz4Raw || codec == format.Lz4 {
		if size/maxBlockRatio > len(src) {
			return "", errMalformed
		}
		dst := make([]byte, size)
		if !expandBlock(codec, dst, src) {
			return "", errMalformed
		}
		return string(dst), nil
	}
	r, err := d.stream(codec, bytes.NewReader(src))
	if err != nil {
		return "", err
	}
	var dst strings.Builder
	dst.Grow(min(size, maxBlockRatio*len(src)))
	// Asking for one byte more makes the codec reach its checksum.
	_, err = io.Copy(&dst, io.LimitReader(r, int64(size)+1))
	return dst.String(), err
}

func (d *decompressor) stream(codec format.CompressionCodec, src io.Reader) (r io.Reader, err error) {
	switch codec {
	case format.Gzip:
		return gzip.NewReader(src)
	case format.Brotli:
		return brotli.NewReader(src), nil
	case format.Zstd:
		if d.zstd == nil {
			// The window is the largest that zstd's strongest level uses.
			if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err != nil {
				return nil, err
			}
		}
		return d.zstd, d.zstd.Reset(src)
	}
	return nil, fmt.Errorf("the codec %s is not supported", codec)
}

// expandBlock reports whether src expands to fill dst exactly.
func expandBlock(codec format.CompressionCodec, dst, src []byte) bool {
	if codec == format.Snappy {
		if n, err := snappy.DecodedLen(src); err != nil || n != len(dst) {
			return false
		}
		_, err := snappy.Decode(dst, src)
		return err == nil
	}
	// Writers disagree on whether the old LZ4 codec has Hadoop's frames.
	if codec == format.Lz4 && expandHadoop(dst, src) {
		return true
	}
	n, err := lz4.UncompressBlock(src, dst)
	return err == nil && n == len(dst)
}

// expandHadoop reads LZ4 blocks that each follow their two lengths.
func expandHadoop(dst, src []byte) bool {
	for len(src) >= 8 {
		expanded, packed := uint64(binary.BigEndian.Uint32(src)), uint64(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if expanded > uint64(len(dst)) || packed > uint64(len(src)) || !expandBlock(format.Lz4Raw, dst[:expanded], src[:packed]) {
			return false
		}
		dst, src = dst[expanded:], src[packed:]
	}
	return len(dst) == 0
}
