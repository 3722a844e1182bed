package replica

import (
	"encoding/json"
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
