package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// Definition says where a cluster channel came from: its DEFTYPE.
type Definition string

// The definitions.
const (
	ByHand      Definition = "CLUSSDR"
	Automatic   Definition = "CLUSSDRA"
	Both        Definition = "CLUSSDRB"
	OwnReceiver Definition = "CLUSRCVR"
)

// MemberStatus describes one receiver of one member of a cluster.
type MemberStatus struct {
	Name, QMID, Cluster   string
	Receiver              cluster.Receiver
	Definition            Definition
	TransmitQueue         string
	Repository, Suspended bool
	Draining              bool
	State                 peer.State
	Updated               time.Time
	Problem               string
	// Release is blank if it is not known.
	Release string
}

// Members returns what is known of the clusters' members, this queue manager included.
func (v *View) Members() []MemberStatus {
	var all []MemberStatus
	for _, r := range v.Directory.Sorted() {
		for _, receiver := range r.Receivers {
			status := MemberStatus{
				Name: r.Name, QMID: string(r.Member), Cluster: r.Cluster, Receiver: receiver, Definition: OwnReceiver,
				Repository: r.Repository, Suspended: r.Suspended, Draining: r.Draining, State: v.Channels.ReceiverState(receiver.Name),
				Updated: v.Directory.Updated(r.Key), Problem: v.Directory.Problem(r.Member), Release: r.Release,
			}
			if s := v.Channels.Sender(receiver.Name); s != nil && r.Member != v.Self {
				status.State, status.Problem, status.Definition = s.State(), cmp.Or(status.Problem, s.Status().Problem), Automatic
				status.TransmitQueue = v.Catalog.TransmitQueueFor(s.Name())
				status.Release = cmp.Or(s.Status().Link.Release, r.Release)
				if s.Definition() != nil {
					status.Definition = Both
				}
			}
			all = append(all, status)
		}
	}
	for s := range v.Channels.Senders() {
		if defined := s.Definition(); s.Member() == nil && defined != nil && !s.Direct() && (!defined.Contact || s.Link() == nil) {
			all = append(all, MemberStatus{
				Name: "SYSTEM.TEMPQMGR." + defined.Conname, Cluster: strings.Join(defined.Clusters, ","), Receiver: defined.Receiver,
				Definition: ByHand, TransmitQueue: v.Catalog.TransmitQueueFor(s.Name()), Repository: true, State: s.State(), Problem: s.Status().Problem,
			})
		}
	}
	slices.SortStableFunc(all, func(a, b MemberStatus) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// ClusterQueue is one advertised instance of a queue.
type ClusterQueue struct {
	Cluster, Manager, QMID string
	Queue                  cluster.Queue
	Updated                time.Time
	// Consumers is -1 if it is not known, because no channel to the host is running.
	Consumers int
}

// ClusterQueues returns the advertised instances, this queue manager's included, by member.
func (v *View) ClusterQueues() []ClusterQueue {
	var all []ClusterQueue
	for _, r := range v.Directory.Sorted() {
		for q := range pace.InSteps(v.Lock, maps.Values(r.Queues)) {
			all = append(all, ClusterQueue{r.Cluster, r.Name, string(r.Member), q, v.Directory.Updated(r.Key), v.consumers(r, q.Name)})
		}
	}
	return all
}

func (v *View) consumers(host *cluster.Record, name string) int {
	if host.Member == v.Self {
		if q := v.Queues.Get(name); q != nil {
			return q.Status().Consumers
		}
		return 0 // an alias
	}
	for _, receiver := range host.Receivers {
		if demand := v.Channels.Demand(receiver.Name); demand != nil {
			return demand[name].Consumers
		}
	}
	return -1
}
