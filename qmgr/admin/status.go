package admin

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// values are the attributes of one record.
type values map[mqsc.Attr]string

// at sets a pair of attributes to a moment in local time, or to blank if it never came.
func (v values) at(date, clock mqsc.Attr, moment time.Time) values {
	v[date], v[clock] = "", ""
	if !moment.IsZero() {
		v[date], v[clock] = moment.Local().Format(time.DateOnly), timeOfDay(moment)
	}
	return v
}

func timeOfDay(moment time.Time) string { return moment.Local().Format("15.04.05") }

func number[N ~int | ~int64 | ~uint8 | ~uint64](n N) string { return strconv.FormatInt(int64(n), 10) }

func seconds(d time.Duration) string { return number(d / time.Second) }

func pick(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func (a *Admin) managerStatus() []mqsc.Object {
	status := a.manager.Status()
	v := values{"STATUS": "RUNNING", "CONNS": number(status.Handles), "LANES": number(status.Lanes), "QMID": status.QMID}
	var discarded uint64
	var reasons []string
	for _, count := range a.manager.Discards() {
		if count.Messages > 0 {
			discarded += count.Messages
			reasons = append(reasons, strings.ToUpper(count.Reason.String())+"="+number(count.Messages))
		}
	}
	v["DISCARDS"], v["DISCWHY"] = number(discarded), strings.Join(reasons, ",")
	v["DUPIDS"] = number(status.DuplicateIDs)
	v["CHINIT"], v["CMDSERV"], v["LOGTYPE"] = "RUNNING", "RUNNING", pick(a.manager.Group() == nil, "CIRCULAR", "REPLICATED")
	if store, err := a.manager.StoreStatus(); err == nil && store.Disk.Size > 0 {
		v["LOGFSSZ"], v["LOGFSUSE"] = number(store.Disk.Size>>20), number(100-100*(store.Disk.Free>>10)/max(1, store.Disk.Size>>10))
	}
	v.withDrain(a.manager)
	return []mqsc.Object{{Kind: mqsc.KindQMStatus, Name: status.Name, Values: v.at("STARTDA", "STARTTI", status.Started).withGroup(a.manager.Group())}}
}

func (a *Admin) queueStatuses(command *mqsc.Command) []mqsc.Object {
	settings, _ := a.manager.Object(mqsc.FamilyQMgr, "")
	var records []mqsc.Object
	for _, queue := range a.named(command, mqsc.KindQLocal) {
		status, ok := a.manager.QueueStatus(queue.Name)
		if !ok {
			continue
		}
		v := values{
			"TYPE": "QUEUE", "CURDEPTH": number(status.Depth), "IPPROCS": number(status.Consumers), "OPPROCS": number(status.Producers),
			"UNCOM": pick(status.Unsettled+status.Staged == 0, "NO", number(status.Unsettled+status.Staged)), "MSGAGE": age(status.Oldest),
			"HELD": number(status.Held), "REDISTIN": number(status.MovedIn), "REDISTOUT": number(status.MovedOut),
			"MSGSIN": number(status.Puts), "MSGSOUT": number(status.Gets),
			"MONQ":      pick(queue.Text("MONQ") == "QMGR", settings.Text("MONQ"), queue.Text("MONQ")),
			"SCHEDULED": number(status.Holds.Scheduled), "REDELIV": number(status.Holds.Retrying), "GROUPS": number(status.Holds.Groups),
			"ADDRFULL": cmp.Or(string(status.Holds.AddressFull), "NO"),
			"NEXTDUE":  pick(status.Holds.NextDue.IsZero(), "", number(int(max(0, time.Until(status.Holds.NextDue)+time.Second-1)/time.Second))),
		}
		v.at("LGETDATE", "LGETTIME", status.LastGet).at("LPUTDATE", "LPUTTIME", status.LastPut).withDiagnosis(a.manager.Backlog(queue.Name))
		records = append(records, mqsc.Object{Kind: mqsc.KindQStatus, Name: queue.Name, Values: v})
	}
	return records
}

func (a *Admin) channelStatuses(*mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, status := range a.manager.Channels() {
		v := channelValues(status)
		if status.Kind == mqsc.KindAMQP {
			v = a.portValues(status)
		}
		records = append(records, mqsc.Object{Kind: mqsc.KindChStatus, Name: status.Name, Values: v})
	}
	return records
}

// portValues describes an AMQP channel. DISPLAY CONN has its clients one by one.
func (a *Admin) portValues(status qmgr.ChannelStatus) values {
	clients := 0
	for _, c := range a.manager.Connections() {
		if c.Channel == status.Name {
			clients++
		}
	}
	v := values{"CHLTYPE": string(status.Kind), "CONNAME": status.Conname, "CURRENT": "YES", "STATUS": string(status.State), "CONNECTIONS": number(clients)}
	definition, _ := a.manager.Object(mqsc.FamilyChannel, status.Name)
	v["MCAUSER"] = definition.Text("MCAUSER")
	if status.Problem != "" {
		v["LASTERR"] = status.Problem
	}
	return v.at("CHSTADA", "CHSTATI", status.Started)
}

func channelValues(status qmgr.ChannelStatus) values {
	v := values{
		"CHLTYPE": string(status.Kind), "CONNAME": status.Conname, "CURRENT": "YES", "RQMNAME": status.Peer,
		"STATUS": string(status.State), "BATCHES": number(status.Batches), "MSGS": number(status.Messages),
	}
	v.at("CHSTADA", "CHSTATI", status.Started).at("LSTMSGDA", "LSTMSGTI", status.LastMessage)
	activity := "RECEIVE"
	if status.Kind == mqsc.KindClusSdr || status.Kind == mqsc.KindSdr || status.Kind == mqsc.KindSvr {
		activity = pick(status.Waiting > 0, "SEND", "MQGET")
		v["XMITQ"], v["XQMSGSA"], v["BYTSSENT"] = status.TransmitQueue, number(status.Waiting), number(status.Bytes)
		v["CURMSGS"], v["INDOUBT"] = number(status.InDoubt), pick(status.InDoubt+status.Unresolved > 0, "YES", "NO")
		v["SHORTRTS"], v["LONGRTS"] = number(status.ShortRetriesLeft), number(status.LongRetriesLeft)
	} else {
		v["BYTSRCVD"], v["MCAUSER"] = number(status.Bytes), status.User
	}
	if link := status.Link; link.Transport != "" {
		v["TRANSPORT"], v["RVERSION"], v["SSLPEER"], v["SSLCERTI"] = link.Transport, link.Release, link.Subject, link.Issuer
		v.at("CERTEXDA", "CERTEXTI", link.Expires)
	}
	v["SUBSTATE"] = pick(status.State == "RUNNING", activity, "")
	if status.State == "RETRYING" && !status.NextRetry.IsZero() {
		v["NEXTRTY"] = timeOfDay(status.NextRetry)
	}
	if status.Unresolved > 0 {
		v["UNRESOLV"] = number(status.Unresolved)
	}
	if status.Problem != "" {
		v["LASTERR"] = status.Problem
	}
	return v
}

func (a *Admin) listenerStatuses(*mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, status := range a.manager.Listeners() {
		definition, ok := a.manager.Object(mqsc.FamilyListener, status.Name)
		if !ok {
			// A port that was opened without a LISTENER object.
			definition.Kind = mqsc.KindListener
		}
		v := values{"STATUS": "RUNNING", "PID": number(os.Getpid()), "IPADDR": status.Address, "PORT": number(status.Port), "TRANSPORT": status.Transport}
		for _, attr := range []mqsc.Attr{"DESCR", "TRPTYPE", "CONTROL", "BACKLOG"} {
			v[attr] = definition.Text(attr)
		}
		records = append(records, mqsc.Object{Kind: mqsc.KindLsStatus, Name: status.Name, Values: v.at("STARTDA", "STARTTI", status.Started)})
	}
	return records
}

func (a *Admin) members(*mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, member := range a.manager.Members() {
		r := member.Receiver
		v := values{
			"CHANNEL": r.Name, "CLUSTER": member.Cluster, "QMID": string(member.QMID), "CONNAME": r.Conname, "DESCR": r.Description,
			"DEFTYPE": string(member.Definition), "QMTYPE": pick(member.Repository, "REPOS", "NORMAL"),
			"STATUS": string(member.State), "SUSPEND": pick(member.Suspended, "YES", "NO"), "DRAINING": pick(member.Draining, "YES", "NO"),
			"XMITQ": member.TransmitQueue, "VERSION": member.Release,
			"CLWLRANK": number(r.Rank), "CLWLPRTY": number(r.Priority), "CLWLWGHT": number(r.Weight), "NETPRTY": number(r.NetPriority),
			"BATCHSZ": number(r.BatchSize), "MAXMSGL": number(r.MaxMessage), "HBINT": seconds(r.Heartbeat), "DISCINT": seconds(r.Disconnect),
			"SHORTRTY": number(r.ShortRetries), "SHORTTMR": seconds(r.ShortTimer), "LONGRTY": number(r.LongRetries), "LONGTMR": seconds(r.LongTimer),
			"MRRTY": number(r.MessageRetries), "MRTMR": number(r.MessageTimer.Milliseconds()),
		}
		if member.Problem != "" {
			v["LASTERR"] = member.Problem
		}
		records = append(records, mqsc.Object{Kind: mqsc.KindClusQMgr, Name: member.Name, Values: v.at("CLUSDATE", "CLUSTIME", member.Updated)})
	}
	return records
}

func (a *Admin) clusterQueues(command *mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, instance := range a.manager.ClusterQueues() {
		q := instance.Queue
		if !command.Wants(q.Name) {
			continue
		}
		v := values{
			"CLUSTER": instance.Cluster, "CLUSQMGR": instance.Manager, "QMID": string(instance.QMID), "CLUSQT": cmp.Or(string(q.Kind), string(mqsc.KindQLocal)),
			"CLWLRANK": number(q.Rank), "CLWLPRTY": number(q.Priority), "DEFBIND": string(cmp.Or(q.Binding, cluster.BindOpen)),
			"DEFPRTY": number(q.DefaultPriority), "DEFPSIST": pick(q.DefaultPersistent, "YES", "NO"),
			"DESCR": q.Description, "PUT": pick(q.PutDisabled, "DISABLED", "ENABLED"),
			"ADDRESS": q.Address, "ROUTING": pick(q.Multicast, "MULTICAST", "ANYCAST"), "FILTER": q.Filter,
			"IPPROCS": pick(instance.Consumers < 0, "", number(instance.Consumers)),
		}
		records = append(records, mqsc.Object{Kind: mqsc.KindQCluster, Name: q.Name, Values: v.at("CLUSDATE", "CLUSTIME", instance.Updated)})
	}
	return records
}
