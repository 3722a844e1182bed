//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"time"

	"github.com/siding-mq/siding/cmd/chaos/internal/proxy"
	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

// A fault is something that goes wrong for a while, and is then put right. The seed decides all of it.
type fault struct {
	kind *kind
	// target is the member that it strikes. Other is the far end, if it concerns a path or a channel.
	target, other *member
	lasts         time.Duration
	// severity is from 0 to 1.
	severity float64

	// during is what a replicated target is made to be doing when it strikes. Aim, from 0 to 1, picks the instance, and much else.
	during phase
	aim    float64
	// These are set as it strikes.
	instance *instance
	network  *proxy.Proxy
	tally    *tally
}

// A kind of fault either harms traffic or acts on a member, which no other fault does meanwhile.
type kind struct {
	name   string
	weight int
	harm   func(fault) proxy.Harm
	act    func(context.Context, fault) error
	// ofCluster means that it has nothing to do with instances, and destroys that it may cost one its store.
	ofCluster, destroys bool
}

const powerCut = "power cut"

var kinds = []kind{
	{name: "SIGKILL", weight: 5, act: func(ctx context.Context, f fault) error {
		f.instance.kill()
		sleep(ctx, f.lasts/2)
		return f.instance.start(ctx)
	}},
	{name: "SIGKILL twice", weight: 1, act: func(ctx context.Context, f fault) error {
		f.instance.kill()
		err := f.instance.launch()
		sleep(ctx, f.lasts/8) // so that the second often falls in the recovery
		f.instance.kill()
		return errors.Join(err, f.instance.start(ctx))
	}},
	{name: powerCut, weight: 3, act: func(ctx context.Context, f fault) error {
		f.instance.kill()
		if err := f.instance.cutPower(f.loss(), uint64(f.lasts)); err != nil {
			return err
		}
		sleep(ctx, f.lasts/2)
		return f.instance.start(ctx)
	}},
	{name: "SIGSTOP", weight: 3, act: func(ctx context.Context, f fault) error {
		err := f.instance.signal(syscall.SIGSTOP)
		sleep(ctx, f.silence())
		return errors.Join(err, f.instance.signal(syscall.SIGCONT))
	}},
	{name: "SIGTERM", weight: 1, act: func(ctx context.Context, f fault) error {
		if err := f.instance.stop(); err != nil {
			return err
		}
		sleep(ctx, f.lasts/2)
		return f.instance.start(ctx)
	}},
	{name: "operator", weight: 4, ofCluster: true, act: func(ctx context.Context, f fault) error {
		do, undo := f.commands()
		if _, err := f.target.run(ctx, do); err != nil {
			return err
		}
		sleep(ctx, f.lasts/2)
		_, err := f.target.run(ctx, undo)
		return err
	}},
	{name: "partition", weight: 2, ofCluster: true, harm: func(f fault) proxy.Harm { return proxy.Harm{Paths: f.paths(true, true), Loss: 1} }},
	{name: "one-way partition", weight: 3, ofCluster: true, harm: func(f fault) proxy.Harm {
		outwards := f.lasts.Milliseconds()%2 == 0
		return proxy.Harm{Paths: f.paths(outwards, !outwards), Loss: 1}
	}},
	{name: "loss", weight: 2, ofCluster: true, harm: func(f fault) proxy.Harm { return proxy.Harm{Paths: f.paths(true, true), Loss: 0.05 + f.severity/2} }},
	{name: "delay", weight: 2, ofCluster: true, harm: func(f fault) proxy.Harm {
		return proxy.Harm{Paths: f.paths(true, true), Delay: time.Duration(f.severity * float64(f.lasts/2)), Jitter: f.lasts / 20, Repeat: 0.1}
	}},
}

// drawFaults takes the kinds in shuffled sets that each have them all, so that even a short run meets every kind.
func drawFaults(n int, c *cluster, random *rand.Rand) (faults []fault) {
	for set := 0; len(faults) < n; set++ {
		var pack []fault
		for _, k := range c.kinds() {
			weight := k.weight
			if k.name == powerCut && c.instances()[0].disk == nil {
				k = &kinds[0] // a kill is the nearest thing
			}
			for range weight {
				two := random.Perm(len(c.members))
				// Half outlast PEERTMO.
				lasts := time.Duration(100+random.IntN(1900)) * time.Millisecond
				pack = append(pack, fault{kind: k, target: c.members[two[0]], other: c.members[two[1]], lasts: lasts, severity: random.Float64()})
			}
		}
		if len(c.replicated()) > 0 {
			drawPhases(pack, set)
		}
		random.Shuffle(len(pack), func(i, j int) { pack[i], pack[j] = pack[j], pack[i] })
		faults = append(faults, pack...)
	}
	aimAtGroups(faults, c.replicated(), random)
	return faults[:n]
}

