package badgerdb

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// mostLead is how much more may be written during a reclaim than it has freed.
	mostLead = 128 << 20
	// longestDelay keeps a slow reclaim from stopping traffic.
	longestDelay = 2 * time.Second
	// A reclaim rests for restFactor times as long as it has worked, up to longestRest.
	restFactor  = 4
	longestRest = 500 * time.Millisecond
)

// pace keeps checkpoints from outrunning a reclaim, which would leave the store's size without a bound.
type pace struct {
	reclaiming atomic.Bool
	lead       atomic.Int64
}

func (p *pace) begin() {
	p.lead.Store(0)
	p.reclaiming.Store(true)
}

func (p *pace) end() { p.reclaiming.Store(false) }

// admit delays a transaction of so many bytes if it would be too far ahead. Small ones pass.
func (p *pace) admit(ctx context.Context, bytes int64) {
	if !p.reclaiming.Load() || bytes < smallBytes {
		return
	}
	p.lead.Add(bytes)
	for start := time.Now(); p.reclaiming.Load() && p.lead.Load() > mostLead && time.Since(start) < longestDelay; {
		if sleep(ctx, time.Millisecond) != nil {
			return
		}
	}
}

// rest follows the collection of a value log, which took so long. To read one and free its blocks keeps a
// processor and the disk from commits, so a reclaim waits before the next, for as long as it is ahead of the checkpoints.
func (p *pace) rest(ctx context.Context, worked time.Duration) {
	for until := time.Now().Add(min(longestRest, restFactor*worked)); p.lead.Load() < 0 && time.Now().Before(until); {
		if sleep(ctx, 5*time.Millisecond) != nil {
			return
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
