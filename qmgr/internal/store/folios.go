package store

import "context"

// Badger appends to its logs through memory maps. Left alone, Linux reads ahead of
// such writes in folios of 512 KiB or more, and a sync then writes the whole of each
// folio touched: 500 times a lone 1 KiB message. So what small commits are about to
// touch is brought into the page cache first, in single pages. BenchmarkSmallCommits shows it.
const (
	// largeCommit wastes little on its last folio, and large folios cost it fewer faults.
	largeCommit = 1 << 20
	// cacheAhead is beyond the kernel's own read-ahead, which would otherwise get there first.
	cacheAhead = 6 << 20
)

// logEnd follows the end of the newest log of one kind.
type logEnd struct {
	kind fileKind
	// moved is signalled after each step bytes. The committer counts them down in left.
	moved      chan struct{}
	step, left int

	id     uint32
	cached int64
}

func newLogEnd(kind fileKind, step int) logEnd {
	return logEnd{kind: kind, step: step, moved: make(chan struct{}, 1)}
}

// noteAppends is called for each transaction, by the holder of le.writing.
func (le *LocalEngine) noteAppends(writes []write) {
	small, large := 0, 0
	for _, w := range writes {
		small += w.cost()
		if len(w.value) >= smallBytes {
			large += len(w.value)
		}
	}
	le.aheadEnd.advance(small)
	if large < largeCommit {
		le.valueEnd.advance(large)
	}
}

func (e *logEnd) advance(bytes int) {
	e.left -= bytes
	if e.left < 0 {
		e.left = e.step
		signal(e.moved)
	}
}

func (le *LocalEngine) cacheLogs(ctx context.Context) {
	for {
		var e *logEnd
		select {
		case <-le.aheadEnd.moved:
			e = &le.aheadEnd
		case <-le.valueEnd.moved:
			e = &le.valueEnd
		case <-ctx.Done():
			return
		}
		log, err := le.newest(e.kind)
		if err != nil {
			continue // Badger is between two logs
		}
		if log.id != e.id {
			e.id, e.cached = log.id, 0
		}
		// A log is sparse, so the space that it takes says about where it ends.
		from := max(e.cached, log.used)
		e.cached = max(from, log.used+cacheAhead)
		cacheByPage(log.path, from, e.cached)
		// A sync that has to record new blocks takes twice as long, so one sync records those of many commits.
		// The value log is left alone, since this writes every byte twice. BenchmarkSmallCommits shows it.
		if e.kind == aheadLog {
			claimBlocks(log.path, log.used, e.step)
		}
	}
}
