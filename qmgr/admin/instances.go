package admin

import (
	"fmt"
	"net"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

// showsInstances reports whether a command is DISPLAY QMSTATUS TYPE(NATIVEHA).
func showsInstances(c *mqsc.Command) bool {
	return c.Action() == "DISPLAY QMSTATUS" && c.Option("TYPE") == "NATIVEHA"
}

// logPosition writes an index of the log as IBM MQ writes a log sequence number, in four parts of 16 bits.
func logPosition(index uint64) string {
	return fmt.Sprintf("<%d:%d:%d:%d>", uint16(index>>48), uint16(index>>32), uint16(index>>16), uint16(index))
}

func kibibytes(bytes int64) string { return number((bytes + 1023) / 1024) }

// withGroup adds to the queue manager's own status, if it is replicated.
func (v values) withGroup(group *qmgr.GroupStatus) values {
	if group != nil {
		v["INSTANCE"], v["QUORUM"], v["GRPLSN"] = group.Self, fmt.Sprintf("%d/%d", group.InSync(), len(group.Instances)), logPosition(group.Committed)
	}
	return v
}

func instanceRecords(group *qmgr.GroupStatus) (records []mqsc.Object, err error) {
	if group == nil {
		return nil, reason.NotReplicated.Refuse("TYPE(NATIVEHA)", "siding run --instance makes it so")
	}
	for _, instance := range group.Instances {
		v := instanceValues(instance)
		v["LOCAL"] = pick(instance.Name == group.Self, "YES", "NO")
		if instance.Name == group.Self {
			v["GRPLSN"], v["TERM"] = logPosition(group.Committed), number(group.Term)
			v.withNonBlank(values{"EXPLAIN": group.Waiting})
		}
		if instance.Name == group.Self && group.Group != 0 {
			v["GROUPID"], v["HAINITL"] = group.Group.String(), logPosition(group.FormedIndex)
			v.at("HAINITDA", "HAINITTI", group.FormedAt)
		}
		records = append(records, mqsc.Object{Kind: mqsc.KindNativeHA, Name: instance.Name, Values: v})
	}
	return records, nil
}

func instanceValues(i replica.InstanceStatus) values {
	host, port, _ := net.SplitHostPort(i.Address) // it was checked when it was given
	v := values{
		"TYPE": "NATIVEHA", "NHATYPE": "INSTANCE", "ROLE": strings.ToUpper(string(i.Role)), "HASTATUS": strings.ToUpper(string(i.Condition)),
		"REPLADDR": host + "(" + port + ")", "ACKLSN": logPosition(i.Synced), "BACKLOG": kibibytes(i.BacklogBytes), "SYNCTIME": "",
		"INSYNC": pick(i.InSync, "YES", "NO"), "CONNACTV": pick(i.ConnectedToActive, "YES", "NO"), "CONNINST": pick(i.Connected, "YES", "NO"),
	}
	if !i.InSyncAt.IsZero() {
		v["SYNCTIME"] = i.InSyncAt.UTC().Format("2006-01-02T15:04:05.000000Z")
	}
	if i.Condition == replica.Rebasing {
		v["REFILLED"], v["REFILLSZ"] = kibibytes(i.Refill.DoneBytes), kibibytes(i.Refill.TotalBytes)
	}
	return v.withNonBlank(values{"VERSION": i.Release, "LASTERR": i.Problem})
}
