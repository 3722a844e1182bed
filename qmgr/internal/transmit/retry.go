package transmit

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// A lane that is refused tries again after MRTMR, then after twice that, and so on. However many lanes are
// refused, their tries are spaced out, so they cost the channel a fixed amount. Lanes that were refused for one
// cause share a line, so those with no hope delay no others. Each one that gets through has two more try at once.
const (
	// shortestRetry keeps MRTMR(0), or a stream that keeps breaking, from spinning.
	shortestRetry = 100 * time.Millisecond
	// longestRetry is where the doubling stops, unless MRTMR is longer.
	longestRetry = 8 * time.Second
)

// retryCause is why the lanes in one line were refused.
type retryCause struct {
	code      reason.Code
	transient bool
}

// spacing is the time from one lane's try to the next one's.
func (c retryCause) spacing() time.Duration {
	switch {
	case c.code == reason.UnknownObject && c.transient:
		// The queue will not come back. Only a new DEADQ can help.
		return time.Second
	case c.code == reason.QueueFull:
		return 4 * time.Millisecond
	}
	return 30 * time.Millisecond
}

// retryLine is the lanes on one channel that wait to try again, by when they may.
type retryLine struct {
	lanes *btree.BTreeG[*Lane]
	// nextTry is the earliest time for any of them.
	nextTry time.Time
}

// retry is when a lane may next have a stream.
type retry struct {
	// at does not change while the lane is in a line. Earliest is what it would be with no backing off.
	at, earliest time.Time
	// delay is the last one, or zero if the receiver has taken a message since.
	delay time.Duration
	cause retryCause
	line  *retryLine
}

// backOff puts off the lane's next stream, by at least so long.
func (l *Lane) backOff(code reason.Code, least time.Duration) {
	c := l.carrier
	if c == nil {
		return
	}
	l.leaveLine()
	l.leaveRetryLine()
	now, delay := time.Now(), max(least, min(2*l.retry.delay, longestRetry))
	cause := retryCause{code, l.Transient()}
	if c.retries[cause] == nil {
		c.retries[cause] = &retryLine{lanes: btree.NewBTreeGOptions(retriesSooner, btree.Options{NoLocks: true})}
	}
	l.retry = retry{at: now.Add(delay), earliest: now.Add(least), delay: delay, cause: cause, line: c.retries[cause]}
	l.retry.line.lanes.Set(l)
}

func retriesSooner(a, b *Lane) bool {
	return a.retry.at.Before(b.retry.at) || a.retry.at.Equal(b.retry.at) && a.record.ID < b.record.ID
}

func (l *Lane) leaveRetryLine() {
	if l.retry.line != nil {
		l.retry.line.lanes.Delete(l)
		l.retry.line = nil
	}
}

func (l *Lane) forgetRetries() {
	l.leaveRetryLine()
	l.retry = retry{}
}

// hastenRetry has the lane try again after MRTMR alone, for the sake of a message that has not been refused.
func (l *Lane) hastenRetry() {
	if l.retry.line != nil {
		l.leaveRetryLine()
		l.retry.at = l.retry.earliest
	}
}

// gotThrough follows the receiver's taking a message. Whatever stopped the lane may no longer stop others.
func (l *Lane) gotThrough() {
	if l.retry.delay == 0 || l.carrier == nil {
		return
	}
	line := l.carrier.retries[l.retry.cause]
	l.forgetRetries()
	for range 2 {
		if line == nil || line.lanes.Len() == 0 {
			return
		}
		next, _ := line.lanes.Min()
		next.retryNow()
	}
}

// retryDue lets the lanes whose time has come try again, no closer together than spacing.
func (line *retryLine) retryDue(now time.Time, spacing time.Duration) {
	// It is called about once a turn, and makes up for that much.
	if earliest := now.Add(-turn); line.nextTry.Before(earliest) {
		line.nextTry = earliest
	}
	for range stepLanes {
		l, found := line.lanes.Min()
		if !found || l.retry.at.After(now) || line.nextTry.After(now) {
			return
		}
		if l.busy() {
			line.nextTry = line.nextTry.Add(spacing)
		}
		l.retryNow()
	}
}

func (l *Lane) retryNow() {
	l.leaveRetryLine()
	l.retry.at = time.Time{}
	l.Serve()
}
