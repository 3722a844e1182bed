package access

import (
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/throttle"
)

// Party is a client, or a queue manager at the other end of a channel. What is not known of it is blank.
type Party struct {
	Door Door
	// Address is host:port.
	Channel, Address, User, Application string
}

// kind tells one party's lines from another's. It leaves out the port, which differs for each connection.
func (p Party) kind() string {
	host, _, _ := net.SplitHostPort(p.Address) // the owner has none
	return fmt.Sprintf("%s %s %s %q", p.Door, p.Channel, host, p.User)
}

// Party says who the client is.
func (c *Connection) Party() Party {
	return Party{c.door, c.caller.Channel, c.Address(), c.user, c.application}
}

// Operation is something that a party may be refused.
type Operation string

// The operations.
const (
	Connecting  Operation = "login"
	Putting     Operation = "put"
	Getting     Operation = "get"
	Browsing    Operation = "browse"
	Subscribing Operation = "subscription"
	Commanding  Operation = "command"
	// Requesting is an HTTP request for something other than a message or a command.
	Requesting Operation = "request"
	// Inquiring is a DISPLAY, and Arriving the put of a message that has come over a channel.
	Inquiring Operation = "inquiry"
	Arriving  Operation = "arrival"
)

// Operation returns what opening a handle for this use is.
func (u HandleUse) Operation() Operation {
	switch u {
	case ForPut:
		return Putting
	case ForBrowse:
		return Browsing
	}
	return Getting
}

// Denial is an operation that a party was not authorized for.
type Denial struct {
	Party
	Operation Operation
	// Object is the name that it gave, or its command.
	Object string
	Cause  error
}

// journal is the log of who came, and who was refused what.
type journal struct {
	logins, failedLogins, refusals *throttle.Log
	failedAMQP, failedHTTP         atomic.Uint64
}

func newJournal(log *slog.Logger) *journal {
	refusals := throttle.Limits{Period: time.Minute, Kinds: 100}
	return &journal{
		// Over HTTP each request is a login.
		logins:       throttle.New(log, slog.LevelInfo, "logins", throttle.Limits{Period: 15 * time.Minute, Kinds: 1000}),
		failedLogins: throttle.New(log, slog.LevelWarn, "failed logins", refusals),
		refusals:     throttle.New(log, slog.LevelWarn, "refusals", refusals),
	}
}

// TendLog tells of the repeats that the log has left out, when that is due. It needs no lock.
func (cs *Clients) TendLog(now time.Time) {
	for _, l := range cs.journal.logs() {
		l.Tend(now)
	}
}

// FlushLog tells of them now. It needs no lock.
func (cs *Clients) FlushLog() {
	for _, l := range cs.journal.logs() {
		l.Flush()
	}
}

func (j *journal) logs() [3]*throttle.Log {
	return [...]*throttle.Log{j.logins, j.failedLogins, j.refusals}
}

// FailedLogins counts them for each door, since the start. It needs no lock.
func (cs *Clients) FailedLogins() map[Door]uint64 {
	return map[Door]uint64{DoorAMQP: cs.journal.failedAMQP.Load(), DoorHTTP: cs.journal.failedHTTP.Load()}
}

func (cs *Clients) noteLogin(p Party) {
	cs.journal.logins.Write(p.kind(), "login", "door", p.Door, "channel", p.Channel, "address", p.Address, "user", p.User)
}

// noteFailedLogin is called without the lock.
func (cs *Clients) noteFailedLogin(p Party, cause error, atLimit bool) {
	j := cs.journal
	if p.Door == DoorHTTP {
		j.failedHTTP.Add(1)
	} else {
		j.failedAMQP.Add(1)
	}
	j.failedLogins.Write(p.kind()+cause.Error(), "login failed", "door", p.Door, "channel", p.Channel, "address", p.Address, "user", p.User, "cause", cause)
	if !atLimit {
		cs.config.Lock.Lock()
		defer cs.config.Lock.Unlock()
		cs.deny(Denial{Party: p, Operation: Connecting, Cause: cause})
	}
}

// Refused logs that a party was refused something, for any reason. An error that is no refusal is left out.
func (cs *Clients) Refused(p Party, operation Operation, object string, err error) {
	code := reason.Of(err)
	if code == 0 {
		return
	}
	object = fmt.Sprintf("%.600s", object)
	written := true
	if operation != Commanding { // which has a line of its own
		written = cs.journal.refusals.Write(fmt.Sprint(p.kind(), operation, int(code), object), string(operation)+" refused",
			"user", p.User, "channel", p.Channel, "address", p.Address, "name", object, "reason", int(code), "cause", fmt.Sprintf("%.1000v", err))
	}
	// Monitors and channels repeat what they were refused for as long as they run, so only the first in a while is passed on.
	if code == reason.NotAuthorized && (written || operation != Inquiring && operation != Requesting && operation != Arriving) {
		cs.deny(Denial{p, operation, object, err})
	}
}

func (cs *Clients) deny(d Denial) {
	if cs.Denied != nil {
		cs.Denied(d)
	}
}

// Refused is Clients.Refused for the connection of a handle, if it has one.
func (h *Handle) Refused(err error) {
	if h != nil {
		h.connection.clients.Refused(h.connection.Party(), h.request.Use.Operation(), h.request.Name, err)
	}
}
