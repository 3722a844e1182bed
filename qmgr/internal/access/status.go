package access

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// ConnectionStatus describes a client that is logged in.
type ConnectionStatus struct {
	ID   string
	Door Door
	// Channel is blank but for DoorAMQP, and Address, as host:port, is blank for DoorOwner.
	Channel, Address string
	// User is the one whose rights count, and Subject that of the client's certificate, if it gave one.
	User, Subject string
	Application   string
	Started       time.Time
	Handles       []HandleStatus
}

// HandleStatus describes an open producer or consumer.
type HandleStatus struct {
	// Name is what the client opened, and Queues are the local queues that it keeps open.
	Name   string
	Queues []string
	Use    HandleUse
}

// Connections returns the clients that are logged in, oldest first. The caller does not hold the lock.
func (cs *Clients) Connections() []ConnectionStatus {
	var all []ConnectionStatus
	cs.config.Lock.Lock()
	for c := range pace.InSteps(cs.config.Lock, maps.Keys(cs.connections)) {
		all = append(all, c.status())
	}
	cs.config.Lock.Unlock()
	slices.SortFunc(all, func(a, b ConnectionStatus) int { return strings.Compare(a.ID, b.ID) })
	for _, c := range all {
		slices.SortFunc(c.Handles, func(a, b HandleStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Use, b.Use)) })
	}
	return all
}

func (c *Connection) status() ConnectionStatus {
	s := ConnectionStatus{
		ID: c.ID(), Door: c.door, Channel: c.caller.Channel, Address: c.Address(),
		User: c.user, Application: c.application, Started: c.started,
	}
	if len(c.chain) > 0 {
		s.Subject = c.chain[0].Subject.String()
	}
	for h := range c.handles {
		s.Handles = append(s.Handles, HandleStatus{h.request.Name, slices.Clone(h.opened.Queues), h.request.Use})
	}
	return s
}

// StopConnection ends a client's connection. Its unsettled messages return to their queues.
func (cs *Clients) StopConnection(id string) error {
	for c := range cs.connections {
		if c.ID() == id {
			c.end(errStopped, errors.New("STOP CONN"))
			return nil
		}
	}
	return reason.UnknownObject.Refuse("STOP CONN", "DISPLAY CONN(*) lists the connections")
}
