package badgerdb

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store/space"
)

// repackPages bounds one turn of repacking, since a checkpoint may be waiting behind it.
const repackPages = 256

// sparsePages has, for each page with a pack that is under three quarters alive, when it was last changed or seen.
type sparsePages struct {
	mu    sync.Mutex
	since map[uint64]time.Time
}

// isSparse looks at the records of a page.
func isSparse(records []Stored) bool {
	alive := map[uint64]uint32{}
	for i := range records {
		alive[records[i].pack] += records[i].packedBytes()
	}
	return slices.ContainsFunc(records, func(s Stored) bool { return alive[s.pack] < s.packBytes/4*3 })
}

// note says whether the page that begins with an id is sparse.
func (p *sparsePages) note(first uint64, isSparse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isSparse {
		delete(p.since, first)
		return
	}
	if p.since == nil {
		p.since = map[uint64]time.Time{}
	}
	p.since[first] = time.Now()
}

// take removes and returns some that have been left alone for so long.
func (p *sparsePages) take(quiet time.Duration) (due []uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for first, since := range p.since {
		if len(due) == repackPages {
			break
		}
		if time.Since(since) >= quiet {
			due = append(due, first)
			delete(p.since, first)
		}
	}
	return due
}

// Repack rewrites some sparse packs, of pages that have been left alone for a while, so that one message that
// stays does not keep the space of many that have gone. No checkpoint may be unfinished.
func (db *DB) Repack(quiet time.Duration) error {
	// On a full disk the packs can stay as they are, until the next start finds them again.
	noWait, cancel := context.WithCancel(context.Background())
	cancel()
	err := db.repack(noWait, db.sparse.take(quiet))
	if errors.Is(err, space.ErrNoRoom) {
		return nil
	}
	return err
}

func (db *DB) repack(ctx context.Context, pages []uint64) error {
	if len(pages) == 0 {
		return nil
	}
	t := &transaction{db: db, header: db.Header()}
	var page pageEdit
	for _, first := range pages {
		if err := page.open(db, first, true); err != nil {
			return err
		}
		reader := packReader{value: db.Value}
		for i := range page.records {
			if s := &page.records[i]; s.pack != 0 {
				body, err := reader.body(s)
				if err != nil {
					return err
				}
				page.set(s.Message, body)
			}
		}
		if err := page.close(t); err != nil {
			return err
		}
		if err := t.commitIfFull(ctx); err != nil {
			return err
		}
	}
	return t.commit(ctx)
}
