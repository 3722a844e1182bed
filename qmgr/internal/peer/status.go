package peer

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/mqsc"
)

// Status is the live state of a sender, or of one connection to a receiver.
type Status struct {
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

// Status returns the sender's state, without the counts of its messages, which are the lanes'.
func (s *Sender) Status() Status {
	settings := s.Settings()
	status := Status{
		Name: s.name, Kind: mqsc.KindClusSdr, State: s.State(), Conname: settings.Conname, Peer: s.peerName(), Traffic: s.traffic,
		TransmitQueue:    s.channels.config.Catalog.TransmitQueueFor(s.name),
		ShortRetriesLeft: settings.ShortRetries, LongRetriesLeft: settings.LongRetries, Problem: s.problem(),
	}
	if s.Direct() {
		status.Kind, status.TransmitQueue = s.defined.Kind, s.defined.TransmitQueue
	}
	if f := s.failure; f != nil {
		status.NextRetry, status.ShortRetriesLeft, status.LongRetriesLeft = f.Next, f.ShortLeft, f.LongLeft
	}
	return status
}

func (s *Sender) peerName() string {
	switch {
	case s.link != nil:
		return s.link.Peer.Name
	case s.record != nil:
		return s.record.Name
	}
	return ""
}

// Receivers returns the state of each connection to a receiver channel, and of each stopped one that has none.
func (c *Channels) Receivers() (all []Status) {
	for _, r := range c.receivers {
		host, number := splitAddress(r.link.Address())
		status := Status{
			Name: r.name, Kind: mqsc.KindClusRcvr, State: Running, Conname: fmt.Sprintf("%s(%d)", host, number),
			Peer: r.link.Peer.Name, Traffic: r.traffic, Problem: r.pause,
		}
		if definition := r.Definition(); definition != nil {
			status.Kind = definition.Kind
		}
		if r.pause != "" {
			status.State = Stopped
		}
		all = append(all, status)
	}
	for name, definition := range c.config.Catalog.Receivers {
		if c.stopped[name] && !c.isConnected(name) {
			all = append(all, Status{Name: name, Kind: definition.Kind, State: Stopped})
		}
	}
	return all
}

// ReceiverState sums up the connections to a receiver channel.
func (c *Channels) ReceiverState(name string) State {
	switch {
	case c.stopped[name]:
		return Stopped
	case c.isConnected(name):
		return Running
	}
	return Inactive
}

// StoppedChannels returns the names of those that an operator has stopped.
func (c *Channels) StoppedChannels() []string { return slices.Sorted(maps.Keys(c.stopped)) }
