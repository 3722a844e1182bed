package qmgr_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

var errDiskBroke = errors.New("the disk broke")

// place is a queue on a member, as QUEUE@QM. The zero place is nowhere.
type place string

// move is a message on its way.
type move struct {
	serial   uint64
	from, to place
}

// ledger is what an application knows. Each step is all or nothing: done if it was confirmed, and otherwise in doubt.
type ledger struct {
	places  map[uint64]place
	inDoubt []move
	// err is the first failure, after which the application does nothing.
	err error
}

func (l *ledger) step(do func() ([]move, error)) {
	if l.err != nil {
		return
	}
	var moves []move
	if moves, l.err = do(); l.err != nil {
		l.inDoubt = moves
		return
	}
	for _, m := range moves {
		l.places[m.serial] = m.to
	}
}

// audit empties the queues, and compares what they held with the ledger.
func (l *ledger) audit(c mesh, queues ...string) error {
	found := map[uint64]place{}
	for _, n := range c {
		for _, queue := range queues {
			at, taker := place(queue+"@"+n.Name()), n.attach(queue, "")
			serials := serialsOf(n.t, taker.take(n.status(queue).Depth))
			taker.close()
			if !slices.IsSorted(serials) {
				return fmt.Errorf("%s is out of order", at)
			}
			for _, serial := range serials {
				if other, twice := found[serial]; twice {
					return fmt.Errorf("message %d is on %s and on %s", serial, other, at)
				}
				found[serial] = at
			}
		}
	}
	done := slices.ContainsFunc(l.inDoubt, func(m move) bool { return found[m.serial] != m.from })
	for _, m := range l.inDoubt {
		l.places[m.serial] = m.from
		if done {
			l.places[m.serial] = m.to
		}
	}
	for serial, want := range l.places {
		if found[serial] != want {
			return fmt.Errorf("message %d is on %q, not %q", serial, found[serial], want)
		}
		delete(found, serial)
	}
	return differs("messages that were never committed", len(found), 0)
}

// application works on a queue manager that may fail at any moment.
type application struct {
	*node
	*ledger
}

func (a application) put(address string, to place, p parcel) {
	a.step(func() ([]move, error) {
		producer, err := a.OpenProducer(address)
		must(a.t, err)
		defer producer.Close()
		serial, m := p.message(a.t)
		outcome := make(chan error, 1)
		must(a.t, producer.Put(a.t.Context(), m, func(err error) { outcome <- err }))
		return []move{{serial, "", to}}, <-outcome
	})
}

// settle gives some messages of a queue an outcome in a unit of work, or else at once.
func (a application) settle(u *qmgr.Unit, queue string, count int, outcome qmgr.Outcome, to place) (moves []move, err error) {
	c, err := a.OpenConsumer(queue, qmgr.ConsumerOptions{})
	must(a.t, err)
	for len(moves) < count && err == nil {
		var taken []qmgr.Delivery
		if taken, err = c.Take(count - len(moves)); err != nil {
			break
		}
		for i, serial := range serialsOf(a.t, taken) {
			moves = append(moves, move{serial, a.places[serial], to})
			if u != nil {
				must(a.t, c.SettleIn(u, taken[i].ID, outcome))
			} else {
				c.Settle(taken[i].ID, outcome)
			}
		}
		if len(taken) > 0 {
			continue
		}
		select {
		case <-c.Ready():
		case <-a.Failed():
			err = a.Err()
		case <-time.After(patience):
			a.t.Fatalf("got %d messages of %d", len(moves), count)
		}
	}
	return moves, errors.Join(err, c.Close())
}

func (a application) get(outcome qmgr.Outcome, to place) {
	a.step(func() ([]move, error) { return a.settle(nil, "Q", 1, outcome, to) })
}

