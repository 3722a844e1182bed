package transmit

import "github.com/siding-mq/siding/qmgr/internal/pace"

// countingLock is a lock that counts its releases.
type countingLock struct {
	pace.Locker
	releases int
}

func (l *countingLock) Unlock() {
	l.releases++
	l.Locker.Unlock()
}

// Releases counts the times that the lanes let go of the lock during a job. No stream may be open.
func (ls *Lanes) Releases(job func()) int {
	lock := &countingLock{Locker: ls.config.Lock}
	ls.config.Lock = lock
	job()
	ls.config.Lock = lock.Locker
	return lock.releases
}

// Visits counts the times that Tend has looked at a lane.
func (ls *Lanes) Visits() int { return ls.visits }

// Streams counts those that lanes have.
func (ls *Lanes) Streams() int { return ls.sendingStreams }

// Lent is the memory of the batches that are being sent.
func (ls *Lanes) Lent() int { return ls.memory.lent() }

// Lent is the memory of the batches that are arriving.
func (a *Arrivals) Lent() int { return a.memory.lent() }

// ForgetUnsaid deletes a lane and does not tell its receiver, as the first release could.
func (l *Lane) ForgetUnsaid() {
	if l.stream != nil {
		l.stream.End()
	}
	l.delete()
}

// AsFirstRelease stores the lane without what the first release did not know of.
func (l *Lane) AsFirstRelease() {
	l.forgetSubscription()
	l.record.Subscription = subscription{}
	l.save()
}

func (m *memory) lent() (bytes int) {
	for _, p := range []*pool{&m.small, &m.medium, &m.large} {
		p.mu.Lock()
		bytes += p.lent
		p.mu.Unlock()
	}
	return bytes
}
