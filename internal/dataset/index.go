package dataset

import "hash/maphash"

// An index numbers groups by their keys. It keeps 96 bits of hash in place of
// a key, too many for a collision to be worth handling, and takes about 20
// bytes a group, half of what a map would.
type index struct {
	seeds  [2]maphash.Seed
	hashes chunked[digest] // by group; zero for one with no key
	slots  []uint32        // open addressing: a group's number plus 1, or 0
}

type digest [3]uint32

func newIndex() *index {
	return &index{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}}
}

func (x *index) size() int { return x.hashes.len }

// fresh returns the number of a new group that no key leads to.
func (x *index) fresh() uint32 {
	x.hashes.append(digest{})
	return uint32(x.size() - 1)
}

// find returns the number of a key's group, which is new if the key is.
func (x *index) find(key []byte) uint32 {
	for 4*x.size() >= 3*len(x.slots) {
		x.grow()
	}
	a, b := maphash.Bytes(x.seeds[0], key), maphash.Bytes(x.seeds[1], key)
	d := digest{uint32(a), uint32(a >> 32), uint32(b)}
	slot := x.slot(d)
	if *slot == 0 {
		x.hashes.append(d)
		*slot = uint32(x.size())
	}
	return *slot - 1
}

// slot returns the slot that holds d, or the empty one where it belongs.
func (x *index) slot(d digest) *uint32 {
	for i, mask := int(d[0]), len(x.slots)-1; ; i++ {
		if slot := &x.slots[i&mask]; *slot == 0 || x.hashes.at(int(*slot-1)) == d {
			return slot
		}
	}
}

func (x *index) grow() {
	x.slots = make([]uint32, max(64, 2*len(x.slots)))
	for i := range x.size() {
		if d := x.hashes.at(i); d != (digest{}) {
			*x.slot(d) = uint32(i + 1)
		}
	}
}

// A chunked is a list that grows without being copied, and so without ever
// needing its memory twice.
type chunked[T any] struct {
	chunks []*[chunkLen]T
	len    int
}

const chunkLen = 1 << 12

func (c *chunked[T]) at(i int) T { return c.chunks[i/chunkLen][i%chunkLen] }

func (c *chunked[T]) append(v T) {
	if c.len%chunkLen == 0 {
		c.chunks = append(c.chunks, new([chunkLen]T))
	}
	c.chunks[c.len/chunkLen][c.len%chunkLen] = v
	c.len++
}
