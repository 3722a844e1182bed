package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/peer"
	"github.com/siding-mq/siding/qmgr/internal/transmit"
)

// ChannelStatuses returns the channels that are active, stopped or have messages, by name. It may release the lock.
func (v *View) ChannelStatuses() []peer.Status {
	senders := map[string]peer.Status{}
	for s := range v.Channels.Senders() {
		senders[s.Name()] = s.Status()
	}
	for l := range v.Lanes.AllInSteps() {
		if l.Channel() == "" || l.To().Via != "" && l.Sender() == nil && l.Unresolved()+l.InDoubt() == 0 {
			continue
		}
		status, exists := senders[l.Channel()]
		if !exists {
			status = v.formerChannel(l)
		}
		status.Waiting += l.Len()
		status.InDoubt += l.InDoubt()
		status.Unresolved += l.Unresolved()
		status.Problem = cmp.Or(status.Problem, v.laneProblem(l))
		senders[l.Channel()] = status
	}
	var all []peer.Status
	for _, status := range senders {
		if status.State != peer.Inactive || status.Waiting > 0 {
			all = append(all, status)
		}
	}
	all = append(all, v.Channels.Receivers()...)
	slices.SortFunc(all, func(a, b peer.Status) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Peer, b.Peer)) })
	return all
}

// formerChannel stands for the channel that a lane last used, which no longer exists.
func (v *View) formerChannel(l *transmit.Lane) peer.Status {
	status := peer.Status{Name: l.Channel(), Kind: mqsc.KindClusSdr, State: peer.Inactive, Peer: v.Directory.NameOf(l.To().Member), TransmitQueue: l.TransmitQueue()}
	if l.To().Via != "" {
		status.Kind = mqsc.KindSdr
	}
	return status
}

// laneProblem says why a lane's messages wait, where its channel's state does not.
func (v *View) laneProblem(l *transmit.Lane) string {
	unknown, stuck := l.Unresolved(), v.Reallocation.Stuck(l)
	if l.Removed() {
		unknown += l.InDoubt()
	}
	switch {
	case unknown > 0:
		return fmt.Sprintf("%d messages for %s may or may not have arrived; discard them with RESOLVE CHANNEL ACTION(COMMIT), or send them again with ACTION(BACKOUT)", unknown, l.To().Queue)
	case l.Len() == 0:
		return ""
	case l.GetDisabled():
		return l.TransmitQueue() + " is GET(DISABLED)"
	case l.To().Via != "" && l.Sender() != nil && l.Sender().Addressless():
		return "the channel has no CONNAME, so it waits for a requester to start it"
	case l.To().Via != "" && l.Sender() != nil && !l.Sender().MayStart():
		return fmt.Sprintf("the channel has not been started; use START CHANNEL, or give %s TRIGGER, a TRIGTYPE other than NONE and TRIGDATA(%s)", l.To().Via, mqsc.Quoted(l.Channel()))
	case l.Sender() == nil && stuck == "" && l.To().Via == "":
		return fmt.Sprintf("messages for %s wait for a queue manager that is in none of this one's clusters", l.To().Queue)
	}
	return cmp.Or(stuck, l.Refusal().Text)
}
