// Package member keeps the records of a queue manager's clusters current: its
// own, which it publishes, and the others', which it learns and passes on.
//
// Each record has one owner and only ever moves to a newer stamp. No two live
// members share a name or a receiver's name. A removed member leaves a small
// record that says so, or a repository that had been away would bring it back.
// The caller holds the queue manager's lock; the directory commits its own writes.
package member

import (
	"cmp"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const (
	headerTable store.Table[storedHeader]  = "member"
	queueTable  store.Table[cluster.Queue] = "instance"
)

type storedHeader struct {
	cluster.Header
	Updated time.Time
}

// Watcher is told what the directory finds.
type Watcher interface {
	// RecordsChanged follows any change to a record.
	RecordsChanged(Changes)
	// PeerDemandChanged follows a change to a peer's demand. Before is nil if it had told of none.
	PeerDemandChanged(before, after map[string]cluster.Demand)
	// Challenged says that a newcomer claims a member's name. Whoever answers at the member's address has it.
	Challenged(cluster.QMID)
}

// Directory is the records that one queue manager holds.
type Directory struct {
	// Serial returns a number that no earlier local queue of that name had. It must be set before Publish.
	Serial func(queue string) uint64
	// Release is the version of this queue manager's program. It too must be set before Publish.
	Release string

	name    string
	self    cluster.QMID
	store   *store.Store
	catalog *catalog.Catalog
	policy  func() *auth.Policy
	log     *slog.Logger
	watcher Watcher

	records map[cluster.Key]*cluster.Record
	updated map[cluster.Key]time.Time
	untold  Changes
	// ownAtStart has this queue manager's own records as they were stored. A start renews them, and a peer that holds these needs only the difference.
	ownAtStart map[cluster.Key]*cluster.Record
	// refused holds records that clash with a live one, in case that one goes.
	refused  map[cluster.Key]*cluster.Record
	problems map[cluster.QMID]string
	// clusters are those that this queue manager has a channel in, or is a repository for.
	clusters []string
	// evictions has, for each cluster from which an operator removed this queue
	// manager, the Joined stamp of the membership that ended.
	evictions map[string]int64
	// refreshing has the clusters in which REFRESH CLUSTER waits for a repository's summary.
	// The value is true for REPOS(YES), which may forget repositories too.
	refreshing map[string]bool
	peers      map[*Peer]struct{}
	draining   bool
	// sightings and blocked are by member name. Blocked has the cause, or nil.
	sightings map[string]sighting
	blocked   map[string]error
	// lineage and replicated are this queue manager's own, and groups has the others'.
	lineage    []uint64
	replicated bool
	groups     map[cluster.QMID]peerGroup
}

// Load reads the stored records. Policy returns the rules in force; call RulesChanged after they change.
func Load(name string, self cluster.QMID, s *store.Store, c *catalog.Catalog, policy func() *auth.Policy, w Watcher, log *slog.Logger) (*Directory, error) {
	d := &Directory{
		name: name, self: self, store: s, catalog: c, policy: policy, watcher: w, log: log,
		records: map[cluster.Key]*cluster.Record{}, updated: map[cluster.Key]time.Time{},
		ownAtStart: map[cluster.Key]*cluster.Record{}, refused: map[cluster.Key]*cluster.Record{}, problems: map[cluster.QMID]string{},
		evictions: map[string]int64{}, refreshing: map[string]bool{}, peers: map[*Peer]struct{}{},
		sightings: map[string]sighting{}, blocked: map[string]error{}, groups: map[cluster.QMID]peerGroup{},
	}
	byName := map[string]*cluster.Record{}
	err := headerTable.Load(s, func(name string, h storedHeader) {
		byName[name] = &cluster.Record{Header: h.Header, Queues: map[string]cluster.Queue{}}
		d.records[h.Key], d.updated[h.Key] = byName[name], h.Updated
		if h.Member == self {
			d.ownAtStart[h.Key] = byName[name]
		}
	})
	if err != nil {
		return nil, err
	}
	err = queueTable.Load(s, func(name string, q cluster.Queue) {
		if r := byName[strings.TrimSuffix(name, " "+q.Name)]; r != nil {
			q = fromWire.queue(q)
			r.Queues[q.Name] = q
		}
	})
	d.clusters = d.ownClusters()
	return d, cmp.Or(err, d.loadLineages(),
		drainTable.Load(s, func(_ string, draining bool) { d.draining = draining }),
		sightingTable.Load(s, func(name string, seen sighting) {
			d.sightings[name] = seen
			d.blocked[name] = d.blockCause(name)
		}))
}

func storedName(k cluster.Key) string { return k.Cluster + " " + string(k.Member) }

// put replaces a record, and stores only the queues that differ.
func (d *Directory) put(r *cluster.Record) {
	old := d.records[r.Key]
	d.write(old, r.Since(old))
	d.records[r.Key], d.updated[r.Key] = r, time.Now()
	headerTable.Save(d.store, storedName(r.Key), storedHeader{r.Header, d.updated[r.Key]})
	d.followLineage(r.Member, old, r)
	d.store.Commit()
}

// forget drops a record without saying that its member is gone.
func (d *Directory) forget(k cluster.Key) {
	old := d.records[k]
	empty := cluster.Record{Header: old.Header}
	d.write(old, empty.Since(old))
	d.untold.OnlyQueues = false
	headerTable.Delete(d.store, storedName(k))
	delete(d.records, k)
	delete(d.updated, k)
	d.followLineage(k.Member, old, nil)
	d.store.Commit()
}

func (d *Directory) write(old *cluster.Record, change cluster.Change) {
	k := change.Key
	for _, q := range change.Queues {
		queueTable.Save(d.store, storedName(k)+" "+ToWire(q.Name), toWire.queue(q))
	}
	for _, queue := range change.Withdrawn {
		queueTable.Delete(d.store, storedName(k)+" "+ToWire(queue))
	}
	d.noteChange(old, change)
}

// Live yields the records of the members of this queue manager's clusters, its own too.
func (d *Directory) Live() iter.Seq[*cluster.Record] {
	return func(yield func(*cluster.Record) bool) {
		for r := range maps.Values(d.records) {
			if !r.Removed && slices.Contains(d.clusters, r.Cluster) && !yield(r) {
				return
			}
		}
	}
}

// Sorted returns Live by name and cluster.
func (d *Directory) Sorted() []*cluster.Record {
	return slices.SortedFunc(d.Live(), func(a, b *cluster.Record) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster))
	})
}

