package admin

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// runCheck shows the rule that would decide a connection, if any, and the user that it would have unless it is blocked.
func (a *Admin) runCheck(who caller, command *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if err := who.AllowAdmin(); err != nil {
		return report(command, err, emit)
	}
	imagined, err := callerToCheck(command)
	if err != nil {
		return report(command, err, emit)
	}
	rule, user, blocked := a.manager.MatchRules(imagined)
	if rule.Kind != "" {
		rule.Name = rule.Profile()
		message := command.Done()
		message.Record, _ = command.Select(rule) // TYPE or WHERE may leave it out
		if err := emit(message); err != nil || blocked {
			return mqsc.Outcome{}, err
		}
	}
	return mqsc.Outcome{}, emit(mqsc.Message{ID: "AMQ9783I", Text: fmt.Sprintf("Channel will run using MCAUSER('%s').", user)})
}

func callerToCheck(command *mqsc.Command) (qmgr.Caller, error) {
	c := qmgr.Caller{Channel: command.Name, User: command.Option("CLNTUSER"), Manager: command.Option("QMNAME")}
	address, err := netip.ParseAddr(command.Option("ADDRESS"))
	switch {
	case err != nil:
		return c, refuse(reason.BadValue, "MATCH(RUNCHECK) needs ADDRESS with one IP address, such as '192.0.2.1'")
	case strings.Contains(c.Channel, "*"):
		return c, refuse(reason.BadValue, "MATCH(RUNCHECK) needs one channel's name")
	case c.User != "" && c.Manager != "":
		return c, refuse(reason.BadValue, "give CLNTUSER for a client or QMNAME for a queue manager, not both")
	}
	c.Address = address.Unmap()
	var names [2]auth.Subject
	for i, attr := range []mqsc.Attr{"SSLPEER", "SSLCERTI"} {
		var ok bool
		if names[i], ok = auth.ParseSubject(command.Option(attr)); ok {
			c.Certificate = &auth.Certificate{Subject: names[0], Issuer: names[1]}
		} else if command.Option(attr) != "" {
			return c, refuse(reason.BadValue, "%s must be a list such as 'CN=app,O=Example'", attr)
		}
	}
	return c, nil
}
