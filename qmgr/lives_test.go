package qmgr_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

var (
	lives     = flag.Uint64("lives", 1, "how many series of rebuilds and restores to try")
	firstLife = flag.Uint64("lives.seed", 1, "the seed of the first series")
)

// saga follows a cluster's messages through rebuilds and restores.
type saga struct {
	mesh
	copies map[*node][]string
	// sent has each message's sender, and met how often it has been taken.
	sent map[uint64]*node
	met  map[uint64]int
	// exposed messages may have been on a transmission queue that was copied or wiped, or were left for RESOLVE CHANNEL.
	exposed map[uint64]bool
}

// The simulation replaces members in memory. This tries the same with real stores and
// sockets: the seed decides the steps, and the scheduler how they interleave.
func TestTheClusterSettlesAfterAnySeriesOfRebuildsAndRestores(t *testing.T) {
	for seed := *firstLife; seed < *firstLife+*lives; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := newSaga(t, 4)
			for range 14 {
				s.step(random)
			}
			s.finish()
		})
	}
}

func TestAMemberThatWasRebuiltCanStillBeRestored(t *testing.T) {
	for _, i := range []int{0, 1} {
		s := newSaga(t, 3)
		n := s.mesh[i]
		s.copy(n)
		s.rebuild(n)
		s.finish()
		s.restore(n, s.copies[n][0])
		s.finish()
	}
}

// The repository that could have told the restored member of its later record is gone, and no channel joins the other two.
func TestARestoredRecordReplacesALaterOneThatOnlyAnotherMemberHolds(t *testing.T) {
	s := newSaga(t, 3)
	repository, restored := s.mesh[0], s.mesh[1]
	s.copy(restored)
	restored.run("ALTER QLOCAL(Q) CLWLRANK(5)")
	s.settle()
	restored.stop()
	s.rebuild(repository)
	must(t, errors.Join(os.RemoveAll(restored.config.Dir), os.CopyFS(restored.config.Dir, os.DirFS(s.copies[restored][0]))))
	restored.start()
	s.settle()
}

var sagaScript = []string{strict, "ALTER QMGR PEERTMO(2)", queueQ + " REPLACE"}

func newSaga(t *testing.T, size int) *saga {
	return &saga{start(t, size, sagaScript...), map[*node][]string{}, map[uint64]*node{}, map[uint64]int{}, map[uint64]bool{}}
}

func (s *saga) step(random *rand.Rand) {
	// Most of it befalls two members, the repository and another, so that it piles up.
	n := s.mesh[random.IntN(2+random.IntN(len(s.mesh)-1))]
	switch choice := random.IntN(7); {
	case choice == 0 || choice < 5 && len(s.copies[n]) == 0:
		s.copy(n)
	case choice < 3:
		s.rebuild(n)
	case choice < 5:
		s.restore(n, s.copies[n][random.IntN(len(s.copies[n]))])
	case n.QueueManager == nil:
		n.t.Log("start", n.config.Name)
		n.start()
	default:
		n.t.Log("stop", n.config.Name)
		n.stop()
	}
	// Some lives become known to all, and others are too short for that.
	if random.IntN(2) == 0 && !slices.ContainsFunc(s.mesh, func(n *node) bool { return n.QueueManager == nil }) {
		eventually(n.t, s.agree)
	}
	for _, from := range s.mesh {
		if from.QueueManager != nil && random.IntN(2) == 0 {
			s.send(from, "Q")
			s.send(from, "Q@"+s.mesh[random.IntN(len(s.mesh))].config.Name)
		}
	}
}

// send puts a few messages, unless a rebuilt member has yet to learn of their destination.
func (s *saga) send(from *node, address string) []uint64 {
	sent, _ := from.tryPut(address, 3, plain)
	for _, serial := range sent {
		s.sent[serial] = from
	}
	return sent
}

// collect takes all that is on the member's queues.
func (s *saga) collect(n *node) (taken []uint64) {
	for _, queue := range []string{"Q", deadQueue} {
		c := n.attach(queue, "")
		deliveries := c.take(n.status(queue).Depth)
		serials := serialsOf(n.t, deliveries)
		c.close()
		if queue == deadQueue && len(serials) > 0 {
			n.t.Errorf("%s dead-lettered %v, though no member left: %+v", n.Name(), serials, deliveries[0].Dead)
		}
		taken = append(taken, serials...)
	}
	for _, serial := range taken {
		s.met[serial]++
	}
	return taken
}

// quiesce stops a member with its local queues empty, so that only what it has yet to send is at stake.
func (s *saga) quiesce(n *node) {
	n.stop()
	n.config.Isolated = true
	n.start()
	s.collect(n)
	s.expose(n)
	n.stop()
	n.config.Isolated = false
}

func (s *saga) expose(n *node) {
	browser := n.open(transmitQueue, qmgr.ConsumerOptions{Browse: true})
	for _, serial := range serialsOf(n.t, browser.takeUnsettled(n.status(transmitQueue).Depth)) {
		s.exposed[serial] = true
	}
	browser.close()
}

func (s *saga) copy(n *node) {
	n.t.Log("copy", n.config.Name)
	s.quiesce(n)
	dir := n.t.TempDir()
	must(n.t, os.CopyFS(dir, os.DirFS(n.config.Dir)))
	s.copies[n] = append(s.copies[n], dir)
	n.start()
}

func (s *saga) restore(n *node, from string) {
	n.t.Log("restore", n.config.Name, "from copy", slices.Index(s.copies[n], from))
	s.quiesce(n)
	must(n.t, errors.Join(os.RemoveAll(n.config.Dir), os.CopyFS(n.config.Dir, os.DirFS(from))))
	n.start()
}

func (s *saga) rebuild(n *node) {
	n.t.Log("rebuild", n.config.Name)
	s.quiesce(n)
	must(n.t, os.RemoveAll(n.config.Dir))
	n.start()
	// Bound messages arrive as soon as the receiver is defined, and are dead-lettered if their queue is not.
	n.run(queueQ)
	n.join(s.mesh[0], sagaScript...)
}

// agree reports a member that has the wrong QMID for another, or messages that have yet to leave.
func (s *saga) agree() error {
	var truth []string
	for _, n := range s.mesh {
		truth = append(truth, n.Status().QMID)
	}
	for _, n := range s.mesh {
		var view []string
		for _, m := range n.Members() {
			view = append(view, m.QMID)
		}
		if err := differs(n.Name()+"'s members", view, truth); err != nil {
			return err
		}
		for _, l := range n.Transmissions() {
			if l.Waiting+l.InDoubt > 0 {
				return fmt.Errorf("%s still has %+v", n.Name(), l)
			}
		}
	}
	return nil
}

// finish expects the cluster to settle by itself, new messages to flow, and each message to have come once.
func (s *saga) finish() {
	t := s.mesh[0].t
	t.Helper()
	for _, n := range s.mesh {
		if n.QueueManager == nil {
			n.start()
		}
	}
	eventually(t, s.agree)
	s.settle()
	for _, from := range s.mesh {
		for _, to := range s.mesh {
			must(t, differs("puts from "+from.Name()+" to "+to.Name(), len(s.send(from, "Q@"+to.Name())), 3))
		}
	}
	eventually(t, s.agree)
	for _, n := range s.mesh {
		s.collect(n)
		s.expose(n)
	}
	for serial, from := range s.sent {
		if s.met[serial] != 1 && !s.exposed[serial] {
			t.Errorf("message %d from %s came %d times", serial, from.Name(), s.met[serial])
		}
	}
}
