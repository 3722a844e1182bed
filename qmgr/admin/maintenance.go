package admin

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// resume ends a drain, and the suspension from the clusters that the command names.
func (a *Admin) resume(c *mqsc.Command) (notices []string, err error) {
	switch cluster, list := c.Option("CLUSTER"), c.Option("CLUSNL"); {
	case cluster != "" && list != "":
		return nil, refuse(reason.BadValue, "give CLUSTER or CLUSNL, not both")
	case cluster != "" || list != "":
		err = a.suspend(c, false)
	default:
		for _, m := range a.manager.Members() {
			if m.Name == a.manager.Name() && m.Suspended {
				notices = append(notices, fmt.Sprintf("%s is still suspended from %s; use RESUME QMGR CLUSTER('%[2]s').", m.Name, m.Cluster))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return slices.Compact(notices), a.manager.Drain(false)
}

func (a *Admin) release(c *mqsc.Command) ([]string, error) {
	done, err := a.manager.Release(c.Name)
	notices := []string{fmt.Sprintf("CLUSQMGR(%s): messages released: %d; groups released: %d.", c.Name, done.Messages, done.Groups)}
	note := func(count int, text string, args ...any) {
		if count > 0 {
			notices = append(notices, fmt.Sprintf("CLUSQMGR(%s): %s: %d.", c.Name, fmt.Sprintf(text, args...), count))
		}
	}
	note(done.Fenced, "messages that still wait for it, since it has the highest rank or no other instance is better placed (RESET CLUSTER removes a member)")
	note(done.Private, "messages that stay bound, since they are not for a cluster queue (RESET CLUSTER makes them dead letters)")
	note(done.InDoubt, "messages that may have arrived (settle them with RESOLVE CHANNEL('%s'), then release again)", done.Channel)
	return notices, err
}

func (a *Admin) move(c *mqsc.Command) ([]string, error) {
	to := c.Option("TOQLOCAL")
	if _, err := a.existing(c); err != nil {
		return nil, err
	}
	if _, exists := a.manager.Object(mqsc.FamilyQueue, to); !exists {
		return nil, missingObject{to, "TOQLOCAL"}
	}
	moved, err := a.manager.MoveQueue(c.Name, to, c.Option("TYPE") == "ADD")
	return []string{fmt.Sprintf("QLOCAL(%s): messages moved to %s: %d.", c.Name, to, moved)}, err
}

func (a *Admin) replay(ctx context.Context, c *mqsc.Command) ([]string, error) {
	if _, err := a.existing(c); err != nil {
		return nil, err
	}
	code, _ := strconv.Atoi(c.Option("REASON")) // it is blank or has been checked
	done, err := a.manager.Replay(ctx, qmgr.Replay{Queue: c.Name, Reason: qmgr.Reason(code), Destination: c.Option("DESTQ"), To: c.Option("TO")})
	outcome := fmt.Sprintf("QLOCAL(%s): messages replayed: %d", c.Name, done.Messages)
	if done.Refused > 0 {
		if to := c.Option("TO"); reason.Of(done.Refusal) == reason.UnknownObject && to != "" && done.Messages == 0 {
			return nil, missingObject{to, "TO"}
		}
		// The refusal is about the destination queue, so it is not wrapped: its reason code would pass for this queue's.
		return nil, fmt.Errorf("%s; left where they were: %d, the first because %v", outcome, done.Refused, done.Refusal)
	}
	return []string{outcome + "."}, err
}

func (a *Admin) deadLetters(command *mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, queue := range a.named(command, mqsc.KindQLocal) {
		// It fails only if the queue has just gone, or the queue manager is ending, which the next command reports.
		sums, _ := a.manager.DeadLetters(context.Background(), queue.Name)
		for _, sum := range sums {
			v := values{"REASON": number(sum.Reason), "REASONNM": sum.Reason.Name(), "DESTQ": sum.Queue, "DESTQMGR": sum.QueueManager, "MSGS": number(sum.Count)}
			if sum.Description != "" {
				v["EXPLAIN"] = sum.Description
			}
			v.at("FIRSTDA", "FIRSTTI", sum.Oldest).at("LASTDA", "LASTTI", sum.Newest)
			records = append(records, mqsc.Object{Kind: mqsc.KindDeadMsg, Name: queue.Name, Values: v})
		}
		if len(sums) == 0 && queue.Name == command.Name {
			records = append(records, mqsc.Object{Kind: mqsc.KindDeadMsg, Name: queue.Name, Values: values{"MSGS": "0"}})
		}
	}
	return records
}

func (o *overlay) Release(string) (qmgr.Unbound, error)        { return qmgr.Unbound{}, o.act() }
func (o *overlay) MoveQueue(string, string, bool) (int, error) { return 0, o.act() }
func (o *overlay) Replay(context.Context, qmgr.Replay) (qmgr.Replayed, error) {
	return qmgr.Replayed{}, o.act()
}
