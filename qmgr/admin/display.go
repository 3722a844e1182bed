package admin

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// views read the kinds of record that are not definitions.
var views = map[mqsc.Kind]func(*Admin, *mqsc.Command) []mqsc.Object{
	mqsc.KindQCluster: (*Admin).clusterQueues,
	mqsc.KindClusQMgr: (*Admin).members,
	mqsc.KindQStatus:  (*Admin).queuesOrHandles,
	mqsc.KindConn:     (*Admin).connections,
	mqsc.KindChStatus: (*Admin).channelStatuses,
	mqsc.KindXmitStat: (*Admin).transmissions,
	mqsc.KindLsStatus: (*Admin).listenerStatuses,
	mqsc.KindChlAuth:  (*Admin).records,
	mqsc.KindAuthRec:  (*Admin).records,
	mqsc.KindQMStatus: (*Admin).managerStatus,
}

func (a *Admin) display(who caller, command *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if command.Option("MATCH") == "RUNCHECK" {
		return a.runCheck(who, command, emit)
	}
	var objects []mqsc.Object
	for _, kind := range command.Kinds() {
		if kind == mqsc.KindRoute {
			var err error
			if objects, err = a.routes(who, command); err != nil {
				return report(command, err, emit)
			}
		} else if view, ok := views[kind]; ok {
			objects = append(objects, view(a, command)...)
		} else {
			objects = append(objects, a.definitions(command, kind)...)
		}
	}
	slices.SortStableFunc(objects, func(x, y mqsc.Object) int { return strings.Compare(x.Name, y.Name) })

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

// definitions returns them with their read-only attributes filled in.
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
