package simulation

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"math/bits"
	"reflect"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/durable"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/replica/replicatest"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// ledger is one group's log. An entry goes into it, and to the witness, when the first instance
// applies it. Every other instance must then apply the same, and hold the same at the same index.
type ledger struct {
	// lines[0] is the state in which the group was founded, at index base.
	lines []line
	base  uint64
	// whole means that every instance has voted, so that a commit needs a majority of them all.
	whole bool
	// proposals is by entry, and syncedBy has a bit for each instance that has synced an entry.
	proposals map[string]*proposal
	syncedBy  map[indexedEntry]uint
	// stores has the Raft id of each store that has been opened.
	stores map[uint64]bool
}

// line is an entry, and the site's disk once it has been applied.
type line struct {
	entry store.Entry
	after *disk
}

type indexedEntry struct {
	index uint64
	entry string
}

func (l *ledger) last() uint64 { return l.base + uint64(len(l.lines)) - 1 }

func (l *ledger) at(index uint64) line { return l.lines[index-l.base] }

// These are parts of the format of an instance's store.
const membershipRecord, lineageRecord = replica.MembershipTable + " ", string(replica.LineageTable) + " "

type (
	raftNote struct {
		ID, Base uint64
		Offset   int64
	}
	membership struct {
		Serving bool
		Members []struct {
			Name       string
			ID, Former uint64
			Votes      bool
		}
	}
)

// noteOf returns nil unless the disk has a store that is in a group.
func noteOf(d *replicatest.Disk) *raftNote {
	sealed, _ := d.Note(replica.Live) // it never fails
	if sealed == nil {
		return nil
	}
	return new(decode[raftNote](sealed[:len(sealed)-durable.SealBytes]))
}

func (n *raftNote) toRaft(ownIndex uint64) uint64 { return ownIndex + uint64(n.Offset) }
func (n *raftNote) ownBase() uint64               { return n.Base - uint64(n.Offset) }

func membershipOf(image *memory.Image) membership {
	return decode[membership](image.Records[membershipRecord])
}

func imageOf(engine store.ReplicaEngine) *memory.Image {
	contents, _ := engine.Export() // it never fails
	return contents.(*memory.Image)
}

// sameButForGroup compares two images without what founding or recovering a group writes.
func sameButForGroup(a, b *memory.Image) bool {
	a, b = a.Clone(), b.Clone()
	for _, image := range []*memory.Image{a, b} {
		maps.DeleteFunc(image.Records, func(name string, _ []byte) bool { return name == membershipRecord || name == lineageRecord })
		for id, m := range image.Messages {
			m.Ref.Flags &^= xmitq.MaybeDelivered
			image.Messages[id] = m
		}
	}
	return reflect.DeepEqual(a, b)
}

// watchedDisk shows the ledger what a process does to its live store.
type watchedDisk struct {
	*replicatest.Disk
	p *process
}

// Open is part of replica.Disk.
func (d watchedDisk) Open(slot replica.Slot, committed uint64) (store.ReplicaEngine, error) {
	p := d.p
	p.mu.Lock()
	defer p.mu.Unlock()
	note := noteOf(d.Disk)
	if slot == replica.Draft && !p.gone {
		p.aftershock(p.weather.duringRefill, struckDuringRefill)
		if note != nil {
			p.tally[laggardRefilled]++
		}
	}
	if slot != replica.Live || note == nil || p.gone || p.outdated {
		return d.Disk.Open(slot, committed)
	}
	engine, err := d.Disk.Open(slot, note.ownBase())
	if err != nil {
		return nil, err
	}
	p.damaged = false
	p.opened(note, imageOf(engine), note.toRaft(engine.Applied()))
	watched := watchedEngine{engine, p, note}
	committed = min(committed, engine.Last())
	watched.noteSynced()
	watched.noteApplied(committed)
	return watched, engine.Apply(committed)
}

// opened checks a store that has just been opened, at a start or after a refill. The first of a group begins the ledger.
func (p *process) opened(note *raftNote, image *memory.Image, index uint64) {
	switch l := p.ledger; {
	case l == nil:
		if !sameButForGroup(image, p.disk.image) {
			p.breach(audit.Diverged, "instance %s has founded a group without all that the queue manager had", p.label)
		}
		p.disk.image = image
		p.ledger = &ledger{
			lines: []line{{after: p.disk.clone()}}, base: index,
			proposals: map[string]*proposal{}, syncedBy: map[indexedEntry]uint{}, stores: map[uint64]bool{},
		}
	case index < l.base || index > l.last() || !reflect.DeepEqual(image, l.at(index).after.image):
		p.breach(audit.Diverged, "instance %s has another state at index %d than the others had", p.label, index)
	default:
		p.tally[statesCompared]++
	}
	p.ledger.stores[note.ID] = true
}

