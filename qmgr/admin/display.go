package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// views read the kinds of record that are not definitions.
var views = map[mqsc.Kind]func(*Admin, *mqsc.Command) []mqsc.Object{
	mqsc.KindQCluster:  (*Admin).clusterQueues,
	mqsc.KindClusQMgr:  (*Admin).members,
	mqsc.KindQStatus:   (*Admin).queuesOrHandles,
	mqsc.KindConn:      (*Admin).connections,
	mqsc.KindChStatus:  (*Admin).channelStatuses,
	mqsc.KindXmitStat:  (*Admin).transmissions,
	mqsc.KindLsStatus:  (*Admin).listenerStatuses,
	mqsc.KindChlAuth:   (*Admin).records,
	mqsc.KindAuthRec:   (*Admin).records,
	mqsc.KindDrainStat: (*Admin).remainders,
	mqsc.KindTopic:     (*Admin).topics,
	mqsc.KindSub:       (*Admin).subscriptions,
	mqsc.KindTpStatus:  (*Admin).topicStatuses,
	mqsc.KindSbStatus:  (*Admin).subscriptionStatuses,
	mqsc.KindPubSub:    (*Admin).pubSubStatus,
	mqsc.KindDeadMsg:   (*Admin).deadLetters,
}

func (a *Admin) display(ctx context.Context, who caller, command *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if command.Option("MATCH") == "RUNCHECK" {
		return a.runCheck(who, command, emit)
	}
	if command.Noun == "CMDSERV" {
		if err := allow(who, command.Verb, "QMSTATUS", ""); err != nil {
			return report(command, err, emit)
		}
		return mqsc.Outcome{}, emit(command.Done())
	}
	if command.Noun == "ENTAUTH" {
		return a.showEntityRights(who, command, emit)
	}
	objects, err := a.gather(ctx, who, command)
	if err != nil {
		return report(command, err, emit)
	}
	return show(who, command, objects, emit)
}

// show emits the records that the command selects and the caller may see.
func show(who caller, command *mqsc.Command, objects []mqsc.Object, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	found := false
	for _, object := range objects {
		record, ok := command.Select(object)
		if !ok || allow(who, command.Verb, command.Noun, object.Name) != nil {
			continue
		}
		found = true
		message := command.Done()
		message.Record = record
		if err := emit(message); err != nil {
			return mqsc.Outcome{}, err
		}
	}
	switch refusal := allow(who, command.Verb, command.Noun, command.Name); {
	case found:
		return mqsc.Outcome{}, nil
	case refusal != nil:
		return report(command, refusal, emit)
	}
	return report(command, refuse(notFound(command), ""), emit)
}

// gather returns the records that the command may show, in their order.
func (a *Admin) gather(ctx context.Context, who caller, command *mqsc.Command) (objects []mqsc.Object, err error) {
	if command.Noun == "ROUTE" || command.Noun == "HEALTH" || command.Noun == "QMSTATUS" {
		// Check the right first: a user without it must not learn what exists, or cause other members to be dialled.
		switch err := allow(who, command.Verb, command.Noun, command.Name); {
		case err != nil:
			return nil, err
		case command.Noun == "ROUTE":
			return a.routes(command)
		case showsInstances(command):
			return instanceRecords(a.manager.Group())
		case command.Noun == "QMSTATUS":
			return a.managerStatus(), nil
		}
		return a.health(ctx, command), nil
	}
	if command.Noun == "EVENT" {
		return a.recentEvents(), nil
	}
	for _, kind := range command.Kinds() {
		if view, ok := views[kind]; ok {
			objects = append(objects, view(a, command)...)
		} else {
			objects = append(objects, a.definitions(command, kind)...)
		}
	}
	slices.SortStableFunc(objects, func(x, y mqsc.Object) int { return strings.Compare(x.Name, y.Name) })
	return objects, nil
}

// named returns the definitions of one kind that the command's name matches.
func (a *Admin) named(command *mqsc.Command, kind mqsc.Kind) []mqsc.Object {
	var candidates, objects []mqsc.Object
	if strings.HasSuffix(command.Name, "*") {
		candidates = a.manager.Objects(kind.Family())
	} else if object, ok := a.manager.Object(kind.Family(), command.Name); ok {
		candidates = append(candidates, object)
	}
	for _, object := range candidates {
		if object.Kind == kind && command.Wants(object.Name) {
			objects = append(objects, object)
		}
	}
	return objects
}

// definitions is as named, with the read-only attributes filled in.
func (a *Admin) definitions(command *mqsc.Command, kind mqsc.Kind) []mqsc.Object {
	status := a.manager.Status()
	objects := a.named(command, kind)
	for i, object := range objects {
		// System objects have no dates of their own: they came with the queue manager.
		live := values{}
		if object.Text("CRDATE") == "" {
			live.at("CRDATE", "CRTIME", status.Created)
		}
		if object.Text("ALTDATE") == "" {
			live.at("ALTDATE", "ALTTIME", status.Created)
		}
		switch kind {
		case mqsc.KindQMgr:
			object.Name, live["QMID"] = status.Name, status.QMID
		case mqsc.KindNamelist:
			live["NAMCOUNT"] = number(len(strings.FieldsFunc(object.Text("NAMES"), func(r rune) bool { return r == ',' })))
		case mqsc.KindQLocal:
			queue, _ := a.manager.QueueStatus(object.Name)
			live["CURDEPTH"], live["IPPROCS"], live["OPPROCS"] = number(queue.Depth), number(queue.Consumers), number(queue.Producers)
		}
		objects[i] = object.With(live)
	}
	return objects
}
