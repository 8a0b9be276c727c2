package parquet

import "encoding/binary"

// deltas reads integers stored as bit-packed differences. The differences
// come in blocks that share a minimum, and miniblocks that share a width.
type deltas struct {
	data       string
	miniblocks uint64 // in a block
	size       uint64 // values in a miniblock
	left       uint64 // values not yet read
	last       int64
	started    bool

	minimum int64
	widths  string // of the block's miniblocks after this one
	width   int
	packed  string
	index   uint64
}

// newDeltas reads the header. If that is damaged, there are no values.
func newDeltas(data string) *deltas {
	var header [4]uint64 // block size, miniblocks, count, first value
	for i := range header {
		var err error
		if header[i], err = cutUvarint(&data); err != nil {
			return &deltas{}
		}
	}
	if header[1] == 0 || header[0]/header[1] < 8 || header[0] > 1<<16 {
		return &deltas{}
	}
	size := header[0] / header[1]
	return &deltas{data: data, miniblocks: header[1], size: size, index: size, left: header[2], last: unzigzag(header[3])}
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (d *deltas) next() (int64, error) {
	if d.left == 0 {
		return 0, errMalformed
	}
	d.left--
	if !d.started {
		d.started = true
		return d.last, nil
	}
	if d.index == d.size {
		if err := d.startMiniblock(); err != nil {
			return 0, err
		}
	}
	delta, err := unpack(d.packed, int(d.index), d.width)
	d.index++
	d.last += d.minimum + int64(delta)
	return d.last, err
}

func (d *deltas) startMiniblock() (err error) {
	if d.widths == "" {
		minimum, err := cutUvarint(&d.data)
		if err != nil {
			return err
		}
		d.minimum = unzigzag(minimum)
		if d.widths, err = cut(&d.data, d.miniblocks); err != nil {
			return err
		}
	}
	d.width, d.widths, d.index = int(d.widths[0]), d.widths[1:], 0
	if d.width > 64 {
		return errMalformed
	}
	d.packed, err = cut(&d.data, min(d.size*uint64(d.width)/8, uint64(len(d.data))))
	return err
}

// after returns the bytes that follow the integers, none of which has been read.
func (d deltas) after() string {
	for skipped := uint64(1); skipped < d.left; skipped += d.size {
		if d.startMiniblock() != nil {
			return ""
		}
	}
	return d.data
}

func deltaIntegers(data string, width int) decoder {
	integers := newDeltas(data)
	return func() (string, error) {
		n, err := integers.next()
		var raw [8]byte
		binary.LittleEndian.PutUint64(raw[:], uint64(n))
		return string(raw[:width]), err
	}
}

// deltaLengths reads values stored as all their lengths, then all their bytes.
func deltaLengths(data string) decoder {
	lengths := newDeltas(data)
	data = lengths.after()
	return func() (string, error) {
		n, err := lengths.next()
		if err != nil {
			return "", err
		}
		return cut(&data, uint64(uint32(n)))
	}
}

// deltaPrefixes reads values that each start with part of the one before.
func deltaPrefixes(data string, width int) decoder {
	shared := newDeltas(data)
	suffixes := deltaLengths(shared.after())
	var last string
	return func() (string, error) {
		n, err := shared.next()
		if err != nil {
			return "", err
		}
		prefix, err := cut(&last, uint64(uint32(n)))
		if err != nil {
			return "", err
		}
		suffix, err := suffixes()
		if last = prefix + suffix; width != variable && len(last) != width {
			return "", errMalformed
		}
		return last, err
	}
}
