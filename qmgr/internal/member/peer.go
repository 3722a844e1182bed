package member

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/siding-mq/siding/cluster"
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

// summary lists what a directory holds. It opens an exchange, and mends one that has a gap.
type summary struct {
	Clusters   []string
	Repository []string `json:",omitempty"`
	Holds      []holding
	// Ask requests the other end's summary.
	Ask bool `json:",omitempty"`
}

type holding struct {
	cluster.Key
	cluster.Stamp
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

	clusters []string
	holds    map[cluster.Key]cluster.Stamp
	// bases has the records that the peer is known to hold, to send differences from.
	bases map[cluster.Key]*cluster.Record
}

// Connect starts an exchange with a member.
func (d *Directory) Connect(name string, member cluster.QMID, send func([]byte)) *Peer {
	p := &Peer{directory: d, name: name, member: member, send: send, holds: map[cluster.Key]cluster.Stamp{}, bases: map[cluster.Key]*cluster.Record{}}
	d.peers[p] = struct{}{}
	p.summarise(false)
	return p
}

// Close ends the exchange.
func (p *Peer) Close() { delete(p.directory.peers, p) }

// Advertise tells the peer the whole of this queue manager's demand, which must not be nil.
func (p *Peer) Advertise(demand map[string]cluster.Demand) { p.tell(News{Demand: demand}) }

func (p *Peer) tell(n News) {
	payload, err := json.Marshal(n)
	if err != nil {
		p.directory.log.Error("cannot encode cluster records", "error", err)
		return
	}
	p.send(payload)
}

func (p *Peer) summarise(ask bool) {
	d := p.directory
	s := &summary{Clusters: d.clusters, Ask: ask}
	for _, name := range d.clusters {
		if d.IsRepository(name) {
			s.Repository = append(s.Repository, name)
		}
	}
	for k, r := range d.records {
		s.Holds = append(s.Holds, holding{k, r.Stamp})
	}
	p.tell(News{Summary: s})
}

// push sends what the peer lacks: own records, the peer's own, and as a repository everyone's.
func (p *Peer) push() {
	d := p.directory
	if d.blocked[p.name] != nil {
		return
	}
	var changes []cluster.Change
	for k, r := range d.records {
		shared := k.Member == d.self || k.Member == p.member || d.IsRepository(k.Cluster)
		if !shared || isStub(r) || !slices.Contains(p.clusters, k.Cluster) || !r.After(p.holds[k]) {
			continue
		}
		changes = append(changes, r.Since(p.bases[k]))
		p.holds[k], p.bases[k] = r.Stamp, r
	}
	// Removals go first, since they free the names that their successors use.
	slices.SortStableFunc(changes, func(a, b cluster.Change) int { return len(a.Receivers) - len(b.Receivers) })
	start, queues := 0, 0
	for i, change := range changes {
		if queues += len(change.Queues); queues >= queuesPerNews || i == len(changes)-1 {
			p.tell(News{Changes: changes[start : i+1]})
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
		p.directory.complain(p.directory.self, n.Refusal)
	}
	if n.Demand != nil {
		p.Demand = n.Demand
		p.directory.watcher.PeerDemandChanged()
	}
	if n.Summary != nil {
		p.hear(n.Summary)
	}
	return p.apply(n.Changes)
}

func (p *Peer) hear(s *summary) {
	d := p.directory
	p.clusters = s.Clusters
	clear(p.holds)
	clear(p.bases)
	for _, h := range s.Holds {
		p.note(h.Key, h.Stamp)
	}
	if s.Ask {
		p.summarise(false)
	}
	for _, name := range s.Repository {
		repositoriesToo, refreshing := d.refreshing[name]
		if !refreshing {
			continue
		}
		delete(d.refreshing, name)
		for k, r := range d.records {
			if _, listed := p.holds[k]; !listed && k.Cluster == name && k.Member != d.self && (repositoriesToo || !r.Repository) {
				d.forget(k)
			}
		}
		d.watcher.RecordsChanged()
	}
	p.push()
}

// note records that the peer holds a version.
func (p *Peer) note(k cluster.Key, stamp cluster.Stamp) {
	if p.holds[k].After(stamp) {
		return
	}
	p.holds[k] = stamp
	delete(p.bases, k)
	if r := p.directory.records[k]; r != nil && r.Stamp == stamp && stamp.Version != 0 {
		p.bases[k] = r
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
		switch {
		case change.Member == d.self:
			changed = d.meetOwn(change.Header) || changed
		case d.drops(change):
		case slices.Contains(d.clusters, change.Cluster) && (old == nil || change.After(old.Stamp)):
			r, fits := change.Apply(old)
			if !fits {
				r, fits = change.Apply(d.refused[change.Key])
			}
			if !fits {
				gap = true
			} else if clash := d.accept(r); clash == nil {
				changed = true
			} else if r.Member == p.member && (old == nil || old.Removed) {
				err = clash
			} else if r.Member == p.member {
				// A member in good standing keeps its channel and its last good record.
				p.tell(News{Refusal: clash.Error()})
			}
		}
		p.note(change.Key, change.Stamp)
	}
	if gap {
		p.summarise(false)
	}
	if changed {
		d.changed()
	}
	return err
}

// plainName admits whatever MQSC does, and nothing that could split a stored key or a log line.
var plainName = regexp.MustCompile(`^[!-~]{1,255}$`)

// PlainName reports whether a peer's name for something is fit to store and show.
func PlainName(name string) bool { return plainName.MatchString(name) }

func wellFormed(c cluster.Change) bool {
	return PlainName(c.Cluster) && PlainName(string(c.Member)) && PlainName(c.Name) &&
		!slices.ContainsFunc(c.Receivers, func(r cluster.Receiver) bool { return !PlainName(r.Name) || r.Weight == 0 }) &&
		!slices.ContainsFunc(c.Queues, func(q cluster.Queue) bool {
			return !PlainName(q.Name) || !PlainName(q.BoundTo()) || q.DefaultPriority > 9
		})
}
