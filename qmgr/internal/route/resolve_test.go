package route_test

import (
	"context"
	"strings"
	"testing"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/route"
)

// destinations routes a message without storing it, and names where its copies would go, as QUEUE@QM.
func destinations(w *World, from *Member, h *route.Handle, label string) string {
	w.Helper()
	routed, err := h.Route(context.Background(), w.Message(label))
	w.Must(err)
	var names []string
	for _, each := range routed.Copies {
		switch to := each.To; {
		case to.Held():
			names = append(names, "held")
		case to.Via != "":
			names = append(names, to.Queue+" via "+to.Via)
		case to.Member == from.Self:
			names = append(names, to.Queue+"@"+from.Name)
		default:
			names = append(names, to.Queue+"@"+from.Directory.NameOf(to.Member))
		}
	}
	return strings.Join(names, " ")
}

func refusal(w *World, h *route.Handle) error {
	_, err := h.Route(context.Background(), w.Message("m"))
	return err
}

func TestANameIsFollowedThroughItsAliases(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)", "DEFINE QLOCAL(MINE) CLUSTER(C)")
		c.Do("DEFINE QREMOTE(EAST) RQMNAME(FAR) CLUSTER(C)")
		a.Do("DEFINE QLOCAL(MINE) CLWLUSEQ(ANY)", "DEFINE QALIAS(NICK) TARGET(Q)", "DEFINE QREMOTE(THERE) RNAME(X) RQMNAME(C)",
			"DEFINE QREMOTE(BEE) RQMNAME(B)", "DEFINE QLOCAL(OUTSIDE) USAGE(XMITQ)", "DEFINE QLOCAL(REST) USAGE(XMITQ)", "ALTER QMGR DEFXMITQ(REST)")
		b.Do("ALTER QLOCAL(MINE) CLWLRANK(9)")
		for name, want := range map[string]string{
			"Q":         "Q@B",
			"MINE":      "MINE@A", // a queue that is in no cluster hides the cluster's
			"MINE@B":    "MINE@B",
			"NICK":      "Q@B",
			"THERE":     "X@C",
			"X@BEE":     "X@B",
			"X@EAST":    "X@EAST@C",
			"X@OUTSIDE": "X@OUTSIDE via OUTSIDE",
			"X@UNKNOWN": "X@UNKNOWN via REST",
		} {
			Equal(w, name, destinations(w, a, a.Open(name), "m"), want)
		}
	})
}

func TestANameThatLeadsNowhereIsRefusedWithItsReason(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(SHUT) CLUSTER(C) PUT(DISABLED)", "DEFINE QLOCAL(RED) CLUSTER(C) FILTER('kind = ''r''')")
		a.Do("DEFINE QALIAS(DANGLING) TARGET(NONE)", "DEFINE QALIAS(TWICE) TARGET(DANGLING)", "DEFINE QALIAS(OFF) TARGET(RED) PUT(DISABLED)",
			"DEFINE QREMOTE(PING) RQMNAME(PONG)", "DEFINE QREMOTE(PONG) RQMNAME(PING)")
		for name, want := range map[string]reason.Code{
			"NONE":     reason.UnknownObject,
			"RED":      reason.UnknownObject,
			"SHUT":     reason.ClusterPutInhibited,
			"Q@NOBODY": reason.UnknownManager,
			"DANGLING": reason.UnknownAliasBase,
			"TWICE":    reason.AliasBaseType,
			"OFF":      reason.PutInhibited,
			"Q@PING":   reason.TooManyHops,
		} {
			Equal(w, name, reason.Of(refusal(w, a.Open(name))), want)
		}
	})
}

func TestAnAddressGivesOneCopyToEachGroupThatTakesIt(t *testing.T) {
	Run(t, func(w *World) {
		a, b, c := w.Offline()
		const subscription = " CLUSTER(C) ADDRESS(NEWS) ROUTING(MULTICAST)"
		b.Do("DEFINE QLOCAL(WORK) CLUSTER(C) ADDRESS(NEWS)", "DEFINE QLOCAL(ALL)"+subscription)
		c.Do("DEFINE QLOCAL(RED) FILTER('kind = ''r''')"+subscription, "DEFINE QLOCAL(SHUT) PUT(DISABLED)"+subscription)
		open := func(routing route.Routing) *route.Handle {
			return a.Routes.NewHandle(route.Name{Queue: "NEWS"}, routing)
		}

		Equal(w, "a red message", destinations(w, a, open(route.AnyRouting), "red"), "WORK@B ALL@B RED@C")
		Equal(w, "a blue one", destinations(w, a, open(route.AnyRouting), "blue"), "WORK@B ALL@B")
		Equal(w, "as a queue", destinations(w, a, open(route.Anycast), "red"), "WORK@B")
		Equal(w, "as a topic", destinations(w, a, open(route.Multicast), "red"), "ALL@B RED@C")
		Equal(w, "one queue of it", destinations(w, a, a.Open("NEWS::RED"), "red"), "RED@C")
		routed, err := open(route.Multicast).Route(context.Background(), w.Message("red"))
		w.Must(err)
		Equal(w, "copies missed for PUT(DISABLED)", routed.Disabled, 1)
	})
}

func TestAMessageTakesItsDefaultsFromTheFirstAlias(t *testing.T) {
	Run(t, func(w *World) {
		a, b, _ := w.Offline()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C) DEFPRTY(2)")
		a.Do("DEFINE QALIAS(URGENT) TARGET(Q) DEFPRTY(8)")
		for name, want := range map[string]uint8{"Q": 2, "URGENT": 8} {
			message := w.Message("m")
			message.Priority = -1
			routed, err := a.Open(name).Route(context.Background(), message)
			w.Must(err)
			Equal(w, "the priority through "+name, routed.Copies[0].Ref.Priority, want)
		}
	})
}
