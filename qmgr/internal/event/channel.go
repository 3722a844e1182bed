package event

import (
	"fmt"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

const blockedQualifier = "Channel Blocked Noaccess"

var turns = map[peer.Turn]struct {
	Reason
	qualifier, words string
	// routine ones are left out by CHLEV(EXCEPTION).
	routine bool
}{
	peer.Started:       {channelStarted, "", "has started", true},
	peer.Idled:         {channelStopped, "Channel Stopped Ok", "has stopped", true},
	peer.Ended:         {channelStopped, "Channel Stopped Ok", "has stopped", true},
	peer.StoppedByUser: {channelStoppedByUser, "Channel Stopped Disabled", "has stopped", false},
	peer.Broke:         {channelStopped, "Channel Stopped Error", "has failed", false},
	peer.Failed:        {channelStopped, "Channel Stopped Retry", "is retrying", false},
	peer.GaveUp:        {channelStopped, "Channel Stopped Disabled", "has stopped", false},
	peer.Blocked:       {channelBlocked, blockedQualifier, "has refused a caller", false},
}

// ChannelTurned raises a channel event.
func (e *Events) ChannelTurned(t peer.Transition) {
	turn, on := turns[t.Turn], e.switches()
	if !on.ChannelFaults || turn.routine && !on.ChannelRoutine || t.Turn == peer.Idled && e.mayLeave(Channel) {
		return
	}
	// A caller that is refused may have given any names.
	name, other := fmt.Sprintf("%.48s", t.Channel), fmt.Sprintf("%.48s", t.Peer)
	e.raise(event{
		Summary: Summary{Reason: turn.Reason, Object: name, Sentence: fmt.Sprintf("Channel %s %s: %s.", name, turn.words, t.Cause)},
		data: func() fields {
			return fields{}.text("queueMgrName", e.config.Name).text("channelName", name).text("connectionName", t.Address).
				text("remoteQueueMgrName", other).text("reasonQualifier", turn.qualifier).text("cause", fmt.Sprintf("%.1000s", t.Cause))
		},
	})
}

// mayLeave reports whether an event of the class, or a copy of it, could go to another queue manager.
func (e *Events) mayLeave(class Class) bool {
	o, _ := e.config.Catalog.Object(mqsc.FamilyQueue, class.Queue())
	return o.Kind != mqsc.KindQLocal || o.Text("CLUSTER")+o.Text("CLUSNL")+o.Text("STREAMQ") != ""
}
