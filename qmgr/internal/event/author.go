package event

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// Author is who gives a command or makes a change. The zero value is the queue manager itself.
type Author struct {
	access.Party
	// File names the start-up file that the command is in, if any.
	File string
}

// Signature is what the events of one command share.
type Signature struct {
	Author
	correlation string
	// before is the switches as the command found them. One that turns events off still gives its own.
	before catalog.EventSwitches
}

// Sign begins a command.
func (e *Events) Sign(a Author) Signature { return Signature{a, newCorrelation(), *e.switches()} }

// newCorrelation returns 24 bytes in hexadecimal, as IBM MQ's ids are.
func newCorrelation() string {
	var id [24]byte
	rand.Read(id[:])
	return fmt.Sprintf("%X", id)
}

// origin returns amqsevt's word for where a command came from.
func (a Author) origin() string {
	switch {
	case a.File != "":
		return "Init"
	case a.Door == access.DoorOwner:
		return "Console"
	case a.Door == access.DoorHTTP:
		return "Rest"
	case a.Door == access.DoorAMQP:
		return "Msg"
	}
	return "Internal"
}

func (a Author) fields(manager string) fields {
	return fields{}.text("eventUserId", a.User).text("eventOrigin", a.origin()).text("eventQueueMgr", manager).
		text("eventConnectionName", a.Address).text("eventApplName", cmp.Or(a.File, a.Application))
}

// String names the author at the start of a sentence.
func (a Author) String() string {
	switch {
	case a.File != "":
		return "Start-up file " + a.File
	case a.Address != "":
		return "User " + a.User + " at " + a.Address
	case a.User == access.Owner:
		return "The owner"
	}
	return "The queue manager"
}
