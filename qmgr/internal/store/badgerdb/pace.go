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
)

// pace keeps checkpoints from outrunning a reclaim, which would leave the store's size without a bound,
// and a reclaim from going much faster than it must.
type pace struct {
	reclaiming atomic.Bool
	lead       atomic.Int64
	// spare is what the reclaim has freed, less twice what has been written meanwhile. So one that rests still gains on the waste.
	spare atomic.Int64
	// isUrgent means that the disk is short of space.
	isUrgent atomic.Bool
	// admitted is when the last transaction came.
	admitted atomic.Pointer[time.Time]
}

func (p *pace) begin(isUrgent bool) {
	p.lead.Store(0)
	p.spare.Store(0)
	p.isUrgent.Store(isUrgent)
	p.reclaiming.Store(true)
}

func (p *pace) end() { p.reclaiming.Store(false) }

func (p *pace) freed(bytes int64) {
	p.lead.Add(-bytes)
	p.spare.Add(bytes)
}

// admit delays a transaction of so many bytes if it would be too far ahead. Small ones pass.
func (p *pace) admit(ctx context.Context, bytes int64) {
	p.admitted.Store(new(time.Now()))
	if !p.reclaiming.Load() || bytes < smallBytes {
		return
	}
	p.lead.Add(bytes)
	p.spare.Add(-2 * bytes)
	for start := time.Now(); p.reclaiming.Load() && p.lead.Load() > mostLead && time.Since(start) < longestDelay; {
		if sleep(ctx, time.Millisecond) != nil {
			return
		}
	}
}

// rest keeps a reclaim from holding commits up. It ends early if there is no traffic, if space is short, or if the reclaim is not well ahead of the checkpoints.
func (p *pace) rest(ctx context.Context, d time.Duration) {
	for until := time.Now().Add(d); time.Now().Before(until) && p.mayRest(); {
		if sleep(ctx, 5*time.Millisecond) != nil {
			return
		}
	}
}

func (p *pace) mayRest() bool {
	admitted := p.admitted.Load()
	return !p.isUrgent.Load() && p.spare.Load() > 0 && admitted != nil && time.Since(*admitted) < quietTime
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
