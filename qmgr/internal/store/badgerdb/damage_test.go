package badgerdb

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/badgerfile"
)

func TestTheCollectorDoesNotTakeDamageForTheEndOfALog(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	gone, kept := o.put(t, bytes.Repeat([]byte("gone"), 1<<20))[0], o.put(t, make([]byte, smallBytes))[0]
	o = o.reopen(t)
	defer func() { check(t, o.Close()) }()
	log := badgerfile.ValueLog.Name(1)
	flipIn(t, filepath.Join(o.config.Dir, log), "gone")
	o.delete(t, gone)
	if _, err := o.reclaim(t.Context(), whenShort); !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), log) {
		t.Errorf("reclaiming gave %v", err)
	}
	must(o.body(kept))(t)
}

func TestACheckpointFailsIfItsValueLogCannotBeSynced(t *testing.T) {
	o := must(open(t.TempDir()))(t)
	defer func() {
		if err := o.Close(); !errors.Is(err, ErrLeftOpen) || o.badger.IsClosed() {
			t.Errorf("Badger was made to flush to a failing disk, and Close gave %v", err)
		}
		check(t, o.badger.Close())
	}()
	o.config.Transact = func(transact func() error) error {
		o.badger.Opts().Logger.Errorf("Error while curlf sync: %v\n", errors.New("input/output error"))
		return transact()
	}
	c := o.NewCheckpoint(t.Context(), 1, 1)
	check(t, c.SetValue(1, make([]byte, smallBytes)))
	if err := c.Finish(); err == nil || o.Header().Saved != 0 {
		t.Errorf("it gave %v, and left the header %+v", err, o.Header())
	}
}

func TestATableThatCannotBeWrittenDoesNotHangClose(t *testing.T) {
	t.Parallel()
	o := must(open(t.TempDir()))(t)
	// Badger tries the next name each second, and closes at last.
	table := badgerfile.Table.Name(1)
	check(t, os.Mkdir(filepath.Join(o.config.Dir, table), 0o700))
	if err := o.Close(); !errors.Is(err, ErrLeftOpen) || o.err() == nil || !strings.Contains(o.err().Error(), table) {
		t.Errorf("Close gave %v, and the DB failed with %v", err, o.err())
	}
	check(t, o.badger.Close()) // which waits for the first call
}

func TestAChecksumCoversKeyAndValue(t *testing.T) {
	var writes transaction
	writes.set([]byte("a"), []byte("value"))
	sealed := writes.writes[0].sealed
	if value := must(unseal([]byte("a"), sealed))(t); string(value) != "value" {
		t.Errorf("read %q", value)
	}
	if _, err := unseal([]byte("b"), sealed); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a value under another key gave %v", err)
	}
	for i := range sealed {
		flipped := bytes.Clone(sealed)
		flipped[i] ^= 1
		if _, err := unseal([]byte("a"), flipped); !errors.Is(err, store.ErrDamaged) {
			t.Errorf("a flip in byte %d gave %v", i, err)
		}
	}
}
