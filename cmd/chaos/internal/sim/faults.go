package sim

import (
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// weather has the odds, as one in so many, of the faults that strike a single commit or frame. Zero is never.
// They differ from history to history, since frequent faults of one kind hide what needs a quiet spell.
type weather struct {
	fatalCommit, slowCommit int
	lateFrame, lostReceipt  int
	// busyBackup is a backup taken as a lane takes back messages in doubt.
	busyBackup int
	calm       bool
}

// brew plans the storm: bursts of puts, each with a fault close behind it, while its messages are on their way.
func (w *world) brew() {
	w.weather = weather{
		fatalCommit: pick(w, 0, 150, 40), slowCommit: pick(w, 0, 100, 20),
		lateFrame: pick(w, 0, 100, 20), lostReceipt: pick(w, 0, 20, 4),
	}
	faults := []func(*site){
		(*site).kill, (*site).partition, (*site).partition, (*site).rerank, (*site).rerank,
		(*site).togglePuts, (*site).toggleConsumer, (*site).toggleConsumer,
	}
	// In the other histories the audit allows no exception for a persistent message.
	if w.oneIn(3) {
		faults = append(faults, (*site).rebuild, (*site).backUp, (*site).backUp, (*site).restore, (*site).restore, (*site).overrule)
		w.weather.busyBackup = pick(w, 0, 2)
	}
	producers := []*site{pick(w, w.sites...), pick(w, w.sites...), pick(w, w.sites...)}
	for range w.between(8, 20) {
		at := w.between(0, storm-100)
		for range w.between(1, 2) {
			s, queue := pick(w, producers...), w.random.IntN(len(queueNames))
			for range w.between(1, 6) {
				w.after(at+w.between(0, 30), nil, func() {
					if s.running != nil {
						s.running.put(queue)
					}
				})
			}
			fault, victim := pick(w, faults...), pick(w, s, pick(w, w.sites...), pick(w, w.sites...))
			w.after(at+w.between(0, 50), nil, func() { fault(victim) })
		}
	}
}

func (s *site) kill() {
	if s.running != nil {
		s.running.crash(crashedBetweenCommits)
	}
}

// partition stops, for a while, what the site sends to some others, or what they send to it.
func (s *site) partition() {
	outward, lasts := s.oneIn(2), s.between(50, 1500)
	for _, other := range s.sites {
		from, to := s, other
		if !outward {
			from, to = other, s
		}
		if other != s && !s.oneIn(3) {
			from.logf("cannot reach %s for %d ms", to.name, lasts)
			s.tally[partitioned]++
			s.cut[from.index][to.index]++
			s.after(lasts, nil, func() { s.cut[from.index][to.index]-- })
		}
	}
}

// anyQueue returns one of the site's queues, or nil if it is down or draws one that it lacks.
func (s *site) anyQueue() *queue {
	if s.running == nil {
		return nil
	}
	return pick(s.world, s.running.queues[:]...)
}

func (q *queue) alter(change func(*cluster.Queue, *cluster.Receiver)) {
	q.m.alter(func(own *cluster.Record) {
		definition := own.Queues[q.name()]
		change(&definition, &own.Receivers[0])
		own.Queues[q.name()] = definition
		q.m.logf("has channel rank %d, and on %s rank %d and puts disabled %t", own.Receivers[0].Rank, q.name(), definition.Rank, definition.PutDisabled)
	})
	q.m.roomChanged(q.index)
}

func (s *site) rerank() {
	if q := s.anyQueue(); q != nil {
		s.tally[reranked]++
		q.alter(func(definition *cluster.Queue, receiver *cluster.Receiver) {
			level := func() uint8 { return pick[uint8](s.world, 0, 0, 1, 2) }
			definition.Rank, receiver.Rank, receiver.Priority = level(), level(), level()
		})
	}
}

func (s *site) togglePuts() {
	if q := s.anyQueue(); q != nil {
		s.tally[putsToggled]++
		q.alter(func(definition *cluster.Queue, _ *cluster.Receiver) { definition.PutDisabled = !definition.PutDisabled })
	}
}

func (s *site) toggleConsumer() {
	if q := s.anyQueue(); q != nil {
		if q.setConsumed(!q.consumed); q.consumed {
			s.tally[consumerCame]++
		} else {
			s.tally[consumerWent]++
		}
	}
}

func (s *site) backUp() {
	s.logf("is backed up")
	s.backup, s.sinceBackup = s.disk.clone(), nil
}

// rewindSoon may back the site up now and restore it a little later. Chance alone
// seldom catches a lane between two epochs.
func (s *site) rewindSoon() {
	if s.oneIn(s.weather.busyBackup) {
		s.backUp()
		s.after(s.between(10, 150), nil, func() {
			if !s.weather.calm {
				s.restore()
			}
		})
	}
}

// rebuild wipes the site's disk, and its backup with it.
func (s *site) rebuild() {
	s.kill()
	s.logf("is wiped")
	s.tally[rebuilt]++
	for id := range s.disk.messages {
		s.audit.Except(s.bodies[id].id, audit.Destroyed)
	}
	s.tampered = true
	s.install()
	s.backUp()
}

// restore puts the backup in place of the disk, and tells the audit just which messages that destroys or revives.
func (s *site) restore() {
	s.kill()
	s.logf("is restored")
	s.tally[restored]++
	for id := range s.disk.messages {
		if _, kept := s.backup.messages[id]; !kept {
			s.audit.Except(s.bodies[id].id, audit.Destroyed)
		}
	}
	for id, message := range s.backup.messages {
		if s.disk.messages[id] != message {
			s.audit.Except(s.bodies[id].id, audit.Revived)
		}
	}
	// The site forgets that it had these, so a sender that never heard so may send them again.
	for _, id := range s.sinceBackup {
		for _, sender := range s.sites {
			if _, kept := sender.disk.messages[id]; kept {
				s.audit.Except(s.bodies[id].id, audit.Revived)
			}
		}
	}
	s.tampered, s.disk, s.sinceBackup = true, s.backup.clone(), nil
}

// overrule is RESOLVE CHANNEL on every lane, which gives up on those whose channel is down.
func (s *site) overrule() {
	m := s.running
	if m == nil {
		return
	}
	for _, l := range m.lanes {
		if l.InDoubt() > 0 && !m.peers[l.to].running {
			s.tampered = true
			l.GiveUp()
		}
		l.resolve()
	}
}
