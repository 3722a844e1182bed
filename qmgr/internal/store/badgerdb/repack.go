package badgerdb

import (
	"errors"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/store/space"
)

const (
	// repackPages bounds one turn of repacking, since a checkpoint may be waiting behind it.
	repackPages = 256
	// mostPackWaste is how much of the sparse packs may be dead before checkpoints must wait for further turns.
	mostPackWaste = 32 << 20
)

// packWaste returns the dead bytes in those of a page's packs that are sparse: under three quarters alive.
func packWaste(records []Stored) (waste int64) {
	type pack struct {
		id    uint64
		bytes uint32
	}
	alive := map[pack]uint32{}
	// Neighbours mostly share a pack, so each run of them costs one look in the map.
	for i := 0; i < len(records); {
		p, run := pack{records[i].pack, records[i].packBytes}, uint32(0)
		for ; i < len(records) && (pack{records[i].pack, records[i].packBytes}) == p; i++ {
			run += records[i].packedBytes()
		}
		alive[p] += run
	}
	for p, aliveBytes := range alive {
		if aliveBytes < p.bytes/4*3 {
			waste += int64(p.bytes - aliveBytes)
		}
	}
	return waste
}

// sparsePages has the pages with a sparse pack, by their first ids, and the sum of their waste.
type sparsePages struct {
	mu    sync.Mutex
	pages map[uint64]sparsePage
	waste int64
}

type sparsePage struct {
	waste int64
	// since is when it was last changed or seen.
	since time.Time
}

// note sets the packWaste of the page that begins with an id.
func (p *sparsePages) note(first uint64, waste int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waste += waste - p.pages[first].waste
	if waste == 0 {
		delete(p.pages, first)
		return
	}
	if p.pages == nil {
		p.pages = map[uint64]sparsePage{}
	}
	p.pages[first] = sparsePage{waste, time.Now()}
}

// take removes and returns some that have been left alone for so long, or any while there is too much waste.
// It reports whether there still is.
func (p *sparsePages) take(quiet time.Duration) (due []uint64, isTooMuch bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for first, page := range p.pages {
		if len(due) == repackPages {
			break
		}
		if p.waste > mostPackWaste || time.Since(page.since) >= quiet {
			due = append(due, first)
			p.waste -= page.waste
			delete(p.pages, first)
		}
	}
	return due, p.waste > mostPackWaste
}

// Repack rewrites sparse packs, so that one message that stays does not keep the space of many that have gone. It takes some
// pages that have been left alone for a while, and as many others as it must to bound the waste. No checkpoint may be unfinished.
func (db *DB) Repack(quiet time.Duration) (err error) {
	for isTooMuch := true; isTooMuch && err == nil; {
		var due []uint64
		due, isTooMuch = db.sparse.take(quiet)
		err = db.repack(due)
	}
	if errors.Is(err, space.ErrNoRoom) {
		// The packs can stay as they are, until the next start finds them again.
		return nil
	}
	return err
}

func (db *DB) repack(pages []uint64) error {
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
		if err := t.commitIfFull(space.NoWait); err != nil {
			return err
		}
	}
	return t.commit(space.NoWait)
}
