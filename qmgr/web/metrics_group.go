package web

import "github.com/siding-mq/siding/qmgr"

// Every instance of a replicated queue manager serves these. Prometheus keeps the label "instance" for itself.
var (
	isActive       = gauge("active", "1 if this instance is the active one, else 0.")
	groupActive    = gauge("group_active", "1 if this instance knows of an active one, else 0.")
	groupSize      = gauge("group_instances", "Instances that the queue manager has.")
	groupInSync    = gauge("group_in_sync_instances", "Instances that could take over, and the active one.")
	groupMajority  = gauge("group_majority_instances", "Instances that must have a commit.")
	groupTerm      = gauge("group_term", "A number that rises at each election.")
	groupCommitted = gauge("group_committed_index", "The last entry of the log that a majority has.")

	instanceInSync    = gauge("instance_in_sync", "1 if the instance could take over, or is active.", "name")
	instanceConnected = gauge("instance_connected", "1 if this instance hears from that one.", "name")
	instanceRefused   = gauge("instance_refused", "1 if this instance and that one refuse each other.", "name")
	instanceBacklog   = gauge("instance_backlog_bytes", "About how much of the log the instance lacks.", "name")
	instanceRefill    = gauge("instance_refill_remaining_bytes", "Bytes of messages that its refill has yet to bring, or 0.", "name")
)

// readGroup adds nothing for a queue manager that is not replicated.
func (r *readings) readGroup(group *qmgr.GroupStatus) {
	if group == nil {
		return
	}
	add(r, isActive, oneIf(group.Active == group.Self))
	add(r, groupActive, oneIf(group.Active != ""))
	add(r, groupSize, len(group.Instances))
	add(r, groupInSync, group.InSync())
	add(r, groupMajority, group.Majority())
	add(r, groupTerm, group.Term)
	add(r, groupCommitted, group.Committed)
	for _, instance := range group.Instances {
		add(r, instanceInSync, oneIf(instance.InSync), instance.Name)
		add(r, instanceConnected, oneIf(instance.Connected), instance.Name)
		add(r, instanceRefused, oneIf(instance.Problem != ""), instance.Name)
		add(r, instanceBacklog, instance.BacklogBytes, instance.Name)
		add(r, instanceRefill, instance.Refill.TotalBytes-instance.Refill.DoneBytes, instance.Name)
	}
}
