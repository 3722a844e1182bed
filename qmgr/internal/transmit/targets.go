package transmit

import (
	"iter"
	"maps"
	"strconv"

	"github.com/siding-mq/siding/qmgr/internal/member"
	"github.com/siding-mq/siding/qmgr/internal/route"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

const targetTable store.Table[route.Target] = "target"

// targets numbers what the waiting messages are routed by, so that each names its own in four bytes.
// Zero stands for none: a bound message is never routed again.
type targets struct {
	store *store.Store
	byID  map[uint32]route.Target
	ids   map[route.Target]uint32
	last  uint32
	// lanes has, for each target, the lanes that may have messages for it.
	lanes map[uint32]map[*Lane]struct{}
	// routed has the lanes that may have messages for any target.
	routed map[*Lane]struct{}
}

// Target returns what a waiting message is routed by, given the number in its Ref.
func (ls *Lanes) Target(id uint32) route.Target { return ls.targets.byID[id] }

// Route returns where that target leads now.
func (ls *Lanes) Route(id uint32) *route.Route { return ls.config.Routes.Route(ls.Target(id)) }

// WithTarget returns a target's number, and the set of lanes that may have messages for it, which is for reading.
func (ls *Lanes) WithTarget(t route.Target) (uint32, map[*Lane]struct{}) {
	id := ls.targets.ids[t]
	return id, ls.targets.lanes[id]
}

// Routed yields the lanes that may have messages with a target. A change of routes can move nothing on the others.
func (ls *Lanes) Routed() iter.Seq[*Lane] { return maps.Keys(ls.targets.routed) }

func (ts *targets) load(s *store.Store) error {
	*ts = targets{
		store: s, byID: map[uint32]route.Target{}, ids: map[route.Target]uint32{},
		lanes: map[uint32]map[*Lane]struct{}{}, routed: map[*Lane]struct{}{},
	}
	return targetTable.Load(s, func(name string, t route.Target) {
		id, _ := strconv.ParseUint(name, 10, 32) // a name that is no number leaves its messages with no target, which Restore reports
		// An older release knew a name with blanks only as it is on the wire.
		t.Address, t.Queue, t.Manager = member.FromWire(t.Address), member.FromWire(t.Queue), member.FromWire(t.Manager)
		ts.byID[uint32(id)], ts.ids[t], ts.last = t, uint32(id), max(ts.last, uint32(id))
	})
}

func (ts *targets) has(id uint32) bool {
	_, known := ts.byID[id]
	return known
}

// number returns a target's number, which it gives and stores if there is none.
func (ts *targets) number(t route.Target) uint32 {
	id := ts.ids[t]
	if id == 0 {
		ts.last++
		id = ts.last
		ts.byID[id], ts.ids[t] = t, id
		targetTable.Save(ts.store, strconv.Itoa(int(id)), t)
	}
	return id
}

func (ts *targets) addLane(id uint32, l *Lane) {
	if _, known := ts.lanes[id][l]; known || id == 0 {
		return
	}
	if ts.lanes[id] == nil {
		ts.lanes[id] = map[*Lane]struct{}{}
	}
	ts.lanes[id][l], ts.routed[l] = struct{}{}, struct{}{}
	l.targets = append(l.targets, id)
}

// removeLane forgets a lane, and the targets that no other has.
func (ts *targets) removeLane(l *Lane) {
	delete(ts.routed, l)
	for _, id := range l.targets {
		delete(ts.lanes[id], l)
		if len(ts.lanes[id]) == 0 {
			ts.forget(id)
		}
	}
}

func (ts *targets) forgetUnused() {
	for id := range ts.byID {
		if len(ts.lanes[id]) == 0 {
			ts.forget(id)
		}
	}
}

func (ts *targets) forget(id uint32) {
	delete(ts.lanes, id)
	delete(ts.ids, ts.byID[id])
	delete(ts.byID, id)
	targetTable.Delete(ts.store, strconv.Itoa(int(id)))
	ts.store.CommitLazily()
}
