package amqp

import (
	"testing"

	goamqp "github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr/internal/discard"
)

func TestEveryPresettledMessageThatIsLostIsCounted(t *testing.T) {
	r := start(t)
	r.define("Q", attrs{"MAXDEPTH": "1"})
	session := r.session()
	answered := r.senderOn(session)
	r.check(answered.Send(r.ctx, persistent("fits"), nil))
	r.wantError(answered.Send(r.ctx, persistent("refused to its face"), nil), resourceLimit, "2053")

	// The first refusal detaches the link, and the client sends on until it learns of that.
	presettled, err := session.NewSender(r.ctx, "Q", &goamqp.SenderOptions{SettlementMode: goamqp.SenderSettleModeSettled.Ptr()})
	r.check(err)
	sent := uint64(0)
	for presettled.Send(r.ctx, persistent("lost"), nil) == nil {
		sent++
	}
	// An answer on the same session shows that the server has read all that went before.
	r.wantError(answered.Send(r.ctx, persistent("refused to its face"), nil), resourceLimit, "2053")
	// The send that failed may have left the client first.
	if got := r.manager.Discards()[discard.PresettledRefused].Messages; got == 0 || got != sent && got != sent+1 {
		t.Errorf("%d were sent, and %d counted", sent, got)
	}
}
