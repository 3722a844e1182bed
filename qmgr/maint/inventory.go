package maint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/replica"
	"github.com/siding-mq/siding/qmgr/internal/store"
)

// The tables whose records refer to each other, or that messages refer to. Their names are part of the format.
const (
	identityTable = "identity"
	objectTable   = "object"
	suppliedTable = "supplied"
	queueTable    = "queue"
	laneTable     = "lane"
	inletTable    = "inlet"
	targetTable   = "target"
)

// The fields of their records that matter here.
type (
	identityRecord struct{ Name string }
	objectRecord   struct{ Kind, Name string }
	queueRecord    struct{ Place uint64 }
	laneRecord     struct {
		ID                  uint64
		Queue, Channel, Via string
	}
)

// inventory learns from the named records where messages may be.
type inventory struct {
	manager string
	// objects has the kind of each, by family and name.
	objects map[string]string
	// queues has their names, and lanes and inlets their records, by id.
	queues        map[uint64]string
	lanes, inlets map[uint64]laneRecord
	targets       map[string]bool
}

func newInventory() *inventory {
	return &inventory{
		objects: map[string]string{}, queues: map[uint64]string{},
		lanes: map[uint64]laneRecord{}, inlets: map[uint64]laneRecord{}, targets: map[string]bool{},
	}
}

func learn[T any](value []byte, keep func(T)) error {
	var record T
	err := json.Unmarshal(value, &record)
	if err == nil {
		keep(record)
	}
	return err
}

func (v *inventory) addRecord(tableAndName string, value []byte) error {
	switch table, name, _ := strings.Cut(tableAndName, " "); table {
	case identityTable:
		return learn(value, func(r identityRecord) { v.manager = r.Name })
	case objectTable:
		return learn(value, func(r objectRecord) { v.objects[name] = r.Kind })
	case queueTable:
		return learn(value, func(r queueRecord) { v.queues[r.Place] = name })
	case laneTable:
		return learn(value, func(r laneRecord) { v.lanes[r.ID] = r })
	case inletTable:
		return learn(value, func(r laneRecord) { v.inlets[r.ID] = r })
	case string(replica.LineageTable):
		return learn(value, func(replica.Lineage) {})
	case targetTable:
		return learn(value, func(struct{}) { v.targets[name] = true })
	}
	return learn(value, func(json.RawMessage) {})
}

// hasPlaceFor reports whether a queue manager that starts will know where to put a message.
func (v *inventory) hasPlaceFor(m store.Message) bool {
	if _, isLane := v.lanes[m.Place]; isLane {
		return m.Ref.Target == 0 || v.targets[strconv.Itoa(int(m.Ref.Target))]
	}
	return v.queues[m.Place] != ""
}

func queueObject(name string) string { return "QUEUE " + name }

const localQueue = "QLOCAL"

func (v *inventory) undefinedQueues() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Values(v.queues)), func(name string) bool { return v.objects[queueObject(name)] == localQueue })
}

// describe names a queue or lane as an operator knows it.
func (v *inventory) describe(place uint64) string {
	if name := v.queues[place]; name != "" {
		return "queue " + name
	}
	if lane, ok := v.lanes[place]; ok {
		return fmt.Sprintf("the lane to %s by %s", lane.Queue, cmp.Or(lane.Channel, lane.Via, "no channel yet"))
	}
	if inlet, ok := v.inlets[place]; ok {
		return "a lane that comes in to " + inlet.Queue
	}
	return fmt.Sprintf("an unknown queue or lane (id %d)", place)
}
