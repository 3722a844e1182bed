package access

import (
	"testing"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

func TestWhichGrantAllowsWhichPut(t *testing.T) {
	for _, c := range []struct {
		of              auth.ObjectType
		profile, rights string
		target          string
		allowed         bool
	}{
		{auth.Queue, "LOCAL", "PUT", "LOCAL", true},
		{auth.Queue, "LOCAL", "GET", "LOCAL", false},
		{auth.Queue, "LOCAL", "PUT", "ADDRESS::LOCAL", false},
		{auth.Queue, "FAR", "PUT", "FAR@QM2", true},
		{auth.Queue, "FAR", "PUT", "FAR@STRANGER", false},
		{auth.Queue, "FAR", "PUT", "FAR@LOCAL", false},
		{auth.RemoteManager, "STRANGER", "PUT", "FAR@STRANGER", true},
		{auth.Queue, catalog.TransmitQueue, "PUT", "FAR", true},
		{auth.Queue, catalog.TransmitQueue, "PUT", "LOCAL", false},
		{auth.Queue, catalog.TransmitQueue, "PUT", catalog.TransmitQueue, false},
		{auth.Topic, "**", "PUB", "NEWS", true},
		{auth.Topic, "**", "PUB", "FAR", false},
	} {
		f := newFixture(t)
		f.define(mqsc.KindQLocal, "LOCAL", nil)
		f.members, f.multicast, f.remote = []string{"QM2", "LOCAL"}, []string{"NEWS"}, []string{"FAR", "LOCAL"}
		f.grant(c.of, c.profile, c.rights)
		if refusal := f.connect(Login{}).MayOpen(Request{Name: c.target, Use: ForPut}); (refusal == nil) != c.allowed {
			t.Errorf("%s on %s %s, put to %s: refusal %v", c.rights, c.of, c.profile, c.target, refusal)
		}
	}
}

func TestARightThatDependsOnTheRoutesIsCheckedAtEachPut(t *testing.T) {
	f := newFixture(t)
	f.remote = []string{"FAR"}
	f.grant(auth.Queue, catalog.TransmitQueue, "PUT")
	h := f.connect(Login{}).Attach(Request{Name: "FAR", Use: ForPut}, Opened{Address: "FAR"})
	if refusal := h.CheckPut(); refusal != nil {
		t.Fatal(refusal)
	}
	f.remote = nil
	if h.CheckPut() == nil {
		t.Error("a put was allowed after the name came to lead to a local queue")
	}
}

func TestRevokingARightReachesOnlyTheOpenHandlesThatNeedIt(t *testing.T) {
	f := newFixture(t)
	f.grant(auth.Queue, "ORDERS", "GET,BROWSE")
	c := f.connect(Login{})
	revoked := map[string]int{}
	attach := func(label string, use HandleUse) *Handle {
		return c.Attach(Request{Name: "ORDERS", Use: use}, Opened{Address: "ORDERS", Revoke: func(error) { revoked[label]++ }})
	}
	attach("getter", ForGet)
	attach("browser", ForBrowse)
	attach("closed getter", ForGet).Close()
	f.grant(auth.Queue, "ORDERS", "BROWSE")
	attach("getter that was being opened", ForGet)
	if len(revoked) != 2 || revoked["getter"] != 1 || revoked["getter that was being opened"] != 1 {
		t.Errorf("revoked: %v", revoked)
	}
}

func TestADynamicQueueNeedsNoGrantFromItsMakerAlone(t *testing.T) {
	f := newFixture(t)
	f.grant(auth.Queue, "MODEL", "GET")
	maker, other := f.connect(Login{}), f.connect(Login{})
	maker.Attach(Request{Name: "MODEL", Use: ForGet}, Opened{Address: "AMQ.1@QM1"})
	put := Request{Name: "AMQ.1", Use: ForPut}
	if refusal := maker.MayOpen(put); refusal != nil {
		t.Error(refusal)
	}
	if other.MayOpen(put) == nil {
		t.Error("another connection of the same user may put to it")
	}
	maker.Disown("AMQ.1")
	if maker.MayOpen(put) == nil {
		t.Error("its maker may put to it after Disown")
	}
}
