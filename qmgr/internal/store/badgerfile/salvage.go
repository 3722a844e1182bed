package badgerfile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"

	"github.com/siding-mq/siding/qmgr/internal/durable"
)

// Badger's readers stop at the first damage. These go on past it, and pass on even
// an entry that fails Badger's checksum if its outline is whole: the value has a
// checksum of its own, and a key that is known can be reported and hides its older versions.

const versionBytes = 8

// salvageLog visits what is left of a write-ahead log, but for a last transaction that has no end and was not confirmed.
func salvageLog(path string, confirmed uint64, visit func(fileEntry)) error {
	var unread int
	err := readMapped(path, func(mapped *z.MmapFile) error {
		var unended []fileEntry
		release := func() {
			for _, e := range unended {
				visit(e)
			}
			unended = unended[:0]
		}
		data, gap := mapped.Data, LogHeaderBytes
		used := len(bytes.TrimRight(data, "\x00"))
		for at := gap; at < used; {
			e, size := cutEntry(data[at:])
			if size == 0 {
				at++
				continue
			}
			if gap < at {
				unread += at - gap
				if broken, ok := wholeEntry(data[gap:at]); ok {
					unended = append(unended, broken)
				}
			}
			unended = append(unended, e)
			if e.flags&entryInTxn == 0 || e.version != unended[0].version {
				release()
			}
			at += size
			gap = at
		}
		if len(unended) > 0 && unended[0].version <= confirmed {
			release()
		}
		return nil
	})
	if err == nil && unread > 0 {
		err = durable.Damaged(path, "has %d bytes that fail their checksum", unread)
	}
	return err
}

// wholeEntry decodes the log entry that fills data, whatever its checksum.
func wholeEntry(data []byte) (e fileEntry, ok bool) {
	n, rest, ok := cutLengths(data[min(2, len(data)):])
	if room := uint64(len(rest)); !ok || n[0] <= versionBytes || n[0] > room || n[1] > room || n[0]+n[1]+crc32.Size != room {
		return e, false
	}
	key := rest[:n[0]]
	return fileEntry{y.ParseKey(key), rest[n[0] : n[0]+n[1]], y.ParseTs(key), data[0], n[2] != 0}, true
}

// A table is blocks and then their index, which may be what is lost. A block is
// its entries, the offset of each, their count, a checksum of all that, and the
// checksum's length. So the blocks can be found by their ends.
const (
	maxChecksumBytes = 6
	// maxBlockBytes is well above Badger's 4 KiB with the longest key and value that a table holds.
	maxBlockBytes = 128 << 10
)

// salvageTable visits what is left of a table.
func salvageTable(path string, visit func(fileEntry)) error {
	return readMapped(path, func(mapped *z.MmapFile) error {
		data := mapped.Data
		for start, end := 0, 0; end <= len(data); end++ {
			b, ok := blockEnding(data[start:end])
			if !ok {
				continue
			}
			b.entries(b.begin(), visit)
			start = end
		}
		return nil
	})
}

// block is one that ends where data does, and starts there or later.
type block struct {
	data []byte
	// The offsets lie between these two. The checksum covers all before its own.
	offsetsAt, countAt int
	sum                uint32
}

func blockEnding(data []byte) (b block, ok bool) {
	n := len(data) - 4
	if n < 8+maxChecksumBytes || binary.BigEndian.Uint32(data[n:]) > maxChecksumBytes {
		return b, false
	}
	// The checksum is a protocol buffer whose second field is the number.
	field := data[n-int(data[n+3]) : n]
	if len(field) < 2 || field[0] != 2<<3 {
		return b, false
	}
	sum, size := binary.Uvarint(field[1:])
	b = block{data: data, countAt: n - len(field) - 4, sum: uint32(sum)}
	count := int(binary.BigEndian.Uint32(data[b.countAt:]))
	b.offsetsAt = b.countAt - 4*count
	return b, size == len(field)-1 && count > 0 && b.offsetsAt > 0 && binary.NativeEndian.Uint32(data[b.offsetsAt:]) == 0
}

// begin finds the start that fits the checksum, in case the end of the block before was destroyed.
func (b block) begin() int {
	for at := max(0, b.offsetsAt-maxBlockBytes); at+4 < b.offsetsAt; at++ {
		// The first key shares nothing.
		if b.data[at]|b.data[at+1] == 0 && b.data[at+2] > versionBytes && durable.Checksum(b.data[at:b.countAt+4]) == b.sum {
			return at
		}
	}
	return 0
}

// entries visits those that lie within their bounds. Each says how much of the first key it shares, and has the rest.
func (b block) entries(begin int, visit func(fileEntry)) {
	var first []byte
	for at := b.offsetsAt; at < b.countAt; at += 4 {
		from, to := begin+int(binary.NativeEndian.Uint32(b.data[at:])), b.offsetsAt
		if at+4 < b.countAt {
			to = begin + int(binary.NativeEndian.Uint32(b.data[at+4:]))
		}
		if from+4 > to || to > b.offsetsAt {
			continue
		}
		entry := b.data[from:to]
		shared, own := int(binary.NativeEndian.Uint16(entry)), int(binary.NativeEndian.Uint16(entry[2:]))
		if shared > len(first) || 4+own+3 > len(entry) || shared+own <= versionBytes {
			continue
		}
		key, rest := append(first[:shared:shared], entry[4:4+own]...), entry[4+own:]
		if at == b.offsetsAt {
			first = key
		}
		// Two bytes of flags and an expiry, which is one byte, come before the value.
		visit(fileEntry{y.ParseKey(key), rest[3:], y.ParseTs(key), rest[0], rest[2] != 0})
	}
}
