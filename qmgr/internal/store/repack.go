package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// repackBit makes a rewritten pack's id from the version of its commit, which is never reused,
	// so that repacking needs no id from the writer.
	repackBit = 1 << 61
	// repackPages is how many pages one transaction rewrites. So few never need the journal.
	repackPages = 16
	// typicalPackBytes is the room that a page is expected to need.
	typicalPackBytes = 64 << 10
)

func isSparse(alive, bytes uint32) bool { return alive < bytes/4*3 }

// hasSparsePack reports whether a page's records name a pack that is due for rewriting.
func hasSparsePack(records []placed) bool {
	alive := map[uint64]uint32{}
	for _, p := range records {
		alive[p.pack] += p.Ref.BodySize()
	}
	return slices.ContainsFunc(records, func(p placed) bool { return isSparse(alive[p.pack], p.packBytes) })
}

// repack rewrites the sparse packs of pages that have been left alone for a while,
// so that one message that stays does not keep the space of many that have gone.
// A page that a consumer is working through is never left alone for so long.
func (le *LocalEngine) repack(ctx context.Context, quiet time.Duration) {
	le.repacking.Lock()
	defer le.repacking.Unlock()
	var due []uint64
	le.writing.Lock()
	for first, changed := range le.layout.sparse {
		if time.Since(changed) >= quiet && len(due) < UnitMessages {
			due = append(due, first)
		}
	}
	le.writing.Unlock()
	for pages := range slices.Chunk(due, repackPages) {
		if ctx.Err() != nil || !le.HasRoom(int64(len(pages))*typicalPackBytes) {
			return
		}
		if le.change(func() error { return le.rewritePacks(pages) }) != nil {
			return // and the engine has failed
		}
	}
}

// rewritePacks gives each page one pack, of the bodies that are alive. The caller holds le.writing.
func (le *LocalEngine) rewritePacks(pages []uint64) error {
	l := le.beginLayout()
	defer le.endLayout()
	for i, first := range pages {
		if err := l.openPage(first, true); err != nil {
			return err
		}
		reader := packReader{txn: l.txn}
		for _, p := range l.records {
			if p.pack == 0 {
				continue
			}
			data, err := reader.body(p)
			if err != nil {
				return err
			}
			l.fresh[p.Ref.ID%pageIDs] = data
		}
		l.closePage(first, repackBit|(le.version*repackPages+uint64(i)))
	}
	// To wait for disk space here would keep a writer from closing. The packs can stay as they are.
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	if err := le.commit(noWait, l.writes, le.savedID); !errors.Is(err, errNoRoom) {
		return err
	}
	return nil
}
