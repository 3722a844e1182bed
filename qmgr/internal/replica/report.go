package replica

import (
	"cmp"
	"fmt"
	"strings"
)

// Status returns the group as this instance sees it.
func (n *Node) Status() Status {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.status()
}

// leaderReport returns the name and the last report of the leader, if that is another instance and is heard. The caller holds the lock.
func (n *Node) leaderReport() (string, *report) {
	for name, o := range n.others {
		if r := o.freshReport(); r != nil && r.Standings != nil && n.core != nil && (r.ID == n.core.leader || n.core.log.membership == nil) {
			return name, r
		}
	}
	return "", nil
}

// standings returns the leader's, or nil if none is known. The caller holds the lock.
func (n *Node) standings() []standing {
	if c := n.core; c.isAlive() && c.lead != nil && c.lead.established {
		return c.lead.standings()
	}
	if _, r := n.leaderReport(); r != nil {
		return r.Standings
	}
	return nil
}

func (n *Node) status() Status {
	s := Status{Self: n.seat.Self}
	own := n.ownReport()
	standings := own.Standings
	if name, r := n.leaderReport(); r != nil {
		standings = r.Standings
		if r.Active {
			s.Active = name
		}
	} else if own.Active {
		s.Active = s.Self
	}
	var m *membership
	if c := n.core; c.isAlive() {
		m, s.Term, s.Committed = c.log.membership, c.term, c.commit
	}
	if m != nil {
		s.Group, s.FormedAt, s.FormedIndex = m.Lineage.Current(), m.FormedAt, m.FormedIndex
	}
	for _, instance := range n.seat.Instances {
		s.Instances = append(s.Instances, n.statusOf(instance, &own, m, standings, s.Active))
	}
	if s.Active == "" {
		s.Waiting = n.whyWaiting(&s, m, standings != nil)
	}
	return s
}

func (n *Node) statusOf(instance Instance, own *report, m *membership, standings []standing, active string) InstanceStatus {
	s := InstanceStatus{Instance: instance, Role: Unknown, InSyncAt: n.inSyncAt[instance.Name]}
	r, about := own, n.about()
	if o := n.others[instance.Name]; o != nil {
		r, about = o.freshReport(), o.hello.About
		s.Problem = problemWith(o, own)
	}
	if member := m.named(instance.Name); member != nil {
		s.Votes, about = member.Votes && (r == nil || r.ID == member.ID), cmp.Or(about, member.About)
	}
	s.Listeners, s.Release, s.Connected = about.Listeners, about.Release, r != nil
	for _, standing := range standings {
		if standing.Name == instance.Name {
			s.InSync, s.ConnectedToActive, s.Synced, s.BacklogBytes = standing.InSync, standing.Heard, standing.Synced, standing.BacklogBytes
		}
	}
	if r != nil && standings == nil {
		s.Synced = r.Synced
	}
	if r != nil && r.Refill != nil {
		s.Refill = *r.Refill
		s.BacklogBytes += s.Refill.TotalBytes - s.Refill.DoneBytes
	}
	if instance.Name == active {
		s.Role = Active
	} else if active != "" && (s.ConnectedToActive || r == own) {
		s.Role = Replica
	}
	s.Condition = conditionOf(&s, r, standings != nil)
	return s
}

func problemWith(o *other, own *report) string {
	r := o.freshReport()
	switch {
	case o.problem != nil:
		return o.problem.Error()
	case r != nil && r.Holds == holdsGroup && own.Holds == holdsGroup && r.ID != 0 && own.ID != 0 && r.Lineage.Current() != own.Lineage.Current():
		return fmt.Sprintf("it is in another group, %v; run siding delete for the one that is not wanted, and start that again", r.Lineage.Current())
	}
	return ""
}

// conditionOf goes by an instance's report, which is nil if it is not heard.
func conditionOf(s *InstanceStatus, r *report, hasLeader bool) Condition {
	switch {
	case r == nil:
		return Disconnected
	case r.NoRoom:
		return DiskFull
	case r.Refill != nil:
		return Rebasing
	case r.Holds != holdsGroup || r.ID == 0:
		return Checking
	case r.Spare == 0:
		return DiskFull
	case !hasLeader:
		return Checking
	case !s.ConnectedToActive:
		return Partitioned
	case !s.InSync:
		return Synchronizing
	}
	return Normal
}

func (n *Node) whyWaiting(s *Status, m *membership, hasLeader bool) string {
	var absent []string
	voters, groupExists := 0, n.joined || hasLeader
	for _, o := range n.others {
		r := o.freshReport()
		groupExists = groupExists || r != nil && r.Holds == holdsGroup
	}
	for _, instance := range s.Instances {
		if !instance.Connected {
			absent = append(absent, instance.Name)
		} else if instance.Votes {
			voters++
		}
	}
	missing := ""
	if len(absent) > 0 {
		missing = "; it does not hear from " + strings.Join(absent, " and ")
	}
	switch {
	case m == nil && !groupExists:
		return "this instance is in no group yet, and one forms only when all its instances have met" + missing
	case m == nil:
		return "this instance has no store, and waits for a majority of the others to refill it" + missing
	case !hasLeader && voters <= len(m.confState().Voters)/2:
		return fmt.Sprintf("there is no majority: %d of %d voting instances are in touch%s; start the others or, if their stores are gone, see siding instance recover",
			voters, len(m.confState().Voters), missing)
	case !m.Serving:
		return "the group is forming, and is served once every instance votes" + missing
	case hasLeader:
		return "an instance is taking over"
	}
	return "an election is under way" + missing
}
