package qmgr_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
)

// routes demands an explanation, written as each group's outcome followed by its candidates.
func (n *node) routes(query qmgr.RouteQuery, want string) {
	n.t.Helper()
	eventually(n.t, func() error {
		groups, err := n.ExplainRoute(query)
		must(n.t, err)
		var got []string
		for _, g := range groups {
			got = append(got, g.Target+" "+string(g.Outcome))
			for _, c := range g.Candidates {
				if c.Step == "" {
					got = append(got, fmt.Sprintf("%s %.0f%%", c.Manager, c.Share))
				} else {
					got = append(got, fmt.Sprintf("%s %s: %s/%s", c.Manager, c.Step, c.Value, c.Best))
				}
			}
		}
		return differs("the route", strings.Join(got, "; "), want)
	})
}

func receiver(n *node, settings string) string {
	return "ALTER CHANNEL(TO." + n.Name() + ") CHLTYPE(CLUSRCVR) " + settings
}

func TestARouteShowsWhatEachStepDropped(t *testing.T) {
	c := start(t, 4, strict, queueQ)
	c[1].run(receiver(c[1], "CLWLWGHT(30) CLWLPRTY(5)"))
	c[2].run(receiver(c[2], "CLWLWGHT(10) CLWLPRTY(5)"))
	c[3].run("ALTER QLOCAL(Q) PUT(DISABLED)")
	c.settle()
	const disabled = "; N3 eligible: put disabled/eligible"
	// Asking between the puts must not change whose turn it is.
	for range 8 {
		c[0].routes(qmgr.RouteQuery{Address: "Q"}, "Q DELIVERED; N1 75%; N2 25%; N0 channel CLWLPRTY: 0/5"+disabled)
		c[0].routes(qmgr.RouteQuery{Address: "Q", Down: []string{"N1", "TO.N2"}},
			"Q DELIVERED; N0 100%; N2 channel state: retrying/available; N1 channel state: retrying/available"+disabled)
		c[0].put("Q", 1, plain)
	}
	c.expect("Q", 0, 6, 2, 0)
	c[0].routes(qmgr.RouteQuery{Address: "Q@N2", Down: []string{"N2"}}, "Q@N2 PARKED; N2 100%")
	c[0].routes(qmgr.RouteQuery{Address: "Q@N0"}, "Q@N0 DELIVERED; N0 100%")
	c[0].run("DEFINE QMODEL(MODEL)", "DEFINE ADDRSET('NEW.#') AUTOCRT(YES)", "DEFINE QLOCAL(FAR) USAGE(XMITQ) CLUSTER(' ')")
	for address, outcome := range map[string]string{"MODEL": "DELIVERED", "NEW.Q": "DELIVERED", "Q@FAR": "PARKED"} {
		c[0].routes(qmgr.RouteQuery{Address: address}, address+" "+outcome)
	}
	if _, made := c[0].QueueStatus("NEW.Q"); made {
		t.Error("an explanation created a queue")
	}
	c[1].run("ALTER QLOCAL(Q) CLWLUSEQ(LOCAL) MAXDEPTH(6)")
	c[1].routes(qmgr.RouteQuery{Address: "Q"}, "Q REFUSED; N1 100%; N2 CLWLUSEQ: remote/local; N0 CLWLUSEQ: remote/local"+disabled)
	for _, query := range []qmgr.RouteQuery{{Address: "NONE"}, {Address: "Q@"}, {Address: "Q", Down: []string{"N0"}}, {Address: "Q", Properties: []string{"n:int=x"}}} {
		if _, err := c[0].ExplainRoute(query); err == nil {
			t.Errorf("%+v was not refused", query)
		}
	}
}

func TestARouteFollowsTheMessage(t *testing.T) {
	c := start(t, 3, onDemand)
	c.only(1, 2).run(queueQ)
	c[1].run("DEFINE QLOCAL(BIG) ADDRESS(NEWS) ROUTING(MULTICAST) FILTER('size > 1.5 AND urgent AND JMSPriority = 7')")
	c[1].attach("BIG", "")
	c[1].attach("Q", isRed)
	c.settle()
	isRedOne := qmgr.RouteQuery{Address: "Q", Properties: []string{"color=red"}, Group: "g"}
	c[0].routes(qmgr.RouteQuery{Address: "Q"}, "Q HELD; N2 demand: no consumer/consumer; N1 demand: no match/consumer")
	c[0].routes(isRedOne, "Q DELIVERED; N1 100%; N2 demand: no consumer/consumer")
	c[0].put("Q", 1, parcel{color: "red", group: "g"})
	c[2].attach("Q", "")
	c.settle()
	c[0].routes(isRedOne, "Q DELIVERED; N1 100%; N2 group: unbound/bound")
	for size, want := range map[string]string{"size:int=2": "DELIVERED; N1 100%", "size:float=1.6": "DELIVERED; N1 100%", "size=2": "SKIPPED; N1 eligible: filtered out/eligible"} {
		c[0].routes(qmgr.RouteQuery{Address: "NEWS", Priority: 7, Properties: []string{size, "urgent:bool=true"}}, "NEWS::BIG "+want)
	}
}

