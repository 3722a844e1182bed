package mover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// State is a channel's STATUS.
type State string

// The states.
const (
	Inactive State = "INACTIVE"
	Binding  State = "BINDING"
	Running  State = "RUNNING"
	Retrying State = "RETRYING"
	Stopped  State = "STOPPED"
)

func (s State) tier() cluster.Tier {
	switch s {
	case Stopped:
		return cluster.Stopped
	case Retrying:
		return cluster.Retrying
	}
	return cluster.Available
}

// Traffic counts what a channel has carried since it started.
type Traffic struct {
	Started, LastMessage     time.Time
	Messages, Batches, Bytes uint64
}

func (t *Traffic) count(messages, bytes int, now time.Time) {
	if messages > 0 {
		t.Messages += uint64(messages)
		t.Bytes += uint64(bytes)
		t.Batches++
		t.LastMessage = now
	}
}

// ChannelStatus is the live state of a sender, or of one connection to a receiver.
type ChannelStatus struct {
	Name    string
	Kind    mqsc.Kind
	State   State
	Conname string
	// TransmitQueue is the one that a sender takes from.
	TransmitQueue string
	// Peer is the queue manager at the other end, if it is known.
	Peer string
	Traffic
	// Waiting counts all of its messages on the transmission queue. Of those, InDoubt
	// await the receiver's word, and Unresolved an operator's.
	Waiting, InDoubt, Unresolved      int
	NextRetry                         time.Time
	ShortRetriesLeft, LongRetriesLeft int
	// Problem is the last error, or why messages wait.
	Problem string
}

// Channels returns the channels that are active, stopped or hold messages, by name.
func (m *Mover) Channels() []ChannelStatus {
	senders := map[string]*ChannelStatus{}
	for name, s := range m.senders {
		senders[name] = s.status()
	}
	for _, l := range m.lanes {
		if l.Channel == "" || l.Via != "" && l.sender == nil && l.Unresolved()+l.InDoubt() == 0 {
			continue
		}
		if senders[l.Channel] == nil {
			senders[l.Channel] = &ChannelStatus{Name: l.Channel, Kind: mqsc.KindClusSdr, State: Inactive, Peer: m.Directory.NameOf(l.Member), TransmitQueue: l.transmit}
			if l.Via != "" {
				senders[l.Channel].Kind = mqsc.KindSdr
			}
		}
		status := senders[l.Channel]
		status.Waiting += l.Len()
		status.InDoubt += l.InDoubt()
		status.Unresolved += l.Unresolved()
		status.Problem = cmp.Or(status.Problem, l.trouble())
	}
	var all []ChannelStatus
	for _, status := range senders {
		if status.State != Inactive || status.Waiting > 0 {
			all = append(all, *status)
		}
	}
	connected := map[string]bool{}
	for _, c := range m.incoming {
		connected[c.name] = true
		host, number := splitAddress(c.link.Address())
		status := ChannelStatus{
			Name: c.name, Kind: m.receiverKind(c.name), State: Running, Conname: fmt.Sprintf("%s(%d)", host, number),
			Peer: c.link.Peer.Name, Traffic: c.traffic, Problem: c.hold,
		}
		if c.hold != "" {
			status.State = Stopped
		}
		all = append(all, status)
	}
	for name := range m.Catalog.Receivers {
		if m.stopped[name] && !connected[name] {
			all = append(all, ChannelStatus{Name: name, Kind: m.receiverKind(name), State: Stopped})
		}
	}
	slices.SortFunc(all, func(a, b ChannelStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Peer, b.Peer)) })
	return all
}

func (m *Mover) receiverKind(name string) mqsc.Kind {
	if c := m.Catalog.Receivers[name]; c != nil {
		return c.Kind
	}
	return mqsc.KindClusRcvr
}

func (s *sender) status() *ChannelStatus {
	settings := s.settings()
	status := &ChannelStatus{
		Name: s.name, Kind: mqsc.KindClusSdr, State: s.state(), Conname: settings.Conname, Traffic: s.traffic,
		ShortRetriesLeft: settings.ShortRetries, LongRetriesLeft: settings.LongRetries, Problem: s.problem(),
	}
	if status.TransmitQueue = s.mover.Catalog.TransmitQueueFor(s.name); s.direct() {
		status.Kind, status.TransmitQueue = s.defined.Kind, s.defined.TransmitQueue
	}
	if s.link != nil {
		status.Peer = s.link.Peer.Name
	} else if s.record != nil {
		status.Peer = s.record.Name
	}
	if f := s.failure; f != nil {
		status.NextRetry, status.ShortRetriesLeft, status.LongRetriesLeft = f.Next, f.ShortLeft, f.LongLeft
	}
	return status
}

