package peer_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	. "github.com/siding-mq/siding/qmgr/internal/parttest"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func TestAStoppedSenderCarriesRecordsButNoMessagesAlsoAfterARestart(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		w.Must(b.Channels.StopChannel("TO.A", peer.StopOptions{}))
		w.Refused(b.Channels.StopChannel("TO.A", peer.StopOptions{}), reason.ChannelInactive)
		b.Restart()
		b.Do("DEFINE QLOCAL(Q) CLUSTER(C)")
		w.Until("A knows of Q", func() bool { return a.Routes.AdvertisedAt(b.Instance("Q")) != nil })
		Equal(w, "the sender", b.State(a), peer.Stopped)
		Equal(w, "it can send", b.Channels.Sender("TO.A").CanSend(), false)

		w.Must(b.Channels.StartChannel("TO.A"))
		awaitState(w, b, a, peer.Running)
		w.Refused(b.Channels.StartChannel("TO.A"), reason.ChannelActive)
		w.Refused(b.Channels.StartChannel("NONE"), reason.UnknownChannel)
	})
}

func TestAStoppedReceiverTellsItsSendersWhy(t *testing.T) {
	Run(t, func(w *World) {
		a, b := w.Pair()
		w.Must(b.Channels.StopChannel("TO.B", peer.StopOptions{}))
		w.Settle()
		Equal(w, "the sender", a.State(b), peer.Retrying)
		w.Contains(a.Channels.Sender("TO.B").Pause(), "receiver TO.B is stopped on B")
		w.Must(b.Channels.StartChannel("TO.B"))
		w.Settle()
		Equal(w, "the sender afterwards", a.State(b), peer.Running)
	})
}

// direct returns two queue managers in no cluster, with the channel AB between them. B listens.
func direct(w *World, sender, receiver string) (a, b *Member) {
	a, b = w.Add("A"), w.Add("B")
	connames := strings.NewReplacer("$A", "CONNAME('"+a.Conname()+"')", "$B", "CONNAME('"+b.Conname()+"')")
	a.Do("DEFINE QLOCAL(B) USAGE(XMITQ)", "DEFINE CHANNEL(AB) XMITQ(B) "+connames.Replace(sender))
	b.Do("DEFINE CHANNEL(AB) " + connames.Replace(receiver))
	a.Start()
	b.Start()
	w.Settle()
	return a, b
}

func TestAnSDRRunsOnceStartedAndResumesAfterARestart(t *testing.T) {
	Run(t, func(w *World) {
		a, _ := direct(w, "CHLTYPE(SDR) $B", "CHLTYPE(RCVR)")
		Equal(w, "it may start by itself", a.Channels.SenderFrom("B").MayStart(), false)
		w.Must(a.Channels.StartChannel("AB"))
		a.Restart()
		w.Settle()
		Equal(w, "after a restart", a.Channels.SenderFrom("B").State(), peer.Running)
	})
}

func TestARequesterHasItsServerCallBack(t *testing.T) {
	Run(t, func(w *World) {
		a, b := direct(w, "CHLTYPE(SVR)", "CHLTYPE(RQSTR) $A")
		w.Refused(a.Channels.StartChannel("AB"), reason.Failed)
		w.Must(b.Channels.StartChannel("AB"))
		w.Settle()
		Equal(w, "the server", a.Channels.Sender("AB").State(), peer.Running)
	})
}

func TestAPingSaysWhyTheChannelWouldNotRun(t *testing.T) {
	Run(t, func(w *World) {
		a, b := direct(w, "CHLTYPE(SDR) $B", "CHLTYPE(RCVR)")
		w.Must(a.Channels.PingChannel(context.Background(), "AB"))
		b.Do("DELETE CHANNEL(AB)")
		w.Contains(fmt.Sprint(a.Channels.PingChannel(context.Background(), "AB")), `B has no receiver channel named "AB"`)
	})
}

func TestAListenerOpensAndClosesItsPort(t *testing.T) {
	Run(t, func(w *World) {
		a, b := direct(w, "CHLTYPE(SDR) $B", "CHLTYPE(RCVR)")
		a.Do(fmt.Sprintf("ALTER CHANNEL(AB) CHLTYPE(SDR) CONNAME('%s')", strings.Replace(b.Conname(), "1414", "1500", 1)))
		b.Do("DEFINE LISTENER(L) TRPTYPE(TCP) PORT(1500)")
		run := func(command func(string) error) (err error) {
			w.Unlocked(func() { err = command("L") })
			return err
		}
		w.Must(run(b.Channels.StartListener))
		w.Refused(run(b.Channels.StartListener), reason.ListenerActive)
		w.Must(a.Channels.PingChannel(context.Background(), "AB"))
		w.Must(run(b.Channels.StopListener))
		w.Refused(run(b.Channels.StopListener), reason.ListenerInactive)
		w.Refused(a.Channels.PingChannel(context.Background(), "AB"), reason.Failed)
	})
}
