package event

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// denials gives each operation its qualifier, and the key of its object.
var denials = map[access.Operation]struct{ qualifier, key string }{
	access.Connecting:  {"Conn Not Authorized", ""},
	access.Putting:     {"Open Not Authorized", "queueName"},
	access.Arriving:    {"Open Not Authorized", "queueName"},
	access.Getting:     {"Open Not Authorized", "queueName"},
	access.Browsing:    {"Open Not Authorized", "queueName"},
	access.Subscribing: {"Sub Not Authorized", "topicString"},
	access.Commanding:  {"Cmd Not Authorized", "mqscCommand"},
	access.Requesting:  {"Cmd Not Authorized", "request"},
	access.Inquiring:   {"Cmd Not Authorized", "mqscCommand"},
}

// Denied raises an authority event, and for a client that a CHLAUTH rule has blocked a channel event too.
func (e *Events) Denied(d access.Denial) {
	cause := fmt.Sprintf("%.1000v", d.Cause)
	who := fmt.Sprintf("User %s at %s", cmp.Or(d.User, "(none)"), d.Address)
	common := func(qualifier string) fields {
		return fields{}.text("queueMgrName", e.config.Name).text("reasonQualifier", qualifier).text("applName", d.Application).
			text("channelName", d.Channel).text("connectionName", d.Address).text("cause", cause)
	}
	if _, blocked := errors.AsType[auth.Blocked](d.Cause); blocked && e.switches().ChannelFaults {
		e.raise(event{
			Summary: Summary{Reason: channelBlocked, Object: d.Channel, User: d.User, Sentence: fmt.Sprintf("%s was refused: %s.", who, cause)},
			data:    func() fields { return common(blockedQualifier).text("clientUserId", d.User) },
		})
	}
	if !e.switches().Authority {
		return
	}
	denial := denials[d.Operation]
	e.raise(event{
		Summary: Summary{Reason: notAuthorized, Object: d.Object, User: d.User, Sentence: fmt.Sprintf("%s was refused its %s: %s.", who, d.Operation, cause)},
		data: func() fields {
			return common(denial.qualifier).text("userIdentifier", d.User).text("applType", applicationType(d.Party)).
				text("operation", string(d.Operation)).text(denial.key, d.Object)
		},
	})
}

func applicationType(p access.Party) string {
	switch p.Door {
	case access.DoorAMQP:
		return "Amqp"
	case access.DoorHTTP:
		return "Rest"
	case access.DoorOwner:
		return "Unix"
	}
	return "Queue Mgr"
}