// trouble says why the lane's messages wait, where its channel's state does not.
func (l *lane) trouble() string {
	unknown := l.Unresolved()
	if l.removed {
		unknown += l.InDoubt()
	}
	switch {
	case unknown > 0:
		return fmt.Sprintf("%d messages for %s may or may not have arrived; discard them with RESOLVE CHANNEL ACTION(COMMIT), or send them again with ACTION(BACKOUT)", unknown, l.Queue)
	case l.Len() == 0:
		return ""
	case l.getDisabled():
		return l.transmit + " is GET(DISABLED)"
	case l.Via != "" && l.sender != nil && l.sender.addressless():
		return "the channel has no CONNAME, so it waits for a requester to start it"
	case l.Via != "" && l.sender != nil && !l.sender.mayStart():
		return fmt.Sprintf("the channel has not been started; use START CHANNEL, or give %s TRIGGER, a TRIGTYPE other than NONE and TRIGDATA(%s)", l.Via, l.Channel)
	case l.sender == nil && l.stuck == "" && l.Via == "":
		return fmt.Sprintf("messages for %s wait for a queue manager that is in none of this one's clusters", l.Queue)
	}
	return cmp.Or(l.stuck, l.problem)
}

// Definition says where a cluster channel came from: its DEFTYPE.
type Definition string

// The definitions.
const (
	ByHand      Definition = "CLUSSDR"
	Automatic   Definition = "CLUSSDRA"
	Both        Definition = "CLUSSDRB"
	OwnReceiver Definition = "CLUSRCVR"
)

// MemberStatus describes one receiver of one member of a cluster.
type MemberStatus struct {
	Name, QMID, Cluster   string
	Receiver              cluster.Receiver
	Definition            Definition
	TransmitQueue         string
	Repository, Suspended bool
	Draining              bool
	State                 State
	Updated               time.Time
	Problem               string
}

// Members returns what is known of the clusters' members, this queue manager included.
func (m *Mover) Members() []MemberStatus {
	var all []MemberStatus
	for _, r := range m.Directory.Sorted() {
		for _, receiver := range r.Receivers {
			status := MemberStatus{
				Name: r.Name, QMID: string(r.Member), Cluster: r.Cluster, Receiver: receiver, Definition: OwnReceiver,
				Repository: r.Repository, Suspended: r.Suspended, Draining: r.Draining, State: m.receiverState(receiver.Name),
				Updated: m.Directory.Updated(r.Key), Problem: m.Directory.Problem(r.Member),
			}
			if s := m.senders[receiver.Name]; s != nil && r.Member != m.self {
				status.State, status.Problem, status.Definition = s.state(), cmp.Or(status.Problem, s.problem()), Automatic
				status.TransmitQueue = m.Catalog.TransmitQueueFor(s.name)
				if s.defined != nil {
					status.Definition = Both
				}
			}
			all = append(all, status)
		}
	}
	for _, s := range m.senders {
		if s.record == nil && s.defined != nil && !s.direct() && (!s.defined.Contact || s.link == nil) {
			all = append(all, MemberStatus{
				Name: "SYSTEM.TEMPQMGR." + s.defined.Conname, Cluster: strings.Join(s.defined.Clusters, ","), Receiver: s.defined.Receiver,
				Definition: ByHand, TransmitQueue: m.Catalog.TransmitQueueFor(s.name), Repository: true, State: s.state(), Problem: s.problem(),
			})
		}
	}
	slices.SortStableFunc(all, func(a, b MemberStatus) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

func (m *Mover) receiverState(name string) State {
	if m.stopped[name] {
		return Stopped
	}
	for key := range m.incoming {
		if key.name == name {
			return Running
		}
	}
	return Inactive
}

// ClusterQueue is one advertised instance of a queue.
type ClusterQueue struct {
	Cluster, Manager, QMID string
	Queue                  cluster.Queue
	Updated                time.Time
	// Consumers is -1 if it is not known, because no channel to the host is running.
	Consumers int
}

// ClusterQueues returns the advertised instances, this queue manager's included, by name.
func (m *Mover) ClusterQueues() []ClusterQueue {
	if m.unpublished {
		m.Publish()
	}
	var all []ClusterQueue
	for _, r := range m.Directory.Sorted() {
		for _, q := range r.Queues {
			all = append(all, ClusterQueue{r.Cluster, r.Name, string(r.Member), q, m.Directory.Updated(r.Key), m.consumers(r, q.Name)})
		}
	}
	slices.SortStableFunc(all, func(a, b ClusterQueue) int { return cmp.Compare(a.Queue.Name, b.Queue.Name) })
	return all
}

func (m *Mover) consumers(host *cluster.Record, name string) int {
	if host.Member == m.self {
		if q := m.Queues.Get(name); q != nil {
			return q.Status().Consumers
		}
		return 0 // an alias
	}
	for _, receiver := range host.Receivers {
		if demand := m.demandOver(receiver.Name); demand != nil {
			return demand[name].Consumers
		}
	}
	return -1
}
