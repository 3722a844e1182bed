package admin

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/event"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// run carries out a command so that its events name the caller, and gives the event of the command itself.
func (a *Admin) run(ctx context.Context, who caller, command *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	_, planned := a.manager.(*overlay)
	if planned {
		return a.carryOut(ctx, who, command, emit)
	}
	editor, signed := a.served.By(who.Author()), *a
	signed.manager = editor
	_, staged := a.manager.(stager)
	if staged {
		signed.manager = stager{editor}
	}
	var last mqsc.Message
	outcome, err := signed.carryOut(ctx, who, command, func(m mqsc.Message) error {
		last = m
		return emit(m)
	})
	switch code := reason.Code(outcome.Reason); {
	case code == reason.NotAuthorized:
		operation := access.Commanding
		if command.Verb == mqsc.Display {
			operation = access.Inquiring
		}
		editor.Refused(operation, command.Summary(), refuse(code, "%s", strings.Join(last.Detail, " ")))
	case code == 0 && editor.CommandRan(command) && !staged && command.Verb != mqsc.Display:
		_ = editor.Sync() // a failure stops the queue manager, and the command has succeeded all the same
	}
	return outcome, err
}

func (a *Admin) refreshEvents(c *mqsc.Command) ([]string, error) {
	minutes, _ := strconv.Atoi(c.Option("INCLINT")) // it has been checked
	const century = 100 * 365 * 24 * 60
	done, err := a.manager.RefreshEvents(event.Selection{
		Type: strings.ToUpper(c.Option("OBJECT")), Name: c.Option("NAME"), Unchanged: time.Duration(min(minutes, century)) * time.Minute,
	})
	switch {
	case done.Disabled:
		return []string{"REFRESH QMGR TYPE(CONFIGEV) has no effect until ALTER QMGR CONFIGEV(ENABLED)."}, err
	case done.Lost > 0:
		return []string{fmt.Sprintf("Objects reported: %d; left out, since %s refused their events: %d.", done.Objects-done.Lost, event.Configuration.Queue(), done.Lost)}, err
	}
	return []string{fmt.Sprintf("Objects reported: %d.", done.Objects)}, err
}

// resetStatistics runs RESET QSTATS on the queues that the caller may both display and change.
func (a *Admin) resetStatistics(who caller, c *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	may := func(name string) error {
		if err := allow(who, mqsc.Display, "QLOCAL", name); err != nil {
			return err
		}
		return allow(who, mqsc.Alter, "QLOCAL", name)
	}
	found := false
	for _, queue := range a.named(c, mqsc.KindQLocal) {
		if may(queue.Name) != nil {
			continue
		}
		s, exists := a.manager.ResetStatistics(queue.Name)
		if !exists {
			continue
		}
		found = true
		v := values{"RESETINT": seconds(time.Since(s.Since)), "HIQDEPTH": number(s.HighDepth), "MSGSIN": number(s.In), "MSGSOUT": number(s.Out)}
		message := c.Done()
		message.Record = mqsc.Object{Kind: mqsc.KindQStats, Name: queue.Name, Values: v}.Fields()
		if err := emit(message); err != nil {
			return mqsc.Outcome{}, err
		}
	}
	switch refusal := may(c.Name); {
	case found:
		return mqsc.Outcome{}, nil
	case refusal != nil:
		return report(c, refusal, emit)
	}
	return report(c, refuse(reason.UnknownObject, ""), emit)
}

// recentEvents returns the records of DISPLAY EVENT, the newest first. Each has the name of its queue, on which the right to see it depends.
func (a *Admin) recentEvents() []mqsc.Object {
	var records []mqsc.Object
	for _, e := range a.manager.RecentEvents() {
		v := values{
			"TYPE": e.Reason.Class.String(), "REASON": number(e.Reason.Code), "REASONNM": e.Reason.Name,
			"OBJNAME": e.Object, "USERID": e.User, "EXPLAIN": e.Sentence, "EPOCH": number(e.Time.Unix()),
		}
		records = append(records, mqsc.Object{Kind: mqsc.KindEvent, Name: e.Reason.Class.Queue(), Values: v.at("EVDATE", "EVTIME", e.Time)})
	}
	return records
}

func (o *overlay) RefreshEvents(event.Selection) (event.Refreshed, error) {
	return event.Refreshed{}, o.act()
}

func (o *overlay) ResetStatistics(string) (qmgr.QueueStatistics, bool) {
	return qmgr.QueueStatistics{}, o.act() == nil
}