// kinds returns those that can strike the cluster.
func (c *cluster) kinds() (all []*kind) {
	for i := range kinds {
		all = append(all, &kinds[i])
	}
	for i := 0; i < len(groupKinds) && len(c.replicated()) > 0; i++ {
		all = append(all, &groupKinds[i])
	}
	return all
}

// locks reports whether it needs its target's faultLock.
func (f fault) locks() bool { return f.kind.act != nil || f.during != serving }

func (f fault) loss() disk.Loss { return disk.Losses[int(f.severity*float64(len(disk.Losses)))] }

// paths returns those out of and into the target: with the other member, or for a severe fault with every member.
func (f fault) paths(out, in bool) (paths []proxy.Path) {
	others := f.other.name
	if f.severity > 0.5 {
		others = strings.ReplaceAll(members, f.target.name, "")
	}
	for _, other := range others {
		paths = append(paths, between(f.target.name, string(other), out, in)...)
	}
	return paths
}

func between(one, other string, out, in bool) (paths []proxy.Path) {
	if out {
		paths = append(paths, proxy.Path{From: one, To: other})
	}
	if in {
		paths = append(paths, proxy.Path{From: other, To: one})
	}
	return paths
}

// operatorActions is what an operator may do on some members, and how it is undone. {a} is the fault's target, and {b} its other member.
var operatorActions = []struct{ on, do, undo string }{
	{members, "STOP CHANNEL(TO.{b}) MODE(FORCE)", "START CHANNEL(TO.{b})"},
	{members, "STOP CHANNEL(TO.{b})", "START CHANNEL(TO.{b})"},
	{members, "STOP CHANNEL(TO.{a}) MODE(FORCE)", "START CHANNEL(TO.{a})"},
	{members, "SUSPEND QMGR CLUSTER(CHAOS)", "RESUME QMGR CLUSTER(CHAOS)"},
	{members, "REFRESH CLUSTER(CHAOS)", "RESET CHANNEL(TO.{b})"},
	{"C", "STOP CHANNEL(C.A) MODE(FORCE)", "START CHANNEL(C.A)"},
	{"CD", "ALTER QLOCAL(EXPIRING) PUT(DISABLED)", "ALTER QLOCAL(EXPIRING) PUT(ENABLED)"},
	{"BCD", "ALTER QLOCAL(SHARED) CLWLRANK(5)", "ALTER QLOCAL(SHARED) CLWLRANK(0)"},
	{"BC", "ALTER QLOCAL(STANDBY) CLUSTER(' ')", "ALTER QLOCAL(STANDBY) CLUSTER(CHAOS)"},
	{"BCD", "ALTER QLOCAL(SELECTIVE) CLWLMODE(STRICT) CLWLUSEQ(ANY)", "ALTER QLOCAL(SELECTIVE) CLWLMODE(ON_DEMAND) CLWLUSEQ(QMGR)"},
	{twoReceivers, "ALTER CHANNEL(TO.{a}.2) CHLTYPE(CLUSRCVR) NETPRTY(5)", "ALTER CHANNEL(TO.{a}.2) CHLTYPE(CLUSRCVR) NETPRTY(0)"},
}

func (f fault) commands() (do, undo string) {
	var choices []int
	for i, m := range operatorActions {
		if strings.Contains(m.on, f.target.name) {
			choices = append(choices, i)
		}
	}
	choice, names := operatorActions[choices[int(f.severity*float64(len(choices)))]], strings.NewReplacer("{a}", f.target.name, "{b}", f.other.name)
	return names.Replace(choice.do), names.Replace(choice.undo)
}

func (f fault) String() string {
	what := f.instance.String()
	if f.kind.harm != nil {
		var paths []string
		for _, path := range f.kind.harm(f).Paths {
			paths = append(paths, path.From+">"+path.To)
		}
		what = strings.Join(paths, " ")
	} else if f.kind.name == "operator" {
		do, _ := f.commands()
		what = f.target.name + ": " + do
	} else if strings.HasPrefix(f.kind.name, powerCut) {
		what += " loses " + string(f.loss())
	}
	if f.during != serving {
		what += ", " + string(f.during)
	}
	return fmt.Sprintf("%-17s %s", f.kind.name, what)
}

// inflict returns when the fault is over. It calls strikes just before it does.
func (f fault) inflict(ctx context.Context, strikes func(fault)) error {
	f.instance = f.target.instances[0]
	if f.target.isReplicated() && !f.kind.ofCluster {
		if err := f.prepare(ctx); err != nil {
			return err
		}
	}
	strikes(f)
	if f.kind.act != nil {
		return f.kind.act(ctx, f)
	}
	defer f.network.Inflict(f.kind.harm(f))()
	sleep(ctx, f.silence())
	return nil
}
