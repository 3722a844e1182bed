package badgerdb

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/space"
	"github.com/siding-mq/siding/xmitq"
)

var long = flag.Bool("long", false, "kill the DB far more often")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

// opened is a DB, with the last id that its test has given.
type opened struct {
	*DB
	lastID uint64
}

func open(dir string) (*opened, error) {
	log := slog.New(slog.DiscardHandler)
	health, fail := context.WithCancelCause(context.Background())
	db, err := Open(Config{
		Dir: dir, Log: log, Space: space.NewGuard(dir, log), Health: health, Fail: fail,
		Transact: func(transact func() error) error { return transact() },
	})
	if err != nil {
		return nil, err
	}
	if err := db.Upgrade(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &opened{db, db.Header().LastID}, nil
}

// reopen leaves all that has been written in a table and in a value log that has ended.
func (o *opened) reopen(t *testing.T) *opened {
	t.Helper()
	check(t, o.Close())
	return must(open(o.config.Dir))(t)
}

// checkpoint makes one of what write does.
func (o *opened) checkpoint(t *testing.T, write func(*Checkpoint)) {
	t.Helper()
	c := o.NewCheckpoint(t.Context(), o.Header().Saved+1, o.lastID)
	write(c)
	check(t, errors.Join(c.Finish(), o.Sync()))
}

// put adds a message for each body, in one checkpoint.
func (o *opened) put(t *testing.T, bodies ...[]byte) (refs []xmitq.Ref) {
	t.Helper()
	for _, body := range bodies {
		o.lastID++
		refs = append(refs, xmitq.Ref{ID: o.lastID, Size: uint32(len(body)), Flags: xmitq.Persistent})
	}
	o.checkpoint(t, func(c *Checkpoint) {
		for i, body := range bodies {
			if !Packs(len(body)) {
				check(t, c.SetValue(refs[i].ID, body))
				body = nil
			}
			check(t, c.SetMessage(store.Message{Place: 5, Ref: refs[i]}, body))
		}
	})
	return refs
}

func (o *opened) delete(t *testing.T, refs ...xmitq.Ref) {
	t.Helper()
	o.checkpoint(t, func(c *Checkpoint) {
		for _, ref := range refs {
			check(t, c.DeleteMessage(ref.ID))
		}
	})
}

func (o *opened) body(ref xmitq.Ref) ([]byte, error) { return o.Body(ref, func(uint64, []byte) {}) }

// allThatCanBe is the effort that leaves no waste.
var allThatCanBe = effort{share: 1 << 30}

func (o *opened) reclaimNow(t *testing.T) {
	t.Helper()
	must(o.reclaim(t.Context(), allThatCanBe))(t)
}

// values returns the length of each value that is not a named record's.
func (o *opened) values(t *testing.T) (lengths []int) {
	t.Helper()
	v := must(o.View())(t)
	defer v.Close()
	check(t, v.ValueIDs(func(id uint64) { lengths = append(lengths, len(must(v.Value(id))(t))) }))
	return lengths
}

// list describes in a line each thing that a view has, and returns why it could not read any other.
func list(t *testing.T, v *View) (lines []string, losses []error) {
	t.Helper()
	add := func(name any, data []byte, err error) error {
		if err != nil {
			losses = append(losses, err)
		} else {
			lines = append(lines, fmt.Sprint(name, " ", crc32.ChecksumIEEE(data)))
		}
		return nil
	}
	check(t, v.Records("", func(name string, value []byte, err error) error { return add(name, value, err) }))
	check(t, v.Lanes(func(lane uint64, p xmitq.Progress, err error) error { return add(lane, encodeProgress(p), err) }))
	check(t, v.Messages(func(s *Stored) error {
		body, err := v.Body(s)
		return add(s.Message, body, err)
	}, func(loss store.Loss) error { return add(loss.What, nil, loss.Cause) }))
	return lines, losses
}

// contents lists all of a DB that is whole.
func (o *opened) contents(t *testing.T) []string {
	t.Helper()
	v := must(o.View())(t)
	defer v.Close()
	lines, losses := list(t, v)
	check(t, errors.Join(losses...))
	return lines
}

// flipIn damages the first copy of some text in a file that may be in use.
func flipIn(t *testing.T, path, text string) {
	t.Helper()
	file := must(os.OpenFile(path, os.O_WRONLY, 0))(t)
	must(file.WriteAt([]byte{text[0] ^ 1}, int64(bytes.Index(must(os.ReadFile(path))(t), []byte(text)))))(t)
	check(t, file.Close())
}
