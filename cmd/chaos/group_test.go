//go:build linux

package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/siding-mq/siding/cmd/chaos/internal/proxy"
	"github.com/siding-mq/siding/qmgr/amqp"
	"github.com/siding-mq/siding/qmgr/daemon"
	"github.com/siding-mq/siding/qmgr/simulation/stores"
)

// startGroup returns a member with three instances that are in sync.
func startGroup(t *testing.T) (*member, *proxy.Proxy) {
	t.Parallel()
	c := newCluster(0)
	scratch := t.TempDir()
	t.Cleanup(c.close)
	must(t, c.add("QM", 3, scratch, []string{sidingBinary(t)}, func(err error) { t.Error(err) }))
	m := c.members[0]
	must(t, startAll(t.Context(), m.instances))
	must(t, m.fillStandingQueue(t.Context()))
	must(t, m.awaitSpare(t.Context(), nil))
	return m, c.proxy
}

func expectStandingDepth(t *testing.T, m *member) {
	t.Helper()
	records, err := m.run(t.Context(), "DISPLAY QSTATUS("+standingQueue+") CURDEPTH")
	if must(t, err); len(records) != 1 || records[0].number("CURDEPTH") != standingDepth {
		t.Errorf("the queue is %v, want a depth of %d", records, standingDepth)
	}
}

func TestASendToAnInstanceThatIsCutOffEndsAsUnknown(t *testing.T) {
	m, network := startGroup(t)
	var producer *amqp.Client
	must(t, eventually(t.Context(), func() error {
		active, err := m.active()
		if err == nil {
			producer, err = active.connect()
		}
		if err == nil {
			t.Cleanup(producer.Drop)
			err = producer.OpenSender(standingQueue)
		}
		if err == nil {
			network.Inflict(proxy.Harm{Paths: links(active, m.allBut(active), true, true), Loss: 1})
		}
		return err
	}))
	message, err := standingMessage(standingDepth)
	must(t, err)
	id, err := producer.Put(message, nil)
	if err == nil {
		err = producer.Confirmed(id)
	}
	if err == nil || isRefusal(err) || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the put gave %v, and not the end of its connection", err)
	}
	// The next active instance knows the ids of the others.
	must(t, eventually(t.Context(), m.putStanding))
	expectStandingDepth(t, m)
}

func TestARefilledInstanceHasTheMessagesTheIdsAndTheRights(t *testing.T) {
	m, _ := startGroup(t)
	refilled, ctx := m.instances[1], t.Context()
	refilled.kill()
	before, err := stores.Read(refilled.folder.Dir())
	must(t, errors.Join(err, m.wipe(refilled), refilled.start(ctx)))
	must(t, eventually(ctx, func() error {
		if status, _ := refilled.folder.Status(); status == daemon.Running {
			return nil
		}
		return errors.Join(errors.New("it is not active"), refilled.checkInSync(ctx), refilled.siding("instance", "handover", m.name, refilled.letter))
	}))
	must(t, eventually(ctx, m.putStanding))
	expectStandingDepth(t, m)
	rights, err := m.run(ctx, "DISPLAY AUTHREC PROFILE("+standingQueue+")", "DEFINE QLOCAL(LATER)")
	if must(t, err); len(rights) != 1 || !strings.EqualFold(rights[0]["AUTHLIST"], "BROWSE") {
		t.Errorf("the rights are %v", rights)
	}

	must(t, m.awaitSpare(ctx, nil))
	killAll(m.instances)
	latest, err := m.compareStores(newTally())
	must(t, err)
	after, err := stores.Read(latest.folder.Dir())
	if must(t, err); !after.End.IsAfter(before.End) || after.Difference(before) == "" {
		t.Errorf("a comparison does not tell the store at %v from that at %v", after.End, before.End)
	}
}
