package simulation

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
)

// view is what a member has stored of the cluster's records, its own too. Decisions are
// judged by these, and not by anything that the router has worked out from them.
type view struct {
	members   map[cluster.QMID]cluster.Header
	instances map[instanceKey]cluster.Queue
}

type instanceKey struct {
	member cluster.QMID
	queue  string
}

// note applies a change to a named record, and reports whether it completes a change to the view: a member's header follows its queues.
func (v view) note(c store.RecordChange) bool {
	switch words := strings.Fields(c.Name); {
	case words[0] == "instance" && c.Value == nil:
		delete(v.instances, instanceKey{cluster.QMID(words[2]), words[3]})
	case words[0] == "instance":
		v.instances[instanceKey{cluster.QMID(words[2]), words[3]}] = decode[cluster.Queue](c.Value)
	case words[0] == "member" && c.Value == nil:
		delete(v.members, cluster.QMID(words[2]))
		return true
	case words[0] == "member":
		v.members[cluster.QMID(words[2])] = decode[cluster.Header](c.Value)
		return true
	}
	return false
}

// decision is the choice of an instance for a copy.
type decision struct {
	id audit.ID
	instanceKey
}

// decided notes a choice, to be judged at the end of the batch.
func (r *run) decided(c *messageCopy, at place) {
	// The mode and CLWLUSEQ come before rank.
	if !at.lane && (r.useLocal || strings.HasPrefix(r.mode, "OFF")) || r.altering > 0 {
		return
	}
	if !at.lane {
		at.member = r.qmid
	}
	r.witness.decisions = append(r.witness.decisions, decision{c.id, instanceKey{at.member, at.queue}})
}

// judge applies a batch's records to the view, and gives its decisions to the audit. A batch does not say
// whether a decision came before or after a change to the view, so one that was right in any of its views passes.
func (r *run) judge(decisions []decision, records []store.RecordChange) {
	passes := func(d decision) bool {
		chosen, rivals, known := r.contest(d)
		if slices.ContainsFunc(rivals, func(rival audit.Instance) bool { return rival.Outranks(chosen) }) {
			return false
		}
		if known {
			r.audit.Routed(d.id, chosen, rivals)
		}
		return true
	}
	decisions = slices.DeleteFunc(decisions, passes)
	for _, c := range records {
		if r.disk.view.note(c) {
			decisions = slices.DeleteFunc(decisions, passes)
		}
	}
	for _, d := range decisions {
		chosen, rivals, _ := r.contest(d)
		r.logf("BREACH, outranked: message %d", d.id)
		r.audit.Routed(d.id, chosen, rivals)
	}
}

// contest returns the chosen instance, if the view has it, and those that it had to match in rank.
func (r *run) contest(d decision) (chosen audit.Instance, rivals []audit.Instance, known bool) {
	v := r.disk.view
	for member, header := range v.members {
		q, hosted := v.instances[instanceKey{member, d.queue}]
		if !hosted || header.Removed || len(header.Receivers) == 0 {
			continue
		}
		instance := audit.Instance{Name: header.Name, ChannelRank: header.Receivers[0].Rank, QueueRank: q.Rank}
		switch {
		case member == d.member:
			chosen, known = instance, true
		case q.PutDisabled, header.Draining && !v.members[d.member].Draining:
		case member != r.qmid && r.siteOf[member].refusing[d.queue]:
		default:
			rivals = append(rivals, instance)
		}
	}
	if !known {
		return chosen, nil, false
	}
	return chosen, rivals, true
}

// mayRefuse notes that the site's queue is about to be put-disabled. Other members pass over an instance that has refused
// a message, whatever its rank, and nothing shows from outside when they do. So it no longer counts as a rival of theirs.
func (s *site) mayRefuse(queue string) { s.refusing[queue] = true }
