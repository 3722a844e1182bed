package qmgr_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// drain starts a drain on a member, and waits until all know of it.
func (c mesh) drain(n *node) { c.announce(n, "DRAIN QMGR", true) }

func (c mesh) resume(n *node) { c.announce(n, "RESUME QMGR", false) }

func (c mesh) announce(n *node, command string, draining bool) {
	n.t.Helper()
	n.run(command)
	for _, viewer := range c {
		eventually(n.t, func() error {
			knows := slices.ContainsFunc(viewer.Members(), func(m qmgr.MemberStatus) bool { return m.Name == n.Name() && m.Draining == draining })
			return differs(viewer.Name()+" has heard of "+command, knows, true)
		})
	}
}

// awaitRemainder waits until all that a drain has left is so many messages, with a prospect and a cause.
func (n *node) awaitRemainder(messages int, prospect, cause string) {
	n.t.Helper()
	eventually(n.t, func() error {
		left := n.Remainders()
		if len(left) != 1 || left[0].Messages != messages || string(left[0].Prospect) != prospect || !strings.Contains(left[0].Why, cause) {
			return fmt.Errorf("%s has left %v, want %d %s for %q", n.Name(), left, messages, prospect, cause)
		}
		return nil
	})
}

func TestDrainMovesTheBacklogInEveryMode(t *testing.T) {
	var scenarios []scenario
	for name, mode := range modes {
		scenarios = append(scenarios, scenario{name, 2, with(mode, queueQ), func(_ *testing.T, c mesh) {
			// More than redistribution would hand to a queue that nobody consumes from.
			sent := c[0].put("Q@N0", room+100, plain)
			c.drain(c[0])
			c.expect("Q", 0, len(sent))
			// What is put on the member itself leaves too, even in a mode that never forwards.
			sent = append(sent, c[0].put("Q", 10, plain)...)
			c.expect("Q", 0, len(sent))
			c[1].attach("Q", "").receives(sent)
		}})
	}
	tell(t, scenarios)
}

