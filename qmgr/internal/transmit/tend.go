package transmit

import (
	"time"
)

// No job here walks all the lanes. A lane is visited when it has asked to be, when it has a
// stream, of which there is a bounded number, or when the way to its queue manager has changed.

// furthestVisit bounds how far ahead a visit is planned, so that a change of the clock is noticed in the end.
const furthestVisit = time.Hour

// visit is a lane's entry in the agenda.
type visit struct {
	// at is the time since the lanes were loaded, which a change of the clock does not disturb.
	at   time.Duration
	lane *Lane
}

func (v visit) before(other visit) bool {
	return v.at < other.at || v.at == other.at && v.lane.record.ID < other.lane.record.ID
}

// visitIn has Tend visit the lane after a time, unless it will sooner.
func (l *Lane) visitIn(wait time.Duration) {
	ls := l.lanes
	next := visit{time.Since(ls.loadedAt) + min(max(0, wait), furthestVisit), l}
	if l.deleted || l.nextVisit.lane != nil && l.nextVisit.at <= next.at {
		return
	}
	l.cancelVisit()
	l.nextVisit = next
	ls.agenda.Set(next)
}

func (l *Lane) cancelVisit() {
	if l.nextVisit.lane != nil {
		l.lanes.agenda.Delete(l.nextVisit)
		l.nextVisit = visit{}
	}
}

// step is what is left of the work that one hold of the lock may do.
type step struct {
	now             time.Time
	lanes, messages int
}

func (s *step) spent() bool { return s.lanes <= 0 || s.messages <= 0 }

// Tend takes one step in bringing the lanes into line with what is true now: it gives them the channels and streams that
// they should have, disposes of messages that have no more use, and retires lanes. It reports whether there may be more to do.
func (ls *Lanes) Tend(now time.Time) (more bool) {
	defer ls.config.Store.CommitLazily()
	ls.channelsChanged = false
	for _, r := range ls.remotes {
		r.compareWay()
	}
	for _, c := range ls.carriers {
		c.tend(now)
	}
	// The agenda comes first, but leaves half of the step for the rest.
	work, due := &step{now, stepLanes / 2, stepMessages}, time.Since(ls.loadedAt)
	for range ls.agenda.Len() {
		if next, found := ls.agenda.Min(); found && next.at <= due && !work.spent() {
			next.lane.tend(work)
		} else {
			break
		}
	}
	more = work.spent()
	work.lanes += stepLanes / 2
	for _, r := range ls.remotes {
		r.review(work)
	}
	return more || work.spent()
}

// Serve takes a step of Tend at once, after a change that should not wait for the next.
func (ls *Lanes) Serve() { ls.Tend(time.Now()) }

// tend does all that one lane may need. What the step has no room for is left to another visit.
func (l *Lane) tend(work *step) {
	l.lanes.visits++
	work.lanes--
	l.cancelVisit()
	l.followMember()
	l.chooseChannel()
	l.followSubscription()
	work.messages -= l.discardEnded(max(0, work.messages))
	work.messages -= l.passOnWaiting(max(0, work.messages))
	work.messages -= l.expireDue(work.now, max(0, work.messages))
	if l.Removed() && l.numbering.Waiting.Len() > 0 {
		l.lanes.Reallocator.Recheck(l)
	}
	l.Serve()
	l.retire()
	l.lanes.config.Store.CommitLazily()
}
