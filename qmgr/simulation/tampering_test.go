package simulation

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// These faults are outside the promises, so each tells the audit just which messages it touches. They are called under the lock.

func (s *site) backUp(dice) {
	s.logf("is backed up")
	s.backup = s.disk.clone()
}

// maybeRewind may back the site up just before a batch in which a lane takes back messages in doubt,
// and restore it a little later. Chance alone seldom catches a lane between two epochs.
func (r *run) maybeRewind(b *store.Batch) {
	takesBack := func(c store.LaneChange) bool {
		old := r.disk.image.Lanes[c.Lane].Epoch
		for _, stored := range r.disk.copies {
			if old != 0 && old != c.Progress.Epoch && stored.At.Epoch == old && !stored.transit.arrived {
				return true
			}
		}
		return false
	}
	if d := r.commitDice; r.weather.busyBackup > 0 && slices.ContainsFunc(b.Lanes, takesBack) && d.oneIn(r.weather.busyBackup) {
		r.backUp(d)
		r.later(d.millis(10, 150), func() { r.restore(d) })
	}
}

// rebuild wipes the site's disk, and its backup with it. It starts again under a new QMID.
func (s *site) rebuild(d dice) {
	s.kill(d)
	s.logf("is wiped")
	s.tally[rebuilt]++
	s.goBackTo(newDisk())
	s.backUp(d)
	if s.replicas != nil {
		s.replicas.formAnew(d)
	}
}

// restore puts the backup in place of the disk.
func (s *site) restore(d dice) {
	s.kill(d)
	s.logf("is restored")
	s.tally[restored]++
	s.goBackTo(s.backup)
	if s.replicas != nil {
		s.replicas.formAnew(d)
	}
}

// goBackTo puts a copy of an earlier disk in place of the site's. Producers send nothing again, since their ids may be forgotten.
func (s *site) goBackTo(earlier *disk) {
	for id, stored := range s.disk.copies {
		if _, kept := earlier.copies[id]; !kept {
			s.audit.Except(stored.copy.id, audit.Destroyed)
		}
	}
	for id, stored := range earlier.copies {
		if s.disk.copies[id] != stored {
			s.audit.Except(stored.copy.id, audit.Revived)
		}
	}
	// The site forgets that it had these, so a sender that never heard so may send them again.
	for _, t := range s.disk.arrivals {
		for _, stored := range t.from.disk.copies {
			if stored.transit == t && !slices.Contains(earlier.arrivals, t) {
				s.audit.Except(t.copy.id, audit.Revived)
			}
		}
	}
	s.tampered, s.disk, s.unanswered = true, earlier.clone(), nil
}

// overrule is RESOLVE CHANNEL on every channel, by an operator who guesses. It gives up on those that are down.
func (s *site) overrule(d dice) {
	s.tampered = true
	s.disrupt(0)
	for _, to := range s.sites {
		if command := fmt.Sprintf("RESOLVE CHANNEL(TO.%s) ACTION(%s)", to.name, pick(d, "COMMIT", "COMMIT", "BACKOUT")); to != s {
			s.launch(func(r *run) { r.tryOnChannel(command) })
		}
	}
}