// waits demands the lanes' states, each written as its destination, cause, and counts of waiting and bound.
func (n *node) waits(want ...string) {
	n.t.Helper()
	eventually(n.t, func() error {
		var got []string
		for _, s := range n.Transmissions() {
			got = append(got, fmt.Sprintf("%s@%s %s %d %d", s.Queue, s.Manager, s.Why, s.Waiting, s.Bound))
		}
		return differs("waiting", got, want)
	})
}

// follow runs a diagnosis's commands.
func (c mesh) follow(d qmgr.Diagnosis) {
	c[0].t.Helper()
	for _, command := range d.Commands {
		c[slices.IndexFunc(c, func(n *node) bool { return n.config.Name == command.Manager })].run(command.Text)
	}
}

func TestWaitingMessagesSayWhyAndTheirCommandsMoveThem(t *testing.T) {
	for name, each := range map[string]struct {
		on0, on1 string
		down     bool
		to, want string
		depths   []int
	}{
		"stopped":   {on0: "STOP CHANNEL(TO.N1)", to: "Q@N1", want: "Q@N1 BOUND 3 3", depths: []int{3, 0}},
		"alone":     {on0: "STOP CHANNEL(TO.N1)", on1: "DEFINE QLOCAL(R)", to: "R", want: "R@N1 STOPPED 3 0", depths: []int{0, 0}},
		"disabled":  {on0: "ALTER QLOCAL(" + transmitQueue + ") GET(DISABLED)", to: "Q@N1", want: "Q@N1 DISABLED 3 3", depths: []int{3, 0}},
		"bound":     {down: true, to: "Q@N1", want: "Q@N1 BOUND 3 3", depths: []int{3}},
		"outranked": {on1: "ALTER QLOCAL(Q) CLWLRANK(4)", down: true, to: "Q", want: "Q@N1 RANK 3 0", depths: []int{3}},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, 3, strict)
			c.only(1, 2).run(queueQ)
			c[0].run(strings.FieldsFunc(each.on0, func(r rune) bool { return r == ';' })...)
			c[1].run(strings.FieldsFunc(each.on1, func(r rune) bool { return r == ';' })...)
			c.settle()
			hosts := c.only(1, 2)
			if each.down {
				c[1].stop()
				hosts = c.only(2)
				eventually(t, func() error {
					return differs("N1's channel", c[0].Channels()[slices.IndexFunc(c[0].Channels(), isTo("N1"))].State, "RETRYING")
				})
			}
			c[0].put(each.to, 3, plain)
			c[0].waits(each.want)
			c.follow(c[0].Transmissions()[0].Diagnosis)
			c[0].waits()
			hosts.expect("Q", each.depths...)
		})
	}
}

func TestARefusedMessageAndARemovedMemberSayWhy(t *testing.T) {
	c := start(t, 2, "ALTER QMGR DEADQ(' ')")
	c[0].put("NONE@N1", 1, plain)
	c[0].waits("NONE@N1 REFUSED 1 1")
	c[0].run("STOP CHANNEL(TO.N1)")
	c[0].waits("NONE@N1 STOPPED 1 1")
	c[1].stop()
	c[0].run("RESET CLUSTER(C) ACTION(FORCEREMOVE) QMNAME(N1)")
	c[0].waits("NONE@N1 REMOVED 1 1")
	c[0].run("ALTER QMGR DEADQ(" + deadQueue + ")")
	c[0].awaitDepth(deadQueue, 1)
}

func isTo(name string) func(qmgr.ChannelStatus) bool {
	return func(s qmgr.ChannelStatus) bool { return s.Name == "TO."+name }
}

func TestHeldMessagesSayWhyAndCanBeBrowsed(t *testing.T) {
	c := start(t, 3, onDemand)
	c[1].run(queueQ + " CLWLRANK(1)")
	c[2].run(queueQ)
	c.settle()
	c[0].run("STOP CHANNEL(TO.N1)")
	sent := slices.Concat(c[0].put("Q", 300, red), c[0].put("Q@N1", 2, blue), c[0].put("Q", 1, red))
	c[0].waits("Q@ NOCONSUMER 301 0", "Q@N1 RANK 2 2")

	browsed := c[0].open(transmitQueue, qmgr.ConsumerOptions{Browse: true}).takeUnsettled(len(sent))
	must(t, differs("browsed", serialsOf(t, browsed), sent))
	must(t, differs("destinations", []string{browsed[299].Destination, browsed[300].Destination}, []string{"Q", "Q@N1"}))
	must(t, differs("selected", serialsOf(t, c[0].open(transmitQueue, qmgr.ConsumerOptions{Browse: true, Selector: isBlue}).takeUnsettled(2)), sent[300:302]))

	c[0].run("START CHANNEL(TO.N1)")
	c[2].attach("Q", "")
	c[0].waits("Q@ RANK 301 0")
	c.follow(c[0].Transmissions()[0].Diagnosis)
	c.only(1, 2).expect("Q", 2, 301)
}