// Named returns a live record of the member with that name, or nil.
func (d *Directory) Named(name string) *cluster.Record {
	for r := range d.Live() {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// Updated returns when a record last changed here.
func (d *Directory) Updated(k cluster.Key) time.Time { return d.updated[k] }

// Problem returns why a member is blocked, or else the last clash or refusal that concerns it, or "".
func (d *Directory) Problem(member cluster.QMID) string {
	if cause := d.blocked[d.NameOf(member)]; cause != nil {
		return cause.Error()
	}
	return d.problems[member]
}

// Current returns the QMID that stands for a member now, which differs if it has
// been rebuilt, and reports whether that one has been removed.
func (d *Directory) Current(member cluster.QMID) (current cluster.QMID, removed bool) {
	for range len(d.records) {
		var last *cluster.Record
		for _, r := range d.allRecordsOf(member) {
			if !r.Removed {
				return member, false
			}
			last = r
		}
		if last == nil || last.Successor == "" {
			return member, last != nil
		}
		member = last.Successor
	}
	return member, false
}

// Whole returns a live record, unless a block has dropped its queues. It may be nil.
func (d *Directory) Whole(k cluster.Key) *cluster.Record {
	if r := d.records[k]; r != nil && !r.Removed && !isStub(r) && slices.Contains(d.clusters, k.Cluster) {
		return r
	}
	return nil
}

// Of returns a member's live records.
func (d *Directory) Of(member cluster.QMID) []*cluster.Record {
	return slices.DeleteFunc(d.allRecordsOf(member), func(r *cluster.Record) bool { return r.Removed })
}

func (d *Directory) allRecordsOf(member cluster.QMID) []*cluster.Record {
	var records []*cluster.Record
	for _, name := range d.clusters {
		if r := d.records[cluster.Key{Cluster: name, Member: member}]; r != nil {
			records = append(records, r)
		}
	}
	return records
}

// IsRepository reports whether this queue manager is a full repository for a cluster.
func (d *Directory) IsRepository(name string) bool {
	return slices.Contains(d.catalog.Manager.Repositories, name)
}

// NameOf returns a member's name, also once it has been removed.
func (d *Directory) NameOf(member cluster.QMID) string {
	for _, r := range d.allRecordsOf(member) {
		return r.Name
	}
	return ""
}
