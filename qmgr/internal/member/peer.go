package member

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
)

// queuesPerNews is the size at which news is split, to stay within a frame.
const queuesPerNews = 20000

// News is what two directories tell each other.
type News struct {
	Summary *summary         `json:",omitempty"`
	Changes []cluster.Change `json:",omitempty"`
	// Demand, if present, is the whole of the sender's, by queue.
	Demand map[string]cluster.Demand `json:",omitzero"`
	// Refusal says why the other end's own record was not taken.
	Refusal string `json:",omitempty"`
}

// summary lists the version of each record that a directory has. It opens an exchange,
// and is sent again when one end finds that it has missed a change.
type summary struct {
	Clusters   []string
	Repository []string `json:",omitempty"`
	Holds      []recordVersion
	// Ask requests the other end's summary.
	Ask bool `json:",omitempty"`
}

type recordVersion struct {
	cluster.Key
	cluster.Stamp
	// Partial means that the copy is not Complete. An older release never says so.
	Partial bool `json:",omitempty"`
}

// Peer is the exchange of records over one connection. It runs both ways,
// whichever end dialled.
type Peer struct {
	// Demand is the peer's consumers, by queue. It is nil until the peer has said.
	Demand map[string]cluster.Demand

	directory *Directory
	name      string
	member    cluster.QMID
	send      func([]byte)

	// clusters are the peer's, and versions has the stamp of each record that it is known to have.
	clusters []string
	versions map[cluster.Key]cluster.Stamp
	// bases has the records that the peer is known to hold, to send differences from.
	bases map[cluster.Key]*cluster.Record
	// partial has those that it holds as an older release relayed or stored them. They are sent again, whole.
	partial map[cluster.Key]bool
}

// Connect starts an exchange with a member.
func (d *Directory) Connect(name string, member cluster.QMID, send func([]byte)) *Peer {
	p := &Peer{directory: d, name: name, member: member, send: send, versions: map[cluster.Key]cluster.Stamp{}, bases: map[cluster.Key]*cluster.Record{}, partial: map[cluster.Key]bool{}}
	d.peers[p] = struct{}{}
	p.sendSummary(false)
	return p
}

// Close ends the exchange.
func (p *Peer) Close() { delete(p.directory.peers, p) }

// Advertise tells the peer the whole of this queue manager's demand, which must not be nil.
func (p *Peer) Advertise(demand map[string]cluster.Demand) { p.sendNews(News{Demand: demand}) }

func (p *Peer) sendNews(n News) {
	payload, err := json.Marshal(toWire.news(n))
	if err != nil {
		p.directory.log.Error("cannot encode cluster records", "error", err)
		return
	}
	p.send(payload)
}

func (p *Peer) sendSummary(ask bool) {
	d := p.directory
	s := &summary{Clusters: d.clusters, Ask: ask}
	for _, name := range d.clusters {
		if d.IsRepository(name) {
			s.Repository = append(s.Repository, name)
		}
	}
	for k, r := range d.records {
		s.Holds = append(s.Holds, recordVersion{k, r.Stamp, !r.Complete})
	}
	p.sendNews(News{Summary: s})
}

// sendChanges sends what the peer lacks: own records, the peer's own, and as a repository everyone's.
func (p *Peer) sendChanges() {
	d := p.directory
	if d.blocked[p.name] != nil {
		return
	}
	var changes []cluster.Change
	for k, r := range d.records {
		shared := k.Member == d.self || k.Member == p.member || d.IsRepository(k.Cluster)
		completes := r.Complete && p.partial[k] && !p.versions[k].After(r.Stamp)
		if !shared || isStub(r) || !slices.Contains(p.clusters, k.Cluster) || !r.After(p.versions[k]) && !completes {
			continue
		}
		if completes {
			delete(p.bases, k)
		}
		changes = append(changes, r.Since(p.bases[k]))
		p.versions[k], p.bases[k], p.partial[k] = r.Stamp, r, !r.Complete
	}
	// Removals go first, since they free the names that their successors use.
	slices.SortStableFunc(changes, func(a, b cluster.Change) int { return len(a.Receivers) - len(b.Receivers) })
	start, queues := 0, 0
	for i, change := range changes {
		queues += len(change.Queues)
		if queues >= queuesPerNews || i == len(changes)-1 {
			p.sendNews(News{Changes: changes[start : i+1]})
			start, queues = i+1, 0
		}
	}
}

// Decode reads what a peer's directory sent. It needs no lock.
func Decode(payload []byte) (*News, error) {
	var n News
	if err := json.Unmarshal(payload, &n); err != nil {
		return nil, fmt.Errorf("unreadable cluster records: %w", err)
	}
	n = fromWire.news(n)
	return &n, nil
}

