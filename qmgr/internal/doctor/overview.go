package doctor

import "github.com/siding-mq/siding/qmgr/internal/replica"

// Overview is the state of a member that is worth showing even when nothing is wrong. Its size does not follow the member's load.
type Overview struct {
	// Parked counts the messages that something keeps on its transmission queues.
	Parked int `json:"parked"`
	// Instances is empty unless it is replicated.
	Instances []Instance `json:"instances,omitempty"`
}

// Instance is one copy of a replicated member.
type Instance struct {
	Name      string            `json:"name"`
	Role      replica.Role      `json:"role"`
	Condition replica.Condition `json:"condition"`
	InSync    bool              `json:"inSync"`
	// LagBytes is about how much it lacks: of the log, or of the store while it is being refilled.
	LagBytes int64 `json:"lagBytes"`
}

// OverviewOf sums a queue manager up. It may release the lock.
func OverviewOf(p Patient) *Overview {
	o := &Overview{Instances: InstancesOf(p.Group)}
	for _, s := range p.Transmissions() {
		if s.Parked() {
			o.Parked += s.Total()
		}
	}
	return o
}

// InstancesOf describes a group's instances, in their order, and none for nil. It needs no lock.
func InstancesOf(group *replica.Status) (all []Instance) {
	if group == nil {
		return nil
	}
	for _, i := range group.Instances {
		all = append(all, Instance{i.Name, i.Role, i.Condition, i.InSync, max(i.BacklogBytes, i.Refill.TotalBytes-i.Refill.DoneBytes)})
	}
	return all
}
