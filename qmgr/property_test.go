package qmgr_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

// workload makes random use of a cluster in which every member hosts Q, and remembers what is owed.
type workload struct {
	t      *testing.T
	c      mesh
	random *rand.Rand
	wants  map[*consumer]string // a colour, or "" for all
	owed   map[uint64]string    // the colour of each message that has been put and not accepted
}

var colors = []string{"red", "green", "blue"}

func pick[T any](w *workload, among []T) T { return among[w.random.IntN(len(among))] }

func TestRandomUseLosesNothingAndSettles(t *testing.T) {
	var scenarios []scenario
	for seed := range uint64(6) {
		scenarios = append(scenarios, scenario{fmt.Sprint("seed ", seed), 3, with(onDemand, atOnce, queueQ), func(t *testing.T, c mesh) {
			w := &workload{t, c, rand.New(rand.NewPCG(seed, 0)), map[*consumer]string{}, map[uint64]string{}}
			for range 3 {
				for range 80 {
					w.step(pick(w, c))
				}
				w.checkSettled()
			}
			c.attach("Q")
			eventually(t, func() error { w.takeAll(); return differs("owed", len(w.owed), 0) })
			c.expect("Q", 0, 0, 0)
			c.expect(deadQueue, 0, 0, 0)
		}})
	}
	tell(t, scenarios)
}

func (w *workload) step(n *node) {
	switch roll := w.random.IntN(20); {
	case roll < 7:
		color := pick(w, colors)
		for _, serial := range n.put("Q", 1+w.random.IntN(20), parcel{color: color}) {
			w.owed[serial] = color
		}
	case roll < 9:
		n.run(pick(w, []string{strict, onDemand, onDemand, off, offMoves}), "ALTER QMGR REDISTDL("+pick(w, []string{"0", "0", "5", "NEVER"})+")")
	case roll < 12 || len(n.consumers) == 0:
		if color := pick(w, []string{"red", "red", "blue", "blue", "green", ""}); color == "" {
			w.wants[n.attach("Q", "")] = color
		} else {
			w.wants[n.attach("Q", "color = '"+color+"'")] = color
		}
	case roll < 17:
		// It leaves with some messages unsettled.
		leaving := pick(w, n.consumers)
		_, err := leaving.Take(w.random.IntN(5))
		must(w.t, err)
		leaving.close()
		delete(w.wants, leaving)
	default:
		w.accept(pick(w, n.consumers), 1+w.random.IntN(10))
	}
}

func (w *workload) accept(c *consumer, limit int) {
	taken, err := c.Take(limit)
	must(w.t, err)
	for i, serial := range serialsOf(w.t, taken) {
		color, owed := w.owed[serial]
		if want := w.wants[c]; !owed || want != "" && want != color {
			w.t.Fatalf("a consumer of %q got message %d, which is %q (blank if it was accepted before)", want, serial, color)
		}
		delete(w.owed, serial)
		c.Settle(taken[i].ID, qmgr.Accepted)
	}
}

func (w *workload) takeAll() {
	for _, n := range w.c {
		for _, c := range n.consumers {
			w.accept(c, 1000)
		}
	}
}

// stranded reports a message that somebody could take: a consumer on its own
// queue manager or, if that redistributes, on any.
func (w *workload) stranded(holder *node, waiting []uint64) error {
	redistributes := holder.setting("REDISTDL") != "NEVER" &&
		slices.Contains([]string{"ON_DEMAND", "OFF_WITH_REDISTRIBUTION"}, holder.setting("CLWLMODE"))
	for c, want := range w.wants {
		for _, serial := range waiting {
			if (c.on == holder || redistributes) && (want == "" || want == w.owed[serial]) {
				return fmt.Errorf("%s message %d waits on %s, with a taker on %s", w.owed[serial], serial, holder.Name(), c.on.Name())
			}
		}
	}
	return nil
}

// checkSettled lets the consumers take all they can. What is left must be
// exactly what is owed, wanted by nobody, and at rest.
func (w *workload) checkSettled() {
	var waiting [][]uint64
	eventually(w.t, func() error {
		w.takeAll()
		waiting = w.browseAll()
		err := differs("on the queues", slices.Sorted(slices.Values(slices.Concat(waiting...))), slices.Sorted(maps.Keys(w.owed)))
		for i, n := range w.c {
			err = errors.Join(err, w.stranded(n, waiting[i]))
		}
		return errors.Join(err, w.c.nothingInTransit())
	})
	w.c.probe()
	must(w.t, differs("on the queues after a probe", w.browseAll(), waiting))
}

func (w *workload) browseAll() [][]uint64 {
	waiting := make([][]uint64, len(w.c))
	for i, n := range w.c {
		browser := n.open("Q", qmgr.ConsumerOptions{Browse: true})
		for {
			seen, err := browser.Take(1000)
			must(w.t, err)
			if len(seen) == 0 {
				break
			}
			waiting[i] = append(waiting[i], serialsOf(w.t, seen)...)
		}
		browser.close()
	}
	return waiting
}
