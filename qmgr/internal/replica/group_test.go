package replica_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/pace"
	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/replica/replicatest"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
	"github.com/siding-mq/siding/xmitq"
)

// group is instances on a network in memory. Each serves a bare writer in place of a queue manager.
type group struct {
	*testing.T
	network   *replicatest.Network
	list      replica.Instances
	keyFile   string
	instances map[string]*instance
	// confirmed has the ids of the messages whose commits succeeded.
	confirmed []uint64
}

type instance struct {
	name string
	disk *replicatest.Disk
	host *replicatest.Host
	// stalled holds up its disk.
	stalled atomic.Bool

	// node is nil while it is stopped.
	node  *replica.Node
	stop  context.CancelFunc
	ended chan struct{}

	// mu is the writer's lock, and guards these.
	mu     pace.Mutex
	writer *store.Store
	err    error
}

// inGroup runs a test with instances that have empty disks and are not started.
func inGroup(t *testing.T, names string, test func(*group)) {
	t.Parallel()
	keyFile := filepath.Join(t.TempDir(), "cluster.key")
	synctest.Test(t, func(t *testing.T) {
		g := &group{T: t, network: replicatest.NewNetwork(), keyFile: keyFile, instances: map[string]*instance{}}
		for _, letter := range names {
			name := string(letter)
			g.list = append(g.list, replica.Instance{Name: name, Address: name + ":9414"})
			g.instances[name] = &instance{name: name, disk: replicatest.NewDisk()}
		}
		defer g.each(names, g.kill)
		test(g)
	})
}

// inFormedGroup runs a test with a group that has an active instance and some messages.
func inFormedGroup(t *testing.T, names string, test func(g *group, active string, replicas []string)) {
	inGroup(t, names, func(g *group) {
		g.each(names, g.start)
		g.put(5)
		g.settle()
		active := g.active().name
		test(g, active, g.allBut(active))
	})
}

func (g *group) check(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *group) each(names string, f func(name string)) {
	for _, name := range names {
		f(string(name))
	}
}

func (g *group) allBut(name string) []string {
	return slices.DeleteFunc(g.list.Names(), func(other string) bool { return other == name })
}

func (g *group) config(name string) replica.Config {
	i := g.instances[name]
	i.host = g.network.Host(name)
	log := slog.New(slog.NewTextHandler(g.Output(), nil)).With("at", name)
	return replica.Config{QueueManager: "QM1", KeyFile: g.keyFile, Self: name, Instances: g.list, Disk: i.disk, Network: i.host, Log: log}
}

func (g *group) start(name string) { g.startWith(name, func(*replica.Config) {}) }

