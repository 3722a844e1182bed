package queue

import "time"

const (
	// abandonedSample is how many queues each call of Abandoned looks at.
	abandonedSample = 256
	// A queue is not deleted between two calls of a client that attaches for each. One with messages
	// also waits long enough for consumers to come back after a restart.
	leastIdle             = time.Second
	leastIdleWithMessages = 30 * time.Second
)

// idleness is since when a queue has been seen unused, and how often it had been used by then.
type idleness struct {
	since time.Time
	uses  uint64
}

// Abandoned returns some queues that AUTODEL says to delete now. A map is walked from a random place, so all get their turn.
func (s *Set) Abandoned(now time.Time) (names []string) {
	looked := 0
	for q, idle := range s.disposable {
		auto, uses := q.delivery().AutoDelete, q.status.Puts+q.opened
		wait := max(auto.Delay, leastIdle)
		if q.Depth() > 0 {
			wait = max(auto.Delay, leastIdleWithMessages)
		}
		if !auto.On || q.InUse() || q.Depth() > auto.MostMessages {
			s.disposable[q] = idleness{}
		} else if idle.since.IsZero() || idle.uses != uses {
			s.disposable[q] = idleness{now, uses}
		} else if now.Sub(idle.since) >= wait {
			names = append(names, q.name)
		}
		looked++
		if looked == abandonedSample {
			break
		}
	}
	return names
}