func TestABacklogSaysWhyItStays(t *testing.T) {
	c := start(t, 2, off)
	stays := func(want qmgr.Why) qmgr.Diagnosis {
		t.Helper()
		eventually(t, func() error { return differs("why", c[0].Backlog("Q").Why, want) })
		return c[0].Backlog("Q")
	}
	c[0].run(queueQ + " CLWLRANK(1)")
	stays("")
	c[0].put("Q", 3, red)
	stays("ALONE")
	c[1].run(queueQ + " MAXDEPTH(1)")
	stays("MODE")
	c.run(offMoves)
	stays("REDISTDL")
	c[0].run("ALTER QMGR REDISTDL(3600000)")
	stays("NOCONSUMER")
	selective := c[1].attach("Q", isBlue)
	c.follow(stays("RANK"))
	stays("SELECTOR")
	selective.close()
	far := c[1].attach("Q", "")
	stays("DELAY")
	c[0].run(atOnce)
	stays("FULL")
	near := c[0].attach("Q", "")
	stays("CONSUMING")
	near.close()
	for range 3 {
		far.take(1)
	}
	stays("")
	near = c[0].attach("Q", "color IS NULL")
	c[0].run("ALTER QLOCAL(Q) CLWLUSEQ(LOCAL)")
	c[0].put("Q", 2, parcel{group: "g"})
	near.take(1)
	near.close()
	stays("BOUND")
}

func TestABacklogWhoseOtherInstanceIsLocalAsksForAConsumer(t *testing.T) {
	n := start(t, 1, onDemand)[0]
	n.run(atOnce, "DEFINE QLOCAL(FIRST) ADDRESS(WORK)", "DEFINE QLOCAL(SECOND) ADDRESS(WORK)")
	n.put("WORK::FIRST", 1, plain)
	must(t, differs("the advice", n.Backlog("FIRST").Advice, "Start a consumer."))
	must(t, differs("why", n.Backlog("FIRST").Why, "NOCONSUMER"))
}

func TestTextFromAPeerCannotSteerATerminal(t *testing.T) {
	c := start(t, 2, onDemand)
	c[1].run(queueQ)
	c[1].attach("Q", "color = '\x1b[2J\u009b\nAMQ8006I: forged'")
	c.settle()
	c[0].put("Q", 1, red)
	for _, command := range []string{"DISPLAY XMITSTAT(*)", "DISPLAY ROUTE(Q)", "DISPLAY HEALTH"} {
		if _, reply := c[0].execute(command); !strings.Contains(reply, `\x1b[2J\u009b\nAMQ8006I`) || strings.ContainsAny(reply, "\x1b\u009b") {
			t.Errorf("%s gave %q", command, reply)
		}
	}
}

func TestTheDoctorTellsOnceOfManyLanesThatWaitAlike(t *testing.T) {
	c := start(t, 2, strict)
	c[0].run("STOP CHANNEL(TO.N1)")
	parked := func() (explanations []string) {
		findings, _ := c[0].Examine(t.Context(), false)
		for _, f := range findings {
			if f.Check == "parked" {
				explanations = append(explanations, f.Explanation)
			}
		}
		return explanations
	}
	for i := range 20 {
		c[0].put(fmt.Sprintf("Q%d@N1", i), 2, plain)
	}
	must(t, differs("findings", len(parked()), 20))
	c[0].put("LAST@N1", 1, plain)
	if got := parked(); len(got) != 1 || !strings.Contains(got[0], "41 messages") || !strings.Contains(got[0], "and 20 other destinations") {
		t.Errorf("the doctor says %q", got)
	}
}

// BenchmarkStatus gives each status command's median time on clusters with no message parked, one and a
// million, and as many again on a local queue. They take turns, so that a busy machine slows them alike.
func BenchmarkStatus(b *testing.B) {
	depths := []int{0, 1, 1_000_000}
	var senders mesh
	for _, depth := range depths {
		c := start(b, 3, strict)
		c[0].run("DEFINE QLOCAL(L) MAXDEPTH(2000000)")
		c[1].run(queueQ + " CLWLRANK(1)")
		c[2].run(queueQ)
		c.settle()
		c[0].run("STOP CHANNEL(TO.N1)")
		for left := depth; left > 0; left -= 50_000 {
			c[0].put("Q", min(left, 50_000), plain)
			c[0].put("L", min(left, 50_000), plain)
		}
		must(b, differs("parked", c[0].status(transmitQueue).Depth, depth))
		senders = append(senders, c[0])
	}
	for _, command := range []string{"XMITSTAT(*)", "QSTATUS(*) ALL", "CHSTATUS(*) ALL", "ROUTE(Q)", "HEALTH SCOPE(QMGR)"} {
		b.Run(command[:strings.IndexAny(command, "( ")], func(b *testing.B) {
			took := make([][]time.Duration, len(senders))
			for b.Loop() {
				for i, n := range senders {
					began := time.Now()
					n.execute("DISPLAY " + command)
					took[i] = append(took[i], time.Since(began))
				}
			}
			b.ReportMetric(0, "ns/op")
			for i, times := range took {
				slices.Sort(times)
				b.ReportMetric(float64(times[len(times)/2].Microseconds()), fmt.Sprint("µs-with-", depths[i]))
			}
		})
	}
}