func TestDrain(t *testing.T) {
	commands := with(strict, queueQ)
	tell(t, []scenario{
		{"new traffic goes elsewhere, across a restart, until it ends", 3, commands, func(t *testing.T, c mesh) {
			c.drain(c[2])
			c[2].stop()
			c[2].start()
			must(t, differs("draining", c[2].Draining(), true))
			c[0].put("Q", 10, plain)
			c.expect("Q", 5, 5, 0)
			must(t, differs("arrivals", c[2].status("Q").Puts, 0))
			c.resume(c[2])
			eventually(t, func() error { return differs("channel", c[0].Members()[2].State == "RETRYING", false) })
			c[0].put("Q", 9, plain)
			c.expect("Q", 8, 8, 3)
		}},
		{"the only instance still gets its messages", 2, with(strict), func(_ *testing.T, c mesh) {
			c[1].run(queueQ)
			c.settle()
			c.drain(c[1])
			c[0].put("Q", 5, plain)
			c[1].awaitRemainder(5, "STUCK", "No other member has an instance")
			c[0].run(queueQ)
			c.expect("Q", 5, 0)
		}},
		{"two draining members pass nothing back and forth", 2, commands, func(t *testing.T, c mesh) {
			c.drain(c[0])
			c.drain(c[1])
			c[0].put("Q@N0", 5, plain)
			c[0].awaitRemainder(5, "STUCK", "Every other instance is draining")
			c.resume(c[1])
			c.expect("Q", 0, 5)
			must(t, differs("arrivals", c[0].status("Q").Puts, 5))
		}},
		{"rank fences the other instances", 3, commands, func(_ *testing.T, c mesh) {
			c[2].run("ALTER QLOCAL(Q) CLWLRANK(5)")
			c.settle()
			c[0].put("Q@N0", 5, plain)
			c[2].stop()
			c[0].run("DRAIN QMGR")
			c[0].awaitRemainder(5, "WAITING", "N2 cannot be reached")
			c[2].start()
			c.expect("Q", 0, 0, 5)
		}},
		{"a full instance is waited for", 2, commands, func(_ *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(Q) MAXDEPTH(3)")
			sent := c[0].put("Q@N0", 10, plain)
			c.drain(c[0])
			c[0].awaitRemainder(7, "WAITING", "MAXDEPTH is 3")
			far := c[1].attach("Q", "")
			for pair := range slices.Chunk(sent, 2) {
				far.receives(pair)
			}
		}},
		{"what does not fit blocks nothing behind it", 2, commands, func(_ *testing.T, c mesh) {
			c[1].run("ALTER QLOCAL(Q) MAXMSGL(500) FILTER('color IS NULL')")
			c.settle()
			c[0].put("Q@N0", 1, parcel{padding: 1000})
			c[0].put("Q@N0", 1, red)
			c[0].put("Q@N0", 5, plain)
			c.drain(c[0])
			c[0].awaitRemainder(2, "STUCK", "FILTER and a MAXMSGL")
			c[1].run("ALTER QLOCAL(Q) MAXMSGL(5000) FILTER(' ')")
			c.expect("Q", 0, 7)
		}},
		{"a local consumer keeps only what it holds", 2, commands, func(_ *testing.T, c mesh) {
			local := c[0].attach("Q", "")
			c[0].put("Q@N0", 10, plain)
			unsettled := local.takeUnsettled(2)
			c.drain(c[0])
			c[0].awaitRemainder(2, "WAITING", "yet to settle")
			local.Settle(unsettled[0].ID, qmgr.Accepted)
			local.Settle(unsettled[1].ID, qmgr.Released)
			c.expect("Q", 0, 9)
		}},
		{"scheduled messages move and keep their time", 2, commands, func(t *testing.T, c mesh) {
			producer, err := c[0].OpenProducer("Q@N0")
			must(t, err)
			defer producer.Close()
			for i := range 3 {
				_, m := plain.message(t)
				m.Due = time.Now().Add(time.Duration(3-i) * time.Hour)
				must(t, producer.Put(t.Context(), m, func(error) {}))
			}
			sent := c[0].put("Q@N0", 1, plain)
			c.drain(c[0])
			c.expect("Q", 0, 4)
			ready, err := c[1].attach("Q", "").Take(4)
			must(t, err)
			must(t, differs("ready", serialsOf(t, ready), sent))
		}},
		{"a group stays until it is released", 2, with(off, queueQ), func(_ *testing.T, c mesh) {
			sent := c[0].put("Q", 5, parcel{group: "g"})
			c[0].put("Q", 3, plain)
			c.drain(c[0])
			c[0].awaitRemainder(5, "STUCK", "RELEASE CLUSQMGR('N0')")
			far := c[1].attach("Q", "")
			far.take(3)
			c[0].run("RELEASE CLUSQMGR(N0)")
			far.receives(sent)
		}},
		{"under ON_DEMAND it prefers a consumer", 3, with(onDemand, queueQ), func(_ *testing.T, c mesh) {
			c[0].put("Q", 10, plain)
			c[2].attach("Q", "")
			c.settle()
			c.drain(c[0])
			c.expect("Q", 0, 0, 10)
		}},
		{"what was held for a consumer leaves too", 2, with(onDemand), func(_ *testing.T, c mesh) {
			c[1].run(queueQ)
			c.settle()
			c[0].put("Q", 5, plain)
			c[0].awaitDepth(transmitQueue, 5)
			c.drain(c[0])
			c.expect("Q", 0, 5)
		}},
	})
}

// An application puts through a gateway all the while. Each of three members is drained, restarted and resumed in turn.
func TestRollingRestartUnderLoadLosesNothing(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"STRICT": strict, "ON_DEMAND": onDemand} {
		t.Run(name, func(t *testing.T) {
			c := start(t, 4, mode)
			gateway, hosts := c[3], c[:3]
			hosts.run(queueQ)
			consumers := hosts.attach("Q")
			c.settle()

			var sent, got []uint64
			var load sync.WaitGroup
			stop := make(chan struct{})
			end := sync.OnceFunc(func() { close(stop); load.Wait() })
			defer end()
			load.Go(func() {
				for {
					more, err := gateway.tryPut("Q", 20, plain)
					sent = append(sent, more...)
					if err != nil {
						t.Errorf("a put was refused: %v", err)
						return
					}
					select {
					case <-stop:
						return
					default:
					}
				}
			})
			for i, n := range hosts {
				got = append(got, serialsOf(t, consumers[i].take(100))...)
				eventually(t, func() error { return differs("a backlog", n.status("Q").Depth >= 100, true) })
				c.drain(n)
				eventually(t, func() error { return differs("left", len(n.Remainders()), 0) })
				must(t, differs("some were moved", n.status("Q").MovedOut >= 100, true))
				n.stop()
				n.start()
				consumers[i] = n.attach("Q", "")
				c.resume(n)
			}
			end()
			eventually(t, c.nothingInTransit)
			for i, n := range hosts {
				got = append(got, serialsOf(t, consumers[i].take(n.status("Q").Depth))...)
			}
			slices.Sort(got)
			must(t, differs(fmt.Sprintf("%d consumed of %d confirmed", len(got), len(sent)), got, sent))
			t.Logf("%d messages", len(sent))
		})
	}
}
