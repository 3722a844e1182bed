package doctor

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/explain"
)

// candidate is an advertised instance of a queue, with one receiver of its member.
type candidate struct {
	member   string
	queue    cluster.Queue
	receiver cluster.Receiver
}

// groups checks each set of instances that messages are shared among.
func (e *examination) groups(records []*cluster.Record) {
	groups := map[string][]candidate{}
	for _, r := range records {
		for _, q := range r.Queues {
			name := q.BoundTo()
			if q.Multicast {
				name += "::" + q.Name
			}
			for _, receiver := range r.Receivers {
				groups[name] = append(groups[name], candidate{r.Name, q, receiver})
			}
		}
	}
	// Thousands of queues may share one mistake, so those with the same one make one finding.
	faults := map[string]*fault{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for _, check := range []func([]candidate) *fault{channelRanks, queueRanks, boundWeights, modes} {
			if f := check(groups[name]); f != nil {
				key := string(f.check) + f.Explanation
				if faults[key] == nil {
					faults[key] = f
				} else {
					faults[key].Commands = append(faults[key].Commands, f.Commands...)
				}
				faults[key].names = append(faults[key].names, name)
			}
		}
	}
	for _, fault := range faults {
		f := e.find(fault.check, Warning, "For %s, %s", explain.Few(fault.names), fault.Explanation)
		slices.SortFunc(fault.Commands, func(a, b explain.Command) int {
			return cmp.Or(cmp.Compare(a.Manager, b.Manager), cmp.Compare(a.Text, b.Text))
		})
		f.Members, f.Advice, f.Commands = fault.Members, fault.Advice, slices.Compact(fault.Commands)
		f.Facts = fault.values
		if !fault.ofChannels {
			f.Facts = fmt.Sprintf("%s for %X", fault.values, sha256.Sum256([]byte(strings.Join(fault.names, "\n"))))
		}
	}
}

// fault is what is wrong with some groups.
type fault struct {
	check Check
	names []string
	// values says what differs, for every member. If that is a setting ofChannels, a further queue does not make it a new fault.
	values     string
	ofChannels bool
	explain.Diagnosis
}

func differ[T comparable](group []candidate, value func(*candidate) T) bool {
	return slices.ContainsFunc(group, func(c candidate) bool { return value(&c) != value(&group[0]) })
}

// newFault lists the members' values in place of the %s of an explanation.
func newFault[T comparable](check Check, group []candidate, value func(*candidate) T, explanation, advice string) *fault {
	f := &fault{check: check, Diagnosis: explain.Diagnosis{Advice: advice}}
	var values []string
	for _, c := range group {
		f.Members, values = append(f.Members, c.member), append(values, fmt.Sprintf("%v on %s", value(&c), c.member))
	}
	values = slices.Compact(values)
	setting, _, _ := strings.Cut(explanation, "%s")
	f.Explanation, f.values = fmt.Sprintf(explanation, explain.Few(values)), setting+strings.Join(slices.Sorted(slices.Values(values)), " and ")
	return f
}

const (
	rankFences  = ". Rank is a fence: while the highest is down its messages wait, and the others get none."
	usePriority = "To prefer one and fail over to the others, use CLWLPRTY instead."
)

// channelRanks finds CLWLRANK used where CLWLPRTY was probably meant. It says nothing if
// priorities are set too, since whoever set both knows the difference.
func channelRanks(group []candidate) *fault {
	rank := func(c *candidate) uint8 { return c.receiver.Rank }
	if !differ(group, rank) || differ(group, func(c *candidate) uint8 { return c.receiver.Priority }) {
		return nil
	}
	f := newFault("rank", group, rank, "the channels' CLWLRANK is %s"+rankFences, usePriority)
	f.ofChannels = true
	for _, c := range group {
		if rank(&c) != 0 || c.receiver.Priority != 0 {
			f.Run(c.member, "ALTER CHANNEL('%s') CHLTYPE(CLUSRCVR) CLWLRANK(0) CLWLPRTY(%d)", c.receiver.Name, rank(&c))
		}
	}
	return f
}

func queueRanks(group []candidate) *fault {
	rank := func(c *candidate) uint8 { return c.queue.Rank }
	if !differ(group, rank) || differ(group, func(c *candidate) uint8 { return c.queue.Priority }) {
		return nil
	}
	f := newFault("rank", group, rank, "the queues' CLWLRANK is %s"+rankFences, usePriority)
	for _, c := range group {
		if rank(&c) != 0 || c.queue.Priority != 0 {
			f.Run(c.member, "ALTER %s('%s') CLWLRANK(0) CLWLPRTY(%d)", explain.NounOf(&c.queue), c.queue.Name, rank(&c))
		}
	}
	return f
}

