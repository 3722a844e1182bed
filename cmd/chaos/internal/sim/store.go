package sim

import (
	"maps"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// stored is a message's record: the queue or lane that it is on, and its number if it has one.
type stored struct {
	place uint64
	ref   xmitq.Ref
	at    xmitq.Position
}

// disk is what survives a crash.
type disk struct {
	// life tells a rebuilt member from its predecessor.
	life     uint64
	messages map[uint64]stored
	progress map[uint64]xmitq.Progress
	records  [maxSites]*cluster.Record
}

func (d *disk) clone() *disk {
	return &disk{d.life, maps.Clone(d.messages), maps.Clone(d.progress), d.records}
}

// unit is writes that take effect together, and what waits for them.
type unit struct{ writes, callbacks []func() }

// store models the committer: units reach the disk whole and in order, some time
// after they end, and their callbacks run later still, if the member lives.
type store struct {
	*member
	open    unit
	waiting []unit
	// due is when the next commit ends, or zero.
	due millis
}

// write runs f when the unit reaches the disk. The audit learns of fates this
// way, so it knows them even when a crash keeps the member from knowing.
func (s *store) write(f func()) { s.open.writes = append(s.open.writes, f) }

func (s *store) After(f func()) { s.open.callbacks = append(s.open.callbacks, f) }

func (s *store) SaveMessage(place uint64, ref xmitq.Ref, at xmitq.Position) {
	if !ref.Flags.Has(xmitq.Persistent) {
		return
	}
	s.write(func() {
		s.disk.messages[ref.ID] = stored{place, ref, at}
		if ref.Flags.Has(xmitq.Unresolved) {
			s.audit.Except(s.bodies[ref.ID].id, audit.Unresolved)
		}
	})
}

func (s *store) DeleteMessage(ref xmitq.Ref) {
	id := ref.ID
	s.write(func() {
		delete(s.disk.messages, id)
		delete(s.volatile, id)
	})
}

func (s *store) SaveProgress(lane uint64, p xmitq.Progress) {
	s.write(func() { s.disk.progress[lane] = p })
}

// end deletes a message that has met its fate.
func (s *store) end(ref xmitq.Ref, fate audit.Fate) {
	id := s.bodies[ref.ID].id
	s.DeleteMessage(ref)
	s.write(func() { s.audit.Ended(id, fate) })
}

// commit ends the unit.
func (s *store) commit() {
	if len(s.open.writes)+len(s.open.callbacks) > 0 {
		s.waiting, s.open = append(s.waiting, s.open), unit{}
	}
	if s.due != 0 || len(s.waiting) == 0 {
		return
	}
	delay := s.between(1, 10)
	if s.oneIn(s.weather.slowCommit) {
		delay = s.between(50, 400)
	}
	s.due = s.now + delay
	s.after(delay, s.member, s.sync)
}

// sync writes the first few units that wait, unless the member crashes first.
func (s *store) sync() {
	count := len(s.waiting)
	if s.oneIn(3) {
		count = 1 + s.random.IntN(count)
	}
	s.tally[committed]++
	crash, late := s.oneIn(s.weather.fatalCommit), s.oneIn(2)
	if s.tally[committed] == s.CrashAt {
		crash, late = true, s.CrashAfter
	}
	if crash && !late {
		s.crash(crashedBeforeCommit)
		return
	}
	units := s.waiting[:count]
	s.waiting, s.due = s.waiting[count:], 0
	s.logf("commits %d units", count)
	for _, u := range units {
		for _, write := range u.writes {
			write()
		}
	}
	if crash {
		s.crash(crashedAfterCommit)
		return
	}
	for _, u := range units {
		for _, callback := range u.callbacks {
			callback()
		}
	}
	s.commit()
}