// unit gets from Q, and puts so many to each place.
func (a application) unit(gets, puts int, places []place, end func(*qmgr.Unit) error) func() ([]move, error) {
	return func() ([]move, error) {
		u := a.Begin()
		moves, err := a.settle(u, "Q", gets, qmgr.Accepted, "")
		if err != nil {
			return nil, err
		}
		for _, to := range places {
			for _, serial := range a.stage(u, string(to), puts) {
				moves = append(moves, move{serial, "", to})
			}
		}
		return moves, end(u)
	}
}

// failEachCommit runs the work again and again, failing the victim's first commit after arm, then
// its second, and so on until the work needs no more. It fails each both before and after it is on disk.
// It returns how many commits the work took.
func failEachCommit(t *testing.T, c mesh, victim *node, work func(a application, arm func())) int {
	t.Helper()
	// What the victim knows of the others must not go with the first commit that fails.
	must(t, victim.Sync())
	for round := 0; ; round++ {
		n, written, seen := round/2+1, round%2 == 1, 0
		a := application{c[0], &ledger{places: map[uint64]place{}}}
		work(a, func() {
			victim.InterceptCommits(func(commit func() error) error {
				seen++
				if seen != n {
					return commit()
				} else if written {
					return errors.Join(commit(), errDiskBroke)
				}
				return errDiskBroke
			})
		})
		eventually(t, func() error {
			if victim.Err() != nil {
				return nil
			}
			return c.nothingInTransit()
		})
		victim.InterceptCommits(nil)
		if seen >= n {
			<-victim.Failed()
			if err := victim.Close(); !errors.Is(err, errDiskBroke) {
				t.Fatalf("Close gave %v", err)
			}
			victim.start()
		} else {
			must(t, a.err)
		}
		eventually(t, c.nothingInTransit)
		if err := a.audit(c, "Q", "OUT", deadQueue); err != nil {
			t.Fatalf("after commit %d failed (on disk: %v): %v", n, written, err)
		}
		if seen < n {
			t.Logf("%d failures", round)
			return seen
		}
	}
}

func TestFailingAnyCommitLosesAndRepeatsNothing(t *testing.T) {
	for victim, role := range []string{"sender", "receiver"} {
		t.Run(role, func(t *testing.T) {
			c, large := start(t, 2, queueQ, "DEFINE QLOCAL(OUT)"), parcel{padding: 20 << 10}
			commits := failEachCommit(t, c, c[victim], func(a application, arm func()) {
				arm()
				for _, p := range []parcel{plain, large, plain, plain, large} {
					a.put("Q@N0", "Q@N0", p)
				}
				a.put("Q@N1", "Q@N1", plain)
				a.put("Q@N1", "Q@N1", large)
				a.put("MISSING@N1", deadQueue+"@N1", plain)
				a.get(qmgr.Accepted, "")
				a.get(qmgr.Rejected, deadQueue+"@N0")
				a.step(func() ([]move, error) {
					_, err := a.unit(1, 1, []place{"OUT@N0", "OUT@N1"}, (*qmgr.Unit).Rollback)()
					return nil, err
				})
				a.step(a.unit(2, 2, []place{"OUT@N0", "OUT@N1"}, (*qmgr.Unit).Commit))
			})
			if commits < 2 {
				t.Errorf("the work took %d transactions", commits)
			}
		})
	}
}

func TestFailingAnyCommitOfALargeUnitLeavesAllOrNothing(t *testing.T) {
	const count = 50_000 // more deletions than are folded into one batch
	c := start(t, 1, queueQ, "DEFINE QLOCAL(OUT)", "ALTER QMGR MAXUMSGS(99999)")
	commits := failEachCommit(t, c, c[0], func(a application, arm func()) {
		a.step(a.unit(0, count, []place{"Q@N0"}, (*qmgr.Unit).Commit))
		a.step(a.unit(count, 10, []place{"OUT@N0"}, func(u *qmgr.Unit) error {
			must(t, a.Sync())
			arm()
			return u.Commit()
		}))
	})
	if commits != 1 {
		t.Errorf("the unit took %d commits", commits)
	}
}
