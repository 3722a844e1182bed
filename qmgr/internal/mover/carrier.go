package mover

import (
	"cmp"
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// chooseChannel picks the channel that carries a lane, and with it the
// transmission queue that its messages count on. Since that is only a count, a
// change of DEFCLXQ or CLCHNAME moves no message and can strand none.
func (l *lane) chooseChannel() {
	m := l.mover
	if l.Via != "" {
		l.sender = m.senderFrom(l.Via)
	} else {
		l.sender = l.clusterSender()
	}
	if l.sender != nil && l.sender.name != l.Channel {
		l.Channel = l.sender.name
		l.save()
	}
	if l.Via == "" && l.Channel != "" {
		l.count(-l.Len())
		l.transmit = m.transmitQueueFor(l.Channel)
		l.count(l.Len())
	}
}

// getDisabled reports whether the lane's transmission queue is GET(DISABLED), which holds its messages.
func (l *lane) getDisabled() bool {
	q := l.mover.Catalog.Queues[l.transmit]
	return q != nil && q.GetDisabled
}

// clusterSender applies the routing steps to the channels of the lane's member alone.
func (l *lane) clusterSender() (chosen *sender) {
	m := l.mover
	channels := m.channelsTo(l.laneKey)
	for _, i := range m.router.Survivors(nil, &channels) {
		if name := channels.Candidates[i].Channel; chosen == nil || name == l.Channel {
			chosen = m.senders[name]
		}
	}
	return chosen
}

// channelsTo returns the receivers of an instance's member: in the clusters that have the queue, or else in any.
func (m *Mover) channelsTo(at Instance) cluster.Group {
	var hosting, others cluster.Group
	for _, record := range m.Directory.Of(at.Member) {
		group := &others
		if _, hosts := record.Queues[at.advertisedName()]; hosts {
			group = &hosting
		}
		for _, receiver := range record.Receivers {
			group.Candidates = append(group.Candidates, m.candidate(record, receiver))
		}
	}
	if len(hosting.Candidates) == 0 {
		return others
	}
	return hosting
}

// senderFrom returns the SDR or SVR that serves a transmission queue: of several, the one in the best state.
func (m *Mover) senderFrom(transmit string) *sender {
	all := slices.DeleteFunc(slices.Collect(maps.Values(m.senders)), func(s *sender) bool { return !s.direct() || s.defined.TransmitQueue != transmit })
	if len(all) == 0 {
		return nil
	}
	merit := func(s *sender) int {
		if !s.mayStart() {
			return -1
		}
		return int(s.tier())
	}
	return slices.MaxFunc(all, func(a, b *sender) int { return cmp.Or(merit(a)-merit(b), cmp.Compare(b.name, a.name)) })
}

// transmitQueueFor names a cluster sender's transmission queue, which it makes if DEFCLXQ calls for one.
func (m *Mover) transmitQueueFor(channel string) string {
	name := m.Catalog.TransmitQueueFor(channel)
	if _, exists := m.Catalog.Object(mqsc.FamilyQueue, name); !exists {
		m.Queues.Create(m.Catalog.Copy(catalog.TransmitModel, name, map[mqsc.Attr]string{"DEFTYPE": "PERMDYN", "USAGE": "XMITQ"}))
	}
	if q := m.Catalog.Queues[name]; q == nil || !q.Transmission {
		return catalog.TransmitQueue
	}
	return name
}
