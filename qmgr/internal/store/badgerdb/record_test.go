package badgerdb

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
	"github.com/siding-mq/siding/xmitq"
)

func TestRecordsThatSayWhatExistsStayOutOfTheValueLog(t *testing.T) {
	const most = 1<<64 - 1
	ref := xmitq.Ref{
		ID: most, Order: most, Due: -1, Expiry: -1, Since: -1, Size: 1<<32 - 1, Target: 1<<32 - 1,
		Attempts: 1<<16 - 1, Flags: 1<<16 - 1, Priority: 255, Hops: 255, OriginSize: 255,
	}
	worst := Stored{store.Message{Place: most, Ref: ref, At: xmitq.Position{Epoch: most, Number: most}, FirstPiece: most}, most, 1<<32 - 1, 1<<32 - 1}
	if size := len(appendPage(nil, slices.Repeat([]Stored{worst}, pageIDs))) + durable.SealBytes; size >= smallBytes {
		t.Errorf("a page can have %d bytes", size)
	}

	o := must(open(t.TempDir()))(t)
	o.checkpoint(t, func(c *Checkpoint) {
		for size := smallBytes - 16; size < smallBytes+16; size++ {
			check(t, c.SetRecord(strings.Repeat("k", size), bytes.Repeat([]byte("v"), size)))
		}
	})
	o = o.reopen(t)
	defer func() { check(t, o.Close()) }()
	v, txn, count := must(o.View())(t), o.latest(), 0
	defer v.Close()
	defer txn.Discard()
	check(t, v.Records("", func(name string, value []byte, err error) error {
		count++
		if log := badgerfile.LogOf(must(txn.Get(append([]byte{recordPrefix}, name...)))(t)); log != "" {
			t.Errorf("a record of %d bytes is in %s", len(name), log)
		}
		if string(value) != strings.Repeat("v", len(name)) {
			t.Errorf("a record of %d bytes changed", len(name))
		}
		return err
	}))
	if count != 32 {
		t.Errorf("loaded %d records, want 32", count)
	}
}

func TestDamageAndNewerFormatsAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*transaction){
		"has no body":        func(tr *transaction) { tr.delete(idKey(valuePrefix, 1)) },
		"cut short":          func(tr *transaction) { tr.set(pageKey(1), []byte{1}) },
		"has no header":      func(tr *transaction) { tr.delete(headerKey) },
		"use a newer siding": func(tr *transaction) { tr.set(headerKey, durable.AppendNumbers(nil, Format+1)) },
	} {
		o := must(open(t.TempDir()))(t)
		o.put(t, make([]byte, smallBytes))
		o.checkpoint(t, func(c *Checkpoint) { spoil(&c.transaction) })
		check(t, o.Close())
		o, err := open(o.config.Dir)
		if err == nil {
			v := must(o.View())(t)
			_, losses := list(t, v)
			v.Close()
			check(t, o.Close())
			err = errors.Join(losses...)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("reading it gave %v, want %q", err, want)
		}
	}
}

// unsealed is a source whose every value has passed its checksum.
type unsealed map[string][]byte

func (u unsealed) scan(prefix []byte, visit func(scanned) error) (err error) {
	for _, key := range slices.Sorted(maps.Keys(u)) {
		if strings.HasPrefix(key, string(prefix)) {
			err = errors.Join(err, visit(scanned{key: []byte(key), value: u[key]}))
		}
	}
	return err
}

func (u unsealed) read(key []byte) ([]byte, error) {
	if data, ok := u[string(key)]; ok {
		return data, nil
	}
	return nil, badger.ErrKeyNotFound
}

func (unsealed) release() {}

// Any bytes in any kind of value are read, or are reported as damage.
func FuzzRecords(f *testing.F) {
	m := store.Message{Place: 1, Ref: xmitq.Ref{ID: 3, Order: xmitq.NewOrder(4, 3), Size: 4, Priority: 4, Flags: xmitq.Persistent}}
	inPieces := m
	inPieces.FirstPiece = 2
	for _, s := range []Stored{{m, 3, 2, 8}, {m, localBit | 3, 0, 8}, {Message: inPieces}} {
		f.Add(appendPage(nil, []Stored{s}))
	}
	f.Add(durable.AppendNumbers(nil, longRecord, 3, 7))
	f.Add([]byte("\x02rx\x03\x0042\x02ry\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, losses := list(t, newView(unsealed{
			string(pageKey(0)): data, "rname": data, string(idKey(progressPrefix, 1)): data,
			string(idKey(valuePrefix, 3)):          []byte("the pack"),
			string(idKey(valuePrefix, localBit|3)): durable.AppendSealed(nil, sealName(3), []byte("body")),
		}, Header{}))
		for _, loss := range losses {
			if !errors.Is(loss, store.ErrDamaged) {
				t.Fatalf("%v is not called damage", loss)
			}
		}
		if records, err := appendRecords(nil, pageKey(0), data); err == nil {
			again, err := appendRecords(nil, pageKey(0), appendPage(nil, records))
			if err != nil || !slices.Equal(again, records) || slices.ContainsFunc(records, func(s Stored) bool { return s.Ref.Order.Band() > 9 }) {
				t.Fatalf("%+v is written back as %+v: %v", records, again, err)
			}
		}
		if writes, _ := decodeJournal(data); slices.ContainsFunc(writes, func(w listedWrite) bool { return !wellFormedKey(w.key) }) {
			t.Fatalf("a journal has the writes %q", writes)
		}
	})
}
