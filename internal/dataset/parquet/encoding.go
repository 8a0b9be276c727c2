package parquet

import "encoding/binary"

// A decoder returns a page's next value as the bytes of its plain encoding.
// A page of nulls may have no bytes at all, so a decoder finds fault only
// once it is asked for a value.
type decoder func() (string, error)

var booleans = [2]string{"\x00", "\x01"}

func plain(data string, width int) decoder {
	switch width {
	case variable:
		return func() (string, error) { return cutSized(&data) }
	case oneBit:
		i := -1
		return func() (string, error) {
			i++
			bit, err := unpack(data, i, 1)
			return booleans[bit], err
		}
	}
	return func() (string, error) { return cut(&data, uint64(width)) }
}

func indexed(data string, dictionary []string) decoder {
	var indexes hybrid
	if data != "" {
		indexes = hybrid{data: data[1:], width: int(data[0])}
	}
	return func() (string, error) {
		i, err := indexes.next()
		if err != nil || i >= uint64(len(dictionary)) {
			return "", errMalformed
		}
		return dictionary[i], nil
	}
}

func booleanRuns(data string) decoder {
	runs := hybrid{data: data[min(4, len(data)):], width: 1} // after their length
	return func() (string, error) {
		bit, err := runs.next()
		return booleans[bit&1], err
	}
}

// splitStreams reads values stored as all their first bytes, then all their
// second bytes, and so on.
func splitStreams(data string, width int) decoder {
	count, i := len(data)/width, -1
	return func() (string, error) {
		if i++; i >= count {
			return "", errMalformed
		}
		raw := make([]byte, width)
		for k := range raw {
			raw[k] = data[k*count+i]
		}
		return string(raw), nil
	}
}

// A hybrid reads small integers stored as runs that are either one value
// repeated or several values bit-packed.
type hybrid struct {
	data  string
	width int

	left   uint64 // values left in the run
	value  uint64 // of a repeated run
	packed string // of a bit-packed run
	index  int
}

func (h *hybrid) next() (uint64, error) {
	for h.left == 0 {
		if err := h.startRun(); err != nil {
			return 0, err
		}
	}
	h.left--
	if h.packed == "" {
		return h.value, nil
	}
	h.index++
	return unpack(h.packed, h.index-1, h.width)
}

func (h *hybrid) startRun() error {
	header, err := cutUvarint(&h.data)
	if err != nil || h.width > 32 || header >= 1<<32 {
		return errMalformed
	}
	h.left, h.value, h.packed, h.index = header>>1, 0, "", 0
	if header&1 == 0 {
		raw, err := cut(&h.data, uint64(h.width+7)/8)
		h.value = littleEndian(raw)
		return err
	}
	if h.width > 0 && h.data == "" {
		return errMalformed
	}
	// Some writers leave out the padding of the last run.
	h.packed, err = cut(&h.data, min(h.left*uint64(h.width), uint64(len(h.data))))
	h.left *= 8
	return err
}

// unpack returns integer i of those packed width bits apiece, low bits first.
func unpack(data string, i, width int) (n uint64, err error) {
	start := i * width
	if start+width > 8*len(data) {
		return 0, errMalformed
	}
	for got := 0; got < width; {
		bit := start + got
		n |= uint64(data[bit/8]>>(bit%8)) << got
		got += 8 - bit%8
	}
	return n & (1<<width - 1), nil
}

// cut removes the first n bytes of data and returns them.
func cut(data *string, n uint64) (string, error) {
	if n > uint64(len(*data)) {
		return "", errMalformed
	}
	head := (*data)[:n]
	*data = (*data)[n:]
	return head, nil
}

// cutSized is like cut for bytes that follow their length.
func cutSized(data *string) (string, error) {
	length, err := cut(data, 4)
	if err != nil {
		return "", err
	}
	return cut(data, littleEndian(length))
}

func cutUvarint(data *string) (uint64, error) {
	n, size := binary.Uvarint([]byte((*data)[:min(len(*data), binary.MaxVarintLen64)]))
	if size <= 0 {
		return 0, errMalformed
	}
	*data = (*data)[size:]
	return n, nil
}

func littleEndian(raw string) (n uint64) {
	for i := range len(raw) {
		n |= uint64(raw[i]) << (8 * i)
	}
	return n
}
