package admin

import (
	"fmt"
	"net"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

var openOptions = map[qmgr.HandleUse]string{qmgr.ForPut: "MQOO_OUTPUT", qmgr.ForGet: "MQOO_INPUT_AS_Q_DEF", qmgr.ForBrowse: "MQOO_BROWSE"}

func connectionValues(c qmgr.ConnectionStatus, recordType string) values {
	v := values{"TYPE": recordType, "APPLTAG": c.Application, "CHANNEL": c.Channel, "CONNAME": "", "USERID": c.User}
	if host, port, err := net.SplitHostPort(c.Address); err == nil {
		v["CONNAME"] = fmt.Sprintf("%s(%s)", host, port)
	}
	return v
}

func (a *Admin) connections(command *mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	wanted := command.Option("TYPE")
	for _, c := range a.manager.Connections() {
		if wanted != "HANDLE" {
			v := connectionValues(c, "CONN").at("CONNDA", "CONNTI", c.Started)
			v["DOOR"], v["HANDLES"], v["SSLPEER"] = string(c.Door), number(len(c.Handles)), c.Subject
			records = append(records, mqsc.Object{Kind: mqsc.KindConn, Name: c.ID, Values: v})
		}
		if wanted == "CONN" {
			continue
		}
		for _, h := range c.Handles {
			v := connectionValues(c, "HANDLE")
			v["OBJNAME"], v["OPENOPTS"] = h.Name, openOptions[h.Use]
			records = append(records, mqsc.Object{Kind: mqsc.KindConn, Name: c.ID, Values: v})
		}
	}
	return records
}

// queuesOrHandles gives handles only when a TYPE is asked for, which then selects among both.
func (a *Admin) queuesOrHandles(command *mqsc.Command) []mqsc.Object {
	records := a.queueStatuses(command)
	if !command.Gives("TYPE") {
		return records
	}
	for _, c := range a.manager.Connections() {
		for _, h := range c.Handles {
			if len(h.Queues) == 0 {
				// It puts to an alias, or to a queue elsewhere.
				h.Queues = []string{h.Name}
			}
			for _, name := range h.Queues {
				queue, _ := a.manager.Object(mqsc.FamilyQueue, name)
				sharing := pick(queue.Text("SHARE") == "NO" || queue.Text("DEFSOPT") == "EXCL", "EXCL", "SHARED")
				v := connectionValues(c, "HANDLE")
				v["CONN"], v["INPUT"] = c.ID, pick(h.Use == qmgr.ForGet, sharing, "NO")
				v["BROWSE"], v["OUTPUT"] = pick(h.Use == qmgr.ForBrowse, "YES", "NO"), pick(h.Use == qmgr.ForPut, "YES", "NO")
				records = append(records, mqsc.Object{Kind: mqsc.KindQStatus, Name: name, Values: v})
			}
		}
	}
	return records
}