// Selectors returns the filters and consumers' selectors that the news holds.
func (n *News) Selectors() (texts []string) {
	for _, d := range n.Demand {
		texts = append(texts, d.Selectors...)
	}
	for _, change := range n.Changes {
		for _, q := range change.Queues {
			if q.Filter != "" {
				texts = append(texts, q.Filter)
			}
		}
	}
	return texts
}

// Receive takes the peer's news. An error should end the connection.
func (p *Peer) Receive(n *News) error {
	if cause := p.directory.blocked[p.name]; cause != nil {
		return cause
	}
	if n.Refusal != "" {
		p.directory.noteProblem(p.directory.self, n.Refusal)
	}
	if n.Demand != nil {
		before := p.Demand
		p.Demand = n.Demand
		p.directory.watcher.PeerDemandChanged(before, n.Demand)
	}
	if n.Summary != nil {
		p.receiveSummary(n.Summary)
	}
	return p.apply(n.Changes)
}

func (p *Peer) receiveSummary(s *summary) {
	d := p.directory
	p.clusters = s.Clusters
	clear(p.versions)
	clear(p.bases)
	clear(p.partial)
	for _, h := range s.Holds {
		p.partial[h.Key] = h.Partial
		p.noteVersion(h.Key, h.Stamp)
	}
	if s.Ask {
		p.sendSummary(false)
	}
	for _, name := range s.Repository {
		repositoriesToo, refreshing := d.refreshing[name]
		if !refreshing {
			continue
		}
		delete(d.refreshing, name)
		for k, r := range d.records {
			if _, listed := p.versions[k]; !listed && k.Cluster == name && k.Member != d.self && (repositoriesToo || !r.Repository) {
				d.forget(k)
			}
		}
		d.tellWatcher()
	}
	p.sendChanges()
}

// noteVersion records that the peer has a version of a record.
func (p *Peer) noteVersion(k cluster.Key, stamp cluster.Stamp) {
	if p.versions[k].After(stamp) {
		return
	}
	p.versions[k] = stamp
	delete(p.bases, k)
	for _, r := range []*cluster.Record{p.directory.ownAtStart[k], p.directory.records[k]} {
		if r != nil && r.Stamp == stamp && stamp.Version != 0 {
			p.bases[k] = r
		}
	}
}

func (p *Peer) apply(changes []cluster.Change) (err error) {
	d := p.directory
	changed, gap := false, false
	for _, change := range changes {
		if !wellFormed(change) {
			err = fmt.Errorf("a malformed cluster record for %q", change.Name)
			break
		}
		old := d.records[change.Key]
		completes := old != nil && change.Stamp == old.Stamp && change.Complete && !old.Complete
		switch {
		case change.Member == d.self:
			changed = d.reconcileOwn(change.Header) || changed
		case d.ignores(change), d.fromSuperseded(change.Header):
		case slices.Contains(d.clusters, change.Cluster) && (old == nil || change.After(old.Stamp) || completes):
			r, fits := applyTo(old, change)
			if !fits {
				r, fits = change.Apply(d.refused[change.Key])
			}
			if !fits {
				gap = true
			} else if clash := d.accept(r); clash == nil {
				changed, gap = true, gap || r.Complete != change.Complete
			} else if r.Member == p.member && (old == nil || old.Removed) {
				err = clash
			} else if r.Member == p.member {
				// A member in good standing keeps its channel and its last good record.
				p.sendNews(News{Refusal: clash.Error()})
			}
		}
		p.noteVersion(change.Key, change.Stamp)
	}
	if gap {
		p.sendSummary(false)
	}
	if changed {
		d.announceRecords()
	}
	return err
}

// applyTo is change.Apply, except that a change of the header alone costs nothing for each queue.
func applyTo(old *cluster.Record, change cluster.Change) (*cluster.Record, bool) {
	if old == nil || change.Base == (cluster.Stamp{}) || len(change.Queues)+len(change.Withdrawn) > 0 {
		return change.Apply(old)
	}
	next, fits := change.Apply(&cluster.Record{Header: old.Header})
	if fits {
		next.Queues = old.Queues
	}
	return next, fits
}

func wellFormed(c cluster.Change) bool {
	return PlainName(c.Cluster) && PlainName(string(c.Member)) && PlainName(c.Name) &&
		!slices.ContainsFunc(c.Receivers, func(r cluster.Receiver) bool { return !PlainName(r.Name) || r.Weight == 0 }) &&
		!slices.ContainsFunc(c.Queues, func(q cluster.Queue) bool {
			isTopic := q.Multicast && mqsc.CheckTopicString(q.Address) == nil
			return !PlainQueueName(q.Name) || !PlainQueueName(q.BoundTo()) && !isTopic || q.DefaultPriority > 9
		}) &&
		len(c.Topics) <= catalog.MaxClusterTopics && !slices.ContainsFunc(c.Topics, func(t cluster.Topic) bool { return !PlainName(t.Name) })
}