func (g *group) startWith(name string, change func(*replica.Config)) {
	g.Helper()
	i, config := g.instances[name], g.config(name)
	change(&config)
	i.disk.Await = func() error {
		for time.Sleep(time.Millisecond); i.stalled.Load(); {
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	}
	node, err := replica.Open(config)
	g.check(err)
	ctx, stop := context.WithCancel(context.Background())
	i.node, i.stop, i.ended, i.err = node, stop, make(chan struct{}), nil
	go i.serve(ctx, node)
}

func (i *instance) serve(ctx context.Context, node *replica.Node) {
	defer close(i.ended)
	defer func() { _ = node.Close() }() // a crashed disk fails it
	for {
		tenure, err := node.AwaitLead(ctx)
		i.mu.Lock()
		if err != nil {
			i.err = err
			i.mu.Unlock()
			return
		}
		writer := store.New(tenure, &i.mu)
		if err := writer.LoadMessages(func(store.Message) error { return nil }); err != nil {
			writer.Fail(err)
		}
		i.writer = writer
		i.mu.Unlock()
		select {
		case <-writer.Failed():
		case <-tenure.Yielding():
		case <-ctx.Done():
		}
		i.mu.Lock()
		i.writer = nil
		i.mu.Unlock()
		_ = writer.Close() // it has been deposed, or all is safe
		tenure.End()
	}
}

// stop ends an instance cleanly.
func (g *group) stop(name string) {
	if i := g.instances[name]; i.node != nil {
		i.stalled.Store(false)
		i.stop()
		<-i.ended
		i.node = nil
	}
}

func (g *group) kill(name string)     { g.crash(name, false) }
func (g *group) cutPower(name string) { g.crash(name, true) }

func (g *group) crash(name string, powerCut bool) {
	if i := g.instances[name]; i.node != nil {
		i.host.Kill(powerCut)
		i.disk = i.disk.Crash(powerCut)
		g.stop(name)
	}
}

func (g *group) wipe(name string) {
	g.kill(name)
	g.instances[name].disk = replicatest.NewDisk()
}

func (g *group) isolate(name string) {
	for _, other := range g.allBut(name) {
		g.network.Cut(name, other, true)
		g.network.Cut(other, name, true)
	}
}

// eventually returns how long a condition took to hold.
func (g *group) eventually(what string, holds func() bool) time.Duration {
	g.Helper()
	began := time.Now()
	for synctest.Wait(); !holds(); synctest.Wait() {
		if time.Since(began) > time.Minute {
			for _, i := range g.instances {
				if i.node != nil {
					g.Logf("%+v", i.node.Status())
				}
			}
			g.Fatalf("waited in vain for %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
	return time.Since(began)
}

// never demands that a condition does not hold for many election timeouts.
func (g *group) never(what string, holds func() bool) {
	g.Helper()
	for range 100 {
		time.Sleep(100 * time.Millisecond)
		if holds() {
			g.Fatal(what)
		}
	}
}

// serving returns the writer of an instance, or nil.
func (i *instance) serving() *store.Store {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.writer == nil || i.writer.Err() != nil {
		return nil
	}
	return i.writer
}

func (g *group) activeOf(names ...string) *instance {
	for _, name := range names {
		if i := g.instances[name]; i.serving() != nil {
			return i
		}
	}
	return nil
}

func (g *group) anyIsActive() bool { return g.activeOf(g.list.Names()...) != nil }

// allAreInSync goes by what the active instance says.
func (g *group) allAreInSync() bool {
	active := g.activeOf(g.list.Names()...)
	return active != nil && new(active.node.Status()).InSync() == len(g.list)
}

func (g *group) active() *instance {
	g.Helper()
	g.eventually("an active instance", g.anyIsActive)
	return g.activeOf(g.list.Names()...)
}

var errNotActive = errors.New("it is not active")

func (i *instance) put() (id uint64, err error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.writer == nil {
		return 0, errNotActive
	}
	ref := xmitq.Ref{ID: i.writer.NextID(), Flags: xmitq.Persistent}
	body := fmt.Append(nil, "message ", ref.ID)
	ref.Size = uint32(len(body))
	i.writer.SaveBody(ref, body)
	i.writer.SaveMessage(1, ref, xmitq.Position{})
	return ref.ID, i.writer.Wait()
}

// put has so many messages confirmed, wherever that can be done.
func (g *group) put(count int) {
	g.Helper()
	for count > 0 {
		if id, err := g.active().put(); err == nil {
			g.confirmed = append(g.confirmed, id)
			count--
		}
	}
}

func (g *group) image(name string) *memory.Image {
	image, _ := g.instances[name].disk.Contents().(*memory.Image)
	return image
}

// settle demands that every instance that runs gets in sync, with the same contents, and that nothing confirmed is lost.
func (g *group) settle() {
	g.Helper()
	g.eventually("the instances to agree", func() bool {
		active := g.activeOf(g.list.Names()...)
		if active == nil {
			return false
		}
		for _, s := range active.node.Status().Instances {
			if g.instances[s.Name].node != nil && (!s.InSync || !reflect.DeepEqual(g.image(s.Name), g.image(active.name))) {
				return false
			}
		}
		return true
	})
	g.expectConfirmedAt(g.active().name)
}

func (g *group) expectConfirmedAt(name string) {
	g.Helper()
	image := g.image(name)
	for _, id := range g.confirmed {
		if _, ok := image.Messages[id]; !ok || string(image.Bodies[id]) != fmt.Sprint("message ", id) {
			g.Fatalf("message %d was confirmed, and is lost", id)
		}
	}
}

// failure waits for an instance to end by itself, and returns why.
func (g *group) failure(name string) error {
	g.Helper()
	i := g.instances[name]
	g.eventually(name+" to end", func() bool {
		select {
		case <-i.ended:
			return true
		default:
			return false
		}
	})
	i.node = nil
	return i.err
}

func (g *group) statusOf(name, seenBy string) replica.InstanceStatus {
	return g.instances[seenBy].node.Status().Instances[slices.Index(g.list.Names(), name)]
}
