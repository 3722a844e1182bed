package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/memory"
)

// disk is what survives a crash, with what the witness has made of it.
type disk struct {
	image *memory.Image
	// defined means that the site's script has run to its end.
	defined bool
	// copies has the stored messages, and places the queues and lanes, by their ids in the store.
	copies map[uint64]storedCopy
	places map[uint64]place
	// publications has the stored messages that stand for several copies, and are not among those.
	publications map[uint64]storedPublication
	view         view
	// arrivals has what has come over channels.
	arrivals []*transit
}

// storedCopy is a message's record, with what it stands for.
type storedCopy struct {
	store.Message
	copy *messageCopy
	// transit is its stay on the lane that it is on, if it is on one.
	transit *transit
}

// place is a local queue, or a lane.
type place struct {
	lane  bool
	queue string
	// member is where a lane leads. It is blank for one that holds messages until a consumer wants them.
	member cluster.QMID
}

func (p place) String() string {
	switch {
	case !p.lane:
		return p.queue
	case p.member == "":
		return p.queue + " (held)"
	}
	return p.queue + "@" + string(p.member)
}

func newDisk() *disk {
	return &disk{
		image: memory.NewImage(), copies: map[uint64]storedCopy{}, places: map[uint64]place{}, publications: map[uint64]storedPublication{},
		view: view{map[cluster.QMID]cluster.Header{}, map[instanceKey]cluster.Queue{}},
	}
}

func (d *disk) clone() *disk {
	return &disk{
		d.image.Clone(), d.defined, maps.Clone(d.copies), maps.Clone(d.places), maps.Clone(d.publications),
		view{maps.Clone(d.view.members), maps.Clone(d.view.instances)}, slices.Clip(d.arrivals),
	}
}

// notePlace reads a record that defines a queue or a lane. These are part of the store's format.
func (d *disk) notePlace(c store.RecordChange) {
	switch table, name, _ := strings.Cut(c.Name, " "); {
	case c.Value == nil:
	case table == "queue":
		d.places[decode[struct{ Place uint64 }](c.Value).Place] = place{queue: name}
	case table == "lane":
		lane := decode[struct {
			ID     uint64
			Member cluster.QMID
			Queue  string
		}](c.Value)
		d.places[lane.ID] = place{lane: true, queue: queueOfLane(lane.Queue), member: lane.Member}
	}
}

// queueOfLane takes QUEUE, QUEUE@QM, or for held messages ADDRESS::QUEUE@, in which an anycast address has no queue.
func queueOfLane(name string) string {
	name, _, _ = strings.Cut(name, "@")
	if address, queue, held := strings.Cut(name, "::"); held && queue == "" {
		return address
	} else if held {
		return queue
	}
	return name
}

func decode[T any](data []byte) (value T) {
	if err := json.Unmarshal(data, &value); err != nil {
		panic(fmt.Errorf("decode %s: %w", data, err))
	}
	return value
}
