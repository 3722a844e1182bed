package replica_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/replica/replicatest"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

func TestAGroupFormsOnlyOnceAllHaveMet(t *testing.T) {
	inGroup(t, "abc", func(g *group) {
		g.each("ab", g.start)
		g.never("two of three formed a group", g.anyIsActive)
		if why := g.instances["a"].node.Status().Waiting; !strings.Contains(why, "does not hear from c") {
			g.Errorf("it says %q", why)
		}
		g.start("c")
		for _, s := range g.active().node.Status().Instances {
			if !s.Votes {
				g.Errorf("it is served before %s votes", s.Name)
			}
		}
	})
}

func storeWith(record string) *replicatest.Disk {
	image := memory.NewImage()
	image.Records[record] = []byte("1")
	return replicatest.DiskWith(image)
}

func TestOneInstanceMayBringAStore(t *testing.T) {
	inGroup(t, "abc", func(g *group) {
		g.instances["c"].disk = storeWith("test brought")
		g.each("abc", g.start)
		g.settle()
		if g.image("a").Records["test brought"] == nil {
			g.Error("the store that was brought is gone")
		}
	})
}

func TestFormingOutlastsACrashAtAnyMoment(t *testing.T) {
	for _, victim := range []string{"a", "b"} {
		for after := 0; after < 500; after += 4 + after/2 {
			t.Run(victim, func(t *testing.T) {
				inGroup(t, "abc", func(g *group) {
					g.each("abc", g.start)
					time.Sleep(time.Duration(after) * time.Millisecond)
					g.cutPower(victim)
					g.start(victim)
					g.put(1)
					g.settle()
				})
			})
		}
	}
}

// slowInstall holds up the installation of a snapshot until resume is closed.
type slowInstall struct {
	replica.Disk
	begun, resume chan struct{}
}

func (d slowInstall) Move(from, to replica.Slot) error {
	close(d.begun)
	<-d.resume
	return d.Disk.Move(from, to)
}

func TestNoSecondGroupIsFoundedWhileASnapshotOfTheFirstIsArriving(t *testing.T) {
	inGroup(t, "abc", func(g *group) {
		disk := slowInstall{g.instances["b"].disk, make(chan struct{}), make(chan struct{})}
		defer close(disk.resume)
		g.startWith("b", func(c *replica.Config) { c.Disk = disk })
		g.each("ac", g.start)
		<-disk.begun
		g.each("ac", g.wipe)
		g.each("ac", g.start)
		g.never("a has founded another group", func() bool { return g.image("a") != nil })
	})
}

func (g *group) expectRefusal(name, want string) {
	g.Helper()
	if err := g.failure(name); err == nil || !strings.Contains(err.Error(), want) {
		g.Errorf("%s ended with %v, want %q", name, err, want)
	}
	for _, slot := range []replica.Slot{replica.Home, replica.Live} {
		if note, _ := g.instances[name].disk.Note(slot); note != nil && !strings.Contains(string(note), `"IsNew":true`) {
			g.Errorf("%s has written %s", name, note)
		}
	}
}

func TestTwoStoresAreRefused(t *testing.T) {
	inGroup(t, "abc", func(g *group) {
		g.instances["a"].disk, g.instances["b"].disk = storeWith("test a"), storeWith("test b")
		g.each("abc", g.start)
		g.expectRefusal("a", "each have a store")
		g.expectRefusal("b", "each have a store")
	})
}

func TestAStoreOfItsOwnCannotJoinAGroup(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, replicas []string) {
		g.kill(replicas[0])
		g.instances[replicas[0]].disk = storeWith("test own")
		g.start(replicas[0])
		g.expectRefusal(replicas[0], "in a group already")
	})
}

func TestAnInstanceThatDisagreesWithTheOthersEndsAndTheyWait(t *testing.T) {
	otherKey := filepath.Join(t.TempDir(), "cluster.key")
	for want, change := range map[string]func(*replica.Config){
		"another cluster.key":       func(c *replica.Config) { c.KeyFile = otherKey },
		"instance of queue manager": func(c *replica.Config) { c.QueueManager = "QM2" },
		"lists of instances disagree": func(c *replica.Config) {
			c.Instances, c.Bind = slices.Clone(c.Instances), "c:9414"
			c.Instances[2].Address = "c:9415"
		},
	} {
		t.Run(want, func(t *testing.T) {
			inGroup(t, "abc", func(g *group) {
				g.each("ab", g.start)
				g.startWith("c", change)
				g.expectRefusal("c", want)
				g.start("c")
				g.settle()
			})
		})
	}
}

func TestTheInstancesAreStoredAndOneCanMove(t *testing.T) {
	inFormedGroup(t, "abc", func(g *group, _ string, _ []string) {
		g.stop("c")
		g.startWith("c", func(c *replica.Config) {
			c.Instances = slices.Clone(c.Instances)
			c.Instances[2].Address = "c:9999"
		})
		g.put(1)
		g.settle()
		g.each("abc", g.stop)
		g.each("abc", func(name string) { g.startWith(name, func(c *replica.Config) { c.Self, c.Instances = "", nil }) })
		if got := g.statusOf("c", "a").Address; got != "c:9999" {
			g.Errorf("a has c at %s", got)
		}
		g.settle()
		g.stop("c")
		config := g.config("c")
		config.Self = "b"
		if _, err := replica.Open(config); err == nil || !strings.Contains(err.Error(), "that of instance c") {
			g.Errorf("another instance's name gave %v", err)
		}
	})
}

func TestAListOfInstancesIsReadAsItIsTyped(t *testing.T) {
	list, err := replica.ParseInstances("c = h3:1, a=[::1]:2,b=h2:3 ")
	if want := "a=[::1]:2,b=h2:3,c=h3:1"; err != nil || list.String() != want {
		t.Errorf("got %v and %v, want %s", list, err, want)
	}
	for text, want := range map[string]string{
		"a=h:1,b=h:2":         "three or five",
		"a=h:1,b=h:2,a=h:3":   "repeats",
		"a=h:1,b=h:2,c=h:2":   "repeats",
		"a=h:1,b=h:2,c=h":     "NAME=HOST:PORT",
		"a=h:1,b=h:2,c=h:0":   "port",
		"a=h:1,b=h:2,c d=h:3": "name",
	} {
		if _, err := replica.ParseInstances(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
