package parttest

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// Group stands in for Raft under a member with the instances a, b and c. The test decides who is elected.
type Group struct {
	// Active is the queue manager that was opened last.
	Active *Member

	addresses map[string]netip.Addr
	term      atomic.Uint64

	mu        sync.Mutex
	instances []replica.InstanceStatus
}

// Replicate stops the member, and forms a group of it. Its own address is that of instance a, which is elected.
func (m *Member) Replicate() *Group {
	m.Stop()
	m.drawGroupID()
	g := &Group{Active: m, addresses: map[string]netip.Addr{"a": m.address, "b": m.world.newAddress(), "c": m.world.newAddress()}}
	for _, name := range []string{"a", "b", "c"} {
		host := g.addresses[name].String()
		g.instances = append(g.instances, replica.InstanceStatus{
			Instance:  replica.Instance{Name: name, Address: net.JoinHostPort(host, "9414")},
			Listeners: replica.Listeners{Bind: host, ChannelPort: port},
		})
	}
	g.Elect("a")
	return g
}

func (m *Member) drawGroupID() {
	name := string(replica.LineageTable) + " "
	var lineage replica.Lineage
	if value := m.image.Records[name]; value != nil {
		m.world.Must(json.Unmarshal(value, &lineage))
	}
	value, err := json.Marshal(lineage.Next())
	m.world.Must(err)
	m.image.Records[name] = value
}

// Elect starts the queue manager on an instance, with all that has been committed. The one that was
// active is not told: it goes on answering what needs no barrier, until it is deposed or crashed.
func (g *Group) Elect(name string) *Member {
	m := g.Active.copyAt(g.addresses[name])
	g.Active = m
	m.instance = &instance{Engine: memory.Open(m.image, nil), group: g, name: name, term: g.term.Add(1), moved: make(chan struct{}, 1)}
	m.Restart()
	return m
}

// Stranger starts a queue manager with the member's name and nothing stored, at the address of an instance.
func (g *Group) Stranger(name string) *Member {
	m := g.Active.copyAt(g.addresses[name])
	m.Rebuild()
	m.Do(m.receiver())
	m.Start()
	return m
}

// Backup returns a stopped copy of the member, with one instance at a new address. If it has a lineage, the copy succeeds it.
func (m *Member) Backup() *Member {
	restored := m.copyAt(m.world.newAddress())
	if len(m.Directory.Lineage()) > 0 {
		restored.drawGroupID()
	}
	return restored
}

func (m *Member) copyAt(address netip.Addr) *Member {
	w := m.world
	contents, err := m.Store.Engine().Snapshot()
	w.Must(err)
	image := contents.(*memory.Image)
	if m.stop == nil {
		image = m.image.Clone()
	}
	other := &Member{world: w, address: address, image: image, lives: m.lives}
	other.Name, other.Self = m.Name, m.Self
	w.members[fmt.Sprint(m.Name, len(w.members))] = w.members[m.Name]
	w.members[m.Name] = other
	return other
}

// Move gives an instance other listeners, and tells the active one.
func (g *Group) Move(name string, listeners replica.Listeners) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.instances[slices.IndexFunc(g.instances, func(i replica.InstanceStatus) bool { return i.Name == name })].Listeners = listeners
	g.Active.instance.moved <- struct{}{}
}

// Depose tells an instance that it is no longer the active one.
func (m *Member) Depose() { m.instance.Crash(replica.ErrDeposed) }

// Delude has the barriers of an instance pass although another has been elected, as if its words were long on their way.
func (m *Member) Delude() { m.instance.deluded.Store(true) }

// instance is the store.Engine and the replica.Group of one term.
type instance struct {
	*memory.Engine
	group   *Group
	name    string
	term    uint64
	moved   chan struct{}
	deluded atomic.Bool
}

func (i *instance) Term() uint64           { return i.term }
func (i *instance) Moved() <-chan struct{} { return i.moved }
func (i *instance) isStale() bool          { return i.term != i.group.term.Load() }

func (i *instance) Status() replica.Status {
	i.group.mu.Lock()
	defer i.group.mu.Unlock()
	return replica.Status{Self: i.name, Active: i.name, Term: i.term, Instances: slices.Clone(i.group.instances)}
}

// Barrier waits for a majority, which a stale instance never has.
func (i *instance) Barrier(ctx context.Context) error {
	if i.isStale() && !i.deluded.Load() {
		<-i.Health().Done()
		return store.CauseOf(i.Health())
	}
	return i.Engine.Barrier(ctx)
}
