package doctor

import "github.com/siding-mq/siding/qmgr/internal/explain"

const checkMaintenance Check = "maintenance"

// maintenance finds what an operator has turned off, and may have forgotten.
func (e *examination) maintenance() {
	left := func(format string, args ...any) *Finding {
		f := e.find(checkMaintenance, Warning, format, args...)
		f.Key, f.Advice = f.Explanation, "Once that is no longer needed, undo it."
		return f
	}
	if e.Directory.Draining() {
		clients := ""
		if e.MovingClients {
			clients = ", and turns its AMQP clients away"
		}
		left("%s is draining, so it gets no messages that can go elsewhere%s.", e.name, clients).Run(e.name, "RESUME QMGR")
	}
	for _, member := range e.Members() {
		if member.Definition == explain.OwnReceiver && member.Suspended {
			left("%s is suspended from cluster %s.", e.name, member.Cluster).Run(e.name, "RESUME QMGR CLUSTER('%s')", member.Cluster)
		}
	}
	for _, name := range e.Channels.StoppedChannels() {
		left("Channel %s is stopped on %s.", name, e.name).Run(e.name, "START CHANNEL('%s')", name)
	}
}
