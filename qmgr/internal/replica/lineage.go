package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/store"
)

// GroupID tells one group of instances from those that the same queue manager had before it. Zero is none.
type GroupID uint64

func (id GroupID) String() string { return fmt.Sprintf("%016X", uint64(id)) }

// MaxLineage is how many group ids a lineage keeps.
const MaxLineage = 32

// Lineage is a group's id and then those of its predecessors, newest first.
// It is empty for a queue manager that has never been replicated.
type Lineage []GroupID

// LineageTable has the store's lineage, under the empty name. It stays when the queue manager goes back to one instance.
const LineageTable store.Table[Lineage] = "lineage"

// Current returns the group's own id.
func (l Lineage) Current() GroupID {
	if len(l) == 0 {
		return 0
	}
	return l[0]
}

// Next draws the id of a successor. Forming, restoring and recovering each do.
func (l Lineage) Next() Lineage {
	id := GroupID(max(1, rand.Uint64()))
	return slices.Concat(Lineage{id}, l[:min(len(l), MaxLineage-1)])
}

func (l Lineage) encode() []byte {
	text, _ := json.Marshal(l) // it is only numbers
	return text
}

// Supersedes reports whether a group is one of the predecessors.
func (l Lineage) Supersedes(id GroupID) bool { return slices.Index(l, id) > 0 }

// supersededError is the ErrSuperseded of an instance that has met one of a later group.
type supersededError struct {
	queueManager string
	by           GroupID
}

func (e supersededError) Error() string {
	return fmt.Sprintf("%v: another instance is in group %v, which has replaced this one's; to join it, run siding delete %s here, and start again with --instance and --instances",
		ErrSuperseded, e.by, e.queueManager)
}

func (supersededError) Unwrap() error { return ErrSuperseded }

// noteIfSuperseded keeps a superseded instance from starting again. Two of them could
// otherwise elect a leader before they hear of the later group. The writer has stopped.
func (n *Node) noteIfSuperseded() error {
	superseded, is := errors.AsType[supersededError](context.Cause(n.health))
	if !is {
		return nil
	}
	state, err := loadNote[raftState](n.disk, Live)
	if state == nil {
		return err
	}
	state.SupersededBy = superseded.by
	return saveNote(n.disk, Live, state)
}
