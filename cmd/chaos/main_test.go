//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/siding-mq/siding/qmgr/simulation/disk"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "siding-bin-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	m.Run()
}

var buildOnce = sync.OnceValues(func() (string, error) { return build(binDir) })

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sidingBinary(t *testing.T) string {
	t.Helper()
	program, err := buildOnce()
	must(t, err)
	return program
}

func TestAFewFaultsBreakNoPromise(t *testing.T) {
	var out strings.Builder
	if err := execute(t.Context(), options{seed: 135, faults: 6, round: 6, large: 1000, messages: 3000, program: sidingBinary(t), home: t.TempDir()}, &out); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	wanted := []string{"SIGKILL twice     C", "settled in", "faults:        6:", "lost 0, doubled 0"}
	if disk.Required() {
		wanted = append(wanted, "power cut 2")
	}
	for _, want := range wanted {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}

func TestASeedDecidesTheFaults(t *testing.T) {
	c := &cluster{}
	for _, name := range members {
		c.members = append(c.members, &member{name: string(name), instances: []*instance{{disk: &disk.Disk{}}}})
	}
	draw := func(seed uint64) []fault { return drawFaults(26, c, rand.New(rand.NewPCG(seed, 0))) }
	if !slices.Equal(draw(1), draw(1)) || slices.Equal(draw(1), draw(2)) {
		t.Error("the faults do not follow the seed")
	}
	for i := range kinds {
		if !slices.ContainsFunc(draw(1), func(f fault) bool { return f.kind == &kinds[i] }) {
			t.Errorf("26 faults have no %s", kinds[i].name)
		}
	}
}

func TestFourSetsOfFaultsBringEachKindInEachPhase(t *testing.T) {
	c := &cluster{}
	for _, name := range members {
		c.members = append(c.members, &member{name: string(name), instances: []*instance{{disk: &disk.Disk{}}}})
	}
	group := c.members[2]
	group.instances = make([]*instance, 3)
	perSet, drawn := 0, map[strike]bool{}
	for _, k := range c.kinds() {
		perSet += k.weight
	}
	for _, f := range drawFaults(4*perSet, c, rand.New(rand.NewPCG(1, 0))) {
		drawn[strike{f.kind, f.during}] = f.target == group
	}
	for _, k := range c.kinds() {
		for _, during := range []phase{serving, refilling, forming} {
			if !k.ofCluster && !drawn[strike{k, during}] {
				t.Errorf("the group has no %s %s", k.name, during)
			}
		}
	}
}
