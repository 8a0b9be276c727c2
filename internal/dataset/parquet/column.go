package parquet

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"
)

// A column is a cursor over one leaf's values in a row group.
type column struct {
	path    string
	max     levels
	width   int
	convert func(raw string) any

	at   levels // of the value that take returns next; zero when done
	done bool

	chunk      *chunk
	dictionary []string
	inChunk    int64 // values after the current one
	inPage     int32
	repetition hybrid
	definition hybrid
	values     decoder
}

func (c *column) start(ch *chunk, values int64) error {
	c.chunk, c.inChunk, c.inPage, c.dictionary = ch, values, 0, nil
	return c.wrap(c.advance())
}

// take returns the current value in its plain encoding, and moves on.
func (c *column) take() (raw string, present bool, err error) {
	if c.done {
		return "", false, c.wrap(errors.New("it has fewer rows than its row group"))
	}
	if present = c.at.definition == c.max.definition; present {
		if raw, err = c.values(); err != nil {
			return "", false, c.wrap(err)
		}
	}
	return raw, present, c.wrap(c.advance())
}

func (c *column) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %s: %w", c.path, err)
}

func (c *column) advance() (err error) {
	c.at = levels{}
	if c.done = c.inChunk <= 0; c.done {
		return nil
	}
	for c.inPage <= 0 {
		if err := c.turnPage(); err != nil {
			return err
		}
	}
	c.inChunk--
	c.inPage--
	if c.at.repetition, err = level(&c.repetition, c.max.repetition); err != nil {
		return err
	}
	c.at.definition, err = level(&c.definition, c.max.definition)
	return err
}

func level(h *hybrid, highest uint64) (uint64, error) {
	if highest == 0 {
		return 0, nil
	}
	n, err := h.next()
	if n > highest {
		return 0, errMalformed
	}
	return n, err
}

func (c *column) turnPage() error {
	p, err := c.chunk.nextPage(c.max)
	if err != nil {
		return err
	}
	if p.isDictionary {
		return c.readDictionary(p)
	}
	c.inPage = p.count
	c.repetition = hybrid{data: p.repetition, width: bits.Len64(c.max.repetition)}
	c.definition = hybrid{data: p.definition, width: bits.Len64(c.max.definition)}
	c.values, err = c.decoderFor(p)
	return err
}

func (c *column) readDictionary(p page) error {
	c.dictionary = nil
	next := plain(p.values, c.width)
	for range p.count {
		raw, err := next()
		if err != nil {
			return err
		}
		c.dictionary = append(c.dictionary, raw)
	}
	return nil
}

func (c *column) decoderFor(p page) (decoder, error) {
	switch e := p.encoding; {
	case e == format.Plain:
		return plain(p.values, c.width), nil
	case e == format.PlainDictionary || e == format.RLEDictionary: //nolint:staticcheck // older files use the first
		return indexed(p.values, c.dictionary), nil
	case e == format.RLE && c.width == oneBit:
		return booleanRuns(p.values), nil
	case e == format.ByteStreamSplit && c.width > 0:
		return splitStreams(p.values, c.width), nil
	case e == format.DeltaBinaryPacked && (c.width == 4 || c.width == 8):
		return deltaIntegers(p.values, c.width), nil
	case e == format.DeltaLengthByteArray && c.width == variable:
		return deltaLengths(p.values), nil
	case e == format.DeltaByteArray && c.width != oneBit:
		return deltaPrefixes(p.values, c.width), nil
	}
	return nil, fmt.Errorf("the encoding %s is not supported", p.encoding)
}