func boundWeights(group []candidate) *fault {
	weight := func(c *candidate) uint8 { return c.receiver.Weight }
	binds := func(c candidate) bool { return cmp.Or(c.queue.Binding, cluster.BindOpen) == cluster.BindOpen }
	if !differ(group, weight) || !differ(group, func(c *candidate) string { return c.member }) || !slices.ContainsFunc(group, binds) ||
		slices.ContainsFunc(group, func(c candidate) bool { return c.queue.Mode != cluster.Strict }) {
		return nil
	}
	f := newFault("defbind", group, weight, "CLWLWGHT is %s, but DEFBIND(OPEN) sends all of a producer's messages to one instance. The weights share out producers, not messages.", "Choose for each message.")
	for _, c := range group {
		if binds(c) {
			f.Run(c.member, "ALTER %s('%s') DEFBIND(NOTFIXED)", explain.NounOf(&c.queue), c.queue.Name)
		}
	}
	return f
}

func modes(group []candidate) *fault {
	group = slices.DeleteFunc(slices.Clone(group), func(c candidate) bool { return c.queue.Kind != cluster.LocalQueue })
	mode := func(c *candidate) cluster.Mode { return c.queue.Mode }
	if !differ(group, mode) {
		return nil
	}
	// STRICT is the default, so it loses a tie to a mode that somebody chose.
	votes, commonest := map[cluster.Mode]int{}, cluster.Strict
	for _, c := range group {
		votes[mode(&c)]++
		if votes[mode(&c)] > votes[commonest] || votes[mode(&c)] == votes[commonest] && commonest == cluster.Strict {
			commonest = mode(&c)
		}
	}
	f := newFault("modes", group, mode, "CLWLMODE is %s, so where a message goes depends on where it is put.", "Use one mode.")
	for _, c := range group {
		if mode(&c) != commonest {
			f.Run(c.member, "ALTER QLOCAL('%s') CLWLMODE(%v)", c.queue.Name, commonest)
		}
	}
	return f
}

// senderValues finds the workload values that were set on a CLUSSDR alone.
func (e *examination) senderValues() {
	for _, member := range e.Members() {
		if member.Definition != explain.Both && member.Definition != explain.ByHand {
			continue
		}
		r := member.Receiver
		defined, _ := e.Catalog.Object(mqsc.FamilyChannel, r.Name)
		var set, unset []string
		for _, each := range []struct {
			attr    mqsc.Attr
			inForce uint8
		}{{"CLWLRANK", r.Rank}, {"CLWLPRTY", r.Priority}, {"CLWLWGHT", r.Weight}, {"NETPRTY", r.NetPriority}} {
			initial := mqsc.Object{Kind: mqsc.KindClusSdr}.Int(each.attr)
			if value := defined.Int(each.attr); value != initial && (value != int(each.inForce) || member.Definition == explain.ByHand) {
				set, unset = append(set, fmt.Sprintf("%s(%d)", each.attr, value)), append(unset, fmt.Sprintf("%s(%d)", each.attr, initial))
			}
		}
		if len(set) == 0 {
			continue
		}
		f := e.find("clussdr", Warning, "CLUSSDR %s on %s has %s, to no effect: routing takes these from the CLUSRCVR at the other end.", r.Name, e.name, explain.Few(set))
		f.Key, f.Advice = r.Name+" values on "+e.name, "Set them there instead."
		if member.Definition == explain.Both {
			f.Members = append(f.Members, member.Name)
			f.Run(member.Name, "ALTER CHANNEL('%s') CHLTYPE(CLUSRCVR) %s", r.Name, strings.Join(set, " "))
		}
		f.Run(e.name, "ALTER CHANNEL('%s') CHLTYPE(CLUSSDR) %s", r.Name, strings.Join(unset, " "))
	}
}

// repositories finds the clusters whose members would learn of no changes while one full repository is down.
func (e *examination) repositories(records []*cluster.Record) {
	full, partial, serving := map[string][]string{}, map[string][]string{}, map[string]bool{}
	for _, r := range records {
		if r.Repository {
			full[r.Cluster], serving[r.Name] = append(full[r.Cluster], r.Name), true
		} else {
			partial[r.Cluster] = append(partial[r.Cluster], r.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(partial)) {
		others := partial[name]
		if len(full[name]) != 1 {
			continue
		}
		f := e.find("repository", Warning, "%s is the only full repository of cluster %s. While it is down no member can join, and none hears of a change.", full[name][0], name)
		f.Members, f.Advice = full[name], "Make another member one too; one that already serves a cluster needs REPOSNL."
		if i := slices.IndexFunc(others, func(member string) bool { return !serving[member] }); i >= 0 {
			f.Members, f.Advice = append(f.Members, others[i]), "Make another member one too."
			serving[others[i]] = true // a second REPOS would replace the first
			f.Run(others[i], "ALTER QMGR REPOS('%s')", name)
		}
	}
}
