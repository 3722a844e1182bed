package peer

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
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
	// Link is zero unless it is connected.
	Link LinkStatus
	// User is the one whose rights limit what a receiver takes, if there is one.
	User string
	Traffic
	// Waiting counts all of its messages on the transmission queue. Of those, InDoubt
	// await the receiver's word, and Unresolved an operator's.
	Waiting, InDoubt, Unresolved      int
	NextRetry                         time.Time
	ShortRetriesLeft, LongRetriesLeft int
	// Problem is the last error, or why messages wait.
	Problem string
}

// LinkStatus describes a connection, and the queue manager at its other end.
type LinkStatus struct {
	// Transport is UDP or TCP.
	Transport string
	// Release is blank for the first release, which does not say.
	Release string
	// Subject and Issuer are those of the peer's certificate, as SSLPEER and SSLCERTI take them.
	Subject, Issuer string
	// Expires is zero for a certificate from the cluster key.
	Expires time.Time
}

func (c *Channels) describe(link *channel.Link) LinkStatus {
	certificate := link.Certificates()[0]
	described := auth.Describe(certificate)
	status := LinkStatus{Transport: link.Transport(), Release: link.Release, Subject: described.Subject.String(), Issuer: described.Issuer.String()}
	if c.config.Trust.Operator() {
		status.Expires = certificate.NotAfter
	}
	return status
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
	if s.link != nil {
		status.Link = s.linkStatus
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
			Peer: r.link.Peer.Name, Link: r.linkStatus, Traffic: r.traffic, Problem: r.pause,
		}
		status.User = r.user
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
