package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// patience is how long a cluster has to settle, and glance how often it is looked at meanwhile.
	patience = 30 * time.Second
	glance   = 100 * time.Millisecond
)

// recover follows the storm, and reports whether the cluster settled each time that it should.
// Every queue takes puts and has a consumer, and each member puts once more to show that new messages flow.
func (w *world) recover(p *plan) bool {
	d := p.dice
	if !w.await(w.notRunning) {
		return false
	}
	w.locked(func() {
		for _, s := range w.sites {
			o := w.drawOrder(d, s, pick(d, anycastQueues...))
			s.alter(func() { s.launch(func(r *run) { r.put(o) }) }, s.remedies()...)
			for _, queue := range s.queues {
				s.wantConsumer(queue, "")
			}
		}
	})
	if !w.settle() {
		return false
	}
	if w.tampered && !d.oneIn(4) {
		for _, r := range w.runs() {
			r.checkStatus()
		}
		w.locked(func() {
			for _, s := range w.sites {
				s.overrule(d)
			}
		})
		if !w.settle() {
			return false
		}
	}
	return w.brief || !d.oneIn(3) || w.handOver(d)
}

// remedies returns the commands that undo what an operator may have left in force.
func (s *site) remedies() (commands []string) {
	for _, queue := range s.queues {
		if s.refusing[queue] {
			commands = append(commands, "ALTER QLOCAL("+queue+") PUT(ENABLED)")
		}
	}
	if s.drained {
		commands = append(commands, "RESUME QMGR")
	}
	return commands
}

// handOver leaves messages on a queue with no consumer. Redistribution or a drain must then move them all to other members.
func (w *world) handOver(d dice) bool {
	hosts := slices.DeleteFunc(slices.Clone(w.sites), func(s *site) bool { return !slices.Contains(s.queues, plainQueue) })
	if len(hosts) < 2 {
		return true
	}
	s := pick(d, hosts...)
	commands := []string{"DRAIN QMGR"}
	if redistributes := s.mode == "ON_DEMAND" || s.mode == "OFF_WITH_REDISTRIBUTION"; redistributes && d.oneIn(2) {
		// Redistribution would not take them to a lower rank.
		commands = []string{"ALTER CHANNEL(TO." + s.name + ") CHLTYPE(CLUSRCVR) CLWLRANK(0)", "ALTER QLOCAL(" + plainQueue + ") CLWLRANK(0)"}
	}
	w.trace.add("all", "%s is to hand over its messages", s.name)
	w.locked(func() {
		s.dismissConsumer(plainQueue)
		for range 3 {
			s.launch(func(r *run) { r.put(order{queue: plainQueue, manager: s.name, colour: "red", persistent: true}) })
		}
		s.alter(s.counting(handedOver), commands...)
	})
	return w.settle()
}

// settle waits, with no operator, until nothing is left to do.
func (w *world) settle() bool { return w.await(w.unsettled) }

// await waits until there is no complaint, and reports whether that was in time.
func (w *world) await(complaint func() string) bool {
	for deadline := time.Now().Add(patience); ; {
		time.Sleep(glance)
		// What happens at this very instant must first get as far as the disk, or nothing would show that it is under way.
		synctest.Wait()
		what := complaint()
		if what == "" {
			return true
		}
		if time.Now().After(deadline) {
			w.audit.Stuck("%s", what)
			return false
		}
	}
}

// replicaSets returns the instances of each replicated site.
func (w *world) replicaSets() (all []*replicas) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sites {
		if s.replicas != nil {
			all = append(all, s.replicas)
		}
	}
	return all
}

// complaintOf returns the first that any replicated site has, or is blank. It asks them all.
func (w *world) complaintOf(check func(*replicas) string) (first string) {
	for _, g := range w.replicaSets() {
		if what := check(g); what != "" && first == "" {
			first = g.name + " " + what
		}
	}
	return first
}

func (w *world) divergent() string { return w.complaintOf((*replicas).differs) }

func (w *world) notRunning() string {
	if what := w.complaintOf((*replicas).unwell); what != "" {
		return what
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sites {
		if !s.running.admits() {
			return s.name + " is not running"
		}
	}
	return ""
}

func (w *world) runs() (runs []*run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.sites {
		if s.running != nil {
			runs = append(runs, s.running)
		}
	}
	return runs
}

// unsettled says what the cluster has yet to finish, or is blank.
func (w *world) unsettled() string {
	if what := w.notRunning(); what != "" {
		return what
	}
	var steps uint64
	w.locked(func() { steps = w.serial })
	runs := w.runs()
	for _, check := range []func(*run) string{(*run).busy, (*run).backlog, func(r *run) string { return r.misinformed(runs) }, (*run).busy} {
		for _, r := range runs {
			if what := check(r); what != "" {
				return r.name + " " + what
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.serial != steps {
		return "the cluster is still at work"
	}
	return ""
}

func (r *run) busy() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.committing:
		return "has a commit under way"
	case r.working > 0:
		return "has an application or an operator waiting for it"
	}
	return ""
}

func (r *run) backlog() string {
	for _, lane := range r.manager.Transmissions() {
		if lane.Waiting+lane.InDoubt > 0 {
			return fmt.Sprintf("has %d waiting and %d in doubt: %+v", lane.Waiting, lane.InDoubt, lane)
		}
	}
	for _, queue := range r.queues {
		if status, _ := r.manager.QueueStatus(queue); status.Depth > 0 {
			return fmt.Sprintf("has %d messages on %s: %+v", status.Depth, queue, r.manager.Backlog(queue))
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stored := range r.disk.copies {
		if at := r.disk.places[stored.Place]; at.queue != deadQueue && !stored.Ref.Flags.Has(xmitq.Unresolved) {
			return fmt.Sprintf("has message %d left on the disk, on %v", stored.copy.id, at)
		}
	}
	return ""
}

// misinformed compares what the member knows of each other with what that one says of itself.
func (r *run) misinformed(runs []*run) string {
	members, queues := r.manager.Members(), r.manager.ClusterQueues()
	for _, m := range members {
		if m.State == "RETRYING" || m.State == "STOPPED" {
			return fmt.Sprintf("has no channel to %s: %s", m.Name, m.Problem)
		}
	}
	if len(members) != len(runs) {
		return fmt.Sprintf("knows %d members of %d", len(members), len(runs))
	}
	for _, other := range runs {
		seen, truth := describe(other.name, members, queues), describe(other.name, other.manager.Members(), other.manager.ClusterQueues())
		if seen != truth {
			return fmt.Sprintf("has an old record of %s: %s, not %s", other.name, seen, truth)
		}
	}
	return ""
}

func describe(name string, members []qmgr.MemberStatus, queues []qmgr.ClusterQueue) string {
	var text strings.Builder
	for _, m := range members {
		if m.Name == name {
			fmt.Fprint(&text, m.QMID, m.Receiver, m.Repository, m.Draining)
		}
	}
	for _, q := range queues {
		if q.Manager == name {
			fmt.Fprint(&text, q.Queue)
		}
	}
	return text.String()
}
