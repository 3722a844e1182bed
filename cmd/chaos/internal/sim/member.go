package sim

import (
	"fmt"
	"maps"
	"slices"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/simulation/audit"
	"github.com/siding-mq/siding/xmitq"
)

// tick is the grain of what a member does by the clock.
const tick millis = 200

var queueNames = [...]string{"P", "Q"}

// site is a queue manager's name and address. It outlives crashes, rebuilds and restores.
type site struct {
	*world
	index int
	name  string

	mode     cluster.Mode
	useLocal bool
	// maxDepth is zero for a queue that it has no instance of.
	maxDepth [len(queueNames)]int
	// impatient is MRRTY(0): what finds a queue full is dead-lettered.
	impatient bool
	batchSize int

	running      *member // nil while it is down
	disk, backup *disk
	// sinceBackup has the senders' ids of the copies that have arrived since the backup.
	sinceBackup []uint64
	// tampered means that an operator has rebuilt it, restored it or overruled one of its lanes.
	tampered bool
}

// member is one run of a queue manager, from a start to a crash.
type member struct {
	*site
	dead  bool
	life  uint64
	store *store
	// volatile has the ids of its non-persistent messages.
	volatile map[uint64]struct{}

	// view has the record of each site, its own too, or nil.
	view   [maxSites]*cluster.Record
	queues [len(queueNames)]*queue
	// lanes has one for each site and queue, and then those that hold messages for want of a consumer.
	lanes  []*lane
	inlets map[uint64]*xmitq.Inlet

	peers    [maxSites]peer
	incoming []*connection
	intakes  []*stream

	router cluster.Router
	routes [len(queueNames)]*route
	// move wakes reallocation and redistribution.
	move func()
}

// build makes a cluster whose members already know each other, and starts it.
func (w *world) build() {
	count := int(w.between(minSites, maxSites))
	for i := range count {
		s := &site{
			world: w, index: i, name: fmt.Sprint("QM", i),
			mode: pick(w, cluster.Strict, cluster.Strict, cluster.Strict, cluster.OnDemand, cluster.OnDemand,
				cluster.OnDemand, cluster.OffWithRedistribution, cluster.Off),
			useLocal: w.oneIn(4), impatient: w.oneIn(5), batchSize: pick(w, 1, 2, 50),
		}
		for q := range s.maxDepth {
			if i == q || !w.oneIn(3) {
				s.maxDepth[q] = pick(w, 1, 3, 6, 5000, 5000)
			}
		}
		s.install()
		w.sites = append(w.sites, s)
	}
	for _, s := range w.sites {
		for _, other := range w.sites {
			s.disk.records[other.index] = other.disk.records[other.index]
		}
		s.backUp()
	}
	for _, s := range w.sites {
		s.start()
	}
}

// install gives the site an empty disk, and with it a new QMID.
func (s *site) install() {
	s.disk = &disk{life: s.next(), messages: map[uint64]stored{}, progress: map[uint64]xmitq.Progress{}}
	own := &cluster.Record{Queues: map[string]cluster.Queue{}}
	own.Member, own.Name, own.Version = cluster.QMID(fmt.Sprint(s.name, ".", s.disk.life)), s.name, int64(s.next())
	own.Receivers = []cluster.Receiver{{Name: "TO." + s.name, Weight: pick[uint8](s.world, 10, 50, 99)}}
	for q, name := range queueNames {
		if s.maxDepth[q] > 0 {
			own.Queues[name] = cluster.Queue{Name: name}
		}
	}
	s.disk.records[s.index] = own
}

// start runs a queue manager on what the disk holds, unless one is running.
func (s *site) start() {
	if s.running != nil {
		return
	}
	s.logf("starts with %d messages", len(s.disk.messages))
	m := &member{site: s, life: s.disk.life, view: s.disk.records, volatile: map[uint64]struct{}{}, inlets: map[uint64]*xmitq.Inlet{}}
	s.running, m.store = m, &store{member: m}
	m.move = m.worker(func() {
		m.reallocate()
		m.redistribute()
	})
	for q := range queueNames {
		if s.maxDepth[q] > 0 {
			m.queues[q] = m.newQueue(q)
		}
	}
	for to := range len(s.sites) + 1 {
		for q := range queueNames {
			m.lanes = append(m.lanes, m.newLane(to, q))
		}
	}
	ids := slices.Sorted(maps.Keys(s.disk.messages))
	s.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	for _, id := range ids {
		if message := s.disk.messages[id]; message.place < queuePlaces {
			m.lanes[message.place].Restore(message.ref, message.at)
		} else {
			m.queues[message.place-queuePlaces].restore(message.ref)
		}
	}
	m.alter(func(*cluster.Record) {})
	for _, other := range s.sites {
		if other != s {
			m.dial(other)
		}
	}
	m.after(m.between(1, tick), m, m.tend)
}

// crash loses all that is not on disk. The site starts again a little later.
func (m *member) crash(how happening) {
	m.logf("is down, counted among %s", happeningNames[how])
	m.tally[how]++
	m.dead, m.running = true, nil
	for id := range m.volatile {
		m.audit.Except(m.bodies[id].id, audit.Volatile)
	}
	m.after(pick(m.world, 1, m.between(1, 100), m.between(100, 1200)), nil, m.start)
}

func (m *member) tend() {
	m.watchConnections()
	for _, l := range m.lanes {
		l.tend()
	}
	m.store.commit()
	m.move()
	m.after(tick, m, m.tend)
}

// alter publishes a new version of the member's own record.
func (m *member) alter(change func(*cluster.Record)) {
	old := m.view[m.index]
	own := &cluster.Record{Header: old.Header, Queues: maps.Clone(old.Queues)}
	own.Receivers, own.Version = slices.Clone(own.Receivers), int64(m.next())
	change(own)
	m.keep(m.index, own)
	m.advertise()
}

// learn applies a change to another member's record. A new QMID at its address replaces it.
func (m *member) learn(from *site, change cluster.Change) {
	old := m.view[from.index]
	if old != nil && old.Member != change.Member {
		m.logf("finds that %s was rebuilt", from.name)
		for q := range queueNames {
			m.lane(from.index, q).Abandon()
		}
		old = nil
	}
	if old != nil && !change.After(old.Stamp) {
		return
	}
	record, fits := change.Apply(old)
	if !fits {
		m.audit.Stuck("%s could not apply a change to the record of %s", m.name, from.name)
		return
	}
	m.keep(from.index, record)
}

func (m *member) keep(index int, record *cluster.Record) {
	m.view[index] = record
	m.store.write(func() { m.disk.records[index] = record })
	m.store.commit()
	m.routesChanged()
}