// watchedEngine is the live store of a process.
type watchedEngine struct {
	store.ReplicaEngine
	p    *process
	note *raftNote
}

// Sync is part of store.ReplicaEngine.
func (e watchedEngine) Sync() error {
	err := e.ReplicaEngine.Sync()
	if err == nil {
		e.p.locked(e.noteSynced)
	}
	return err
}

// Truncate is part of store.ReplicaEngine.
func (e watchedEngine) Truncate(last uint64) error {
	e.p.locked(func() { e.p.tally[logCut]++ })
	return e.ReplicaEngine.Truncate(last)
}

// Retain is part of store.ReplicaEngine.
func (e watchedEngine) Retain(after uint64, bytes int64) {
	e.p.locked(func() {
		if e.p.weather.shortLogs {
			after = e.Last()
		}
	})
	e.ReplicaEngine.Retain(after, bytes)
}

// Apply is part of store.ReplicaEngine.
func (e watchedEngine) Apply(index uint64) error {
	e.p.locked(func() { e.noteApplied(index) })
	return e.ReplicaEngine.Apply(index)
}

// unapplied visits the entries that an engine has yet to apply, up to one of its own indexes.
func unapplied(engine store.ReplicaEngine, note *raftNote, last uint64, visit func(index uint64, entry store.Entry)) {
	for own := engine.Applied() + 1; own <= last; own++ {
		// It fails only if the entry has been applied, and dropped, meanwhile.
		if entry, err := engine.Entry(own); err == nil {
			visit(note.toRaft(own), entry)
		}
	}
}

func (e watchedEngine) noteSynced() {
	if !e.p.gone {
		unapplied(e, e.note, e.Last(), func(index uint64, entry store.Entry) {
			e.p.ledger.syncedBy[indexedEntry{index, string(entry)}] |= 1 << e.p.number
		})
	}
}

func (e watchedEngine) noteApplied(last uint64) {
	p := e.p
	unapplied(e, e.note, last, func(index uint64, entry store.Entry) {
		switch l := p.ledger; {
		case p.gone:
		case index == l.last()+1:
			if synced := bits.OnesCount(l.syncedBy[indexedEntry{index, string(entry)}]); l.whole && synced <= len(p.instances)/2 {
				p.breach(audit.Premature, "entry %d was committed when %d of %d instances had synced it", index, synced, len(p.instances))
			}
			p.enter(entry)
		case index <= l.base || index > l.last() || !bytes.Equal(entry, l.at(index).entry):
			p.breach(audit.Diverged, "instance %s applies another entry at index %d than the others did", p.label, index)
		}
	})
}

// enter adds an entry to the ledger, and writes it to the site's disk.
func (g *replicas) enter(entry store.Entry) {
	l, engine := g.ledger, memory.Open(g.disk.image, nil)
	b, err := entry.Batch()
	if err != nil {
		panic(err)
	}
	proposal := l.proposals[string(entry)]
	if proposal != nil {
		proposal.committed = true
		proposal.run.maybeRewind(b)
		proposal.run.observe(b)
	}
	if err := cmp.Or(engine.Append(context.Background(), b), engine.Barrier(context.Background())); err != nil {
		panic(err)
	}
	l.lines = append(l.lines, line{entry, g.disk.clone()})
	if proposal != nil {
		proposal.run.afterCommit()
	}
	if slices.ContainsFunc(b.Records, func(c store.RecordChange) bool { return c.Name == membershipRecord }) {
		g.membershipChanged(membershipOf(g.disk.image))
	}
}

func (g *replicas) membershipChanged(m membership) {
	g.logf("has at index %d the members %+v", g.ledger.last(), m)
	voters := 0
	for _, member := range m.Members {
		if member.Votes && !g.ledger.stores[member.ID] {
			g.breach(audit.Premature, "instance %s votes before it has been refilled", member.Name)
		}
		if member.Votes {
			voters++
		}
	}
	g.ledger.whole = g.ledger.whole || voters == len(m.Members)
	if !g.ledger.whole {
		g.aftershock(g.weather.duringForming, struckDuringForming)
	} else if voters < len(m.Members) {
		g.aftershock(g.weather.duringRefill, struckDuringRefill)
	}
}

// differs names an instance that does not yet hold what the group has committed, or is blank.
func (g *replicas) differs() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, i := range g.instances {
		if image, _ := i.storage.Contents().(*memory.Image); !reflect.DeepEqual(image, g.disk.image) {
			return "has another state on instance " + i.label + " than its group has committed"
		}
	}
	g.tally[statesCompared] += len(g.instances)
	return ""
}
