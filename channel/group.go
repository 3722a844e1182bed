package channel

import (
	"context"
	"fmt"
)

// Group is what a queue manager that is replicated, or once was, says of itself in a hello or an answer.
type Group struct {
	// Lineage is the id of its group of instances, and then those of the group's predecessors, newest first.
	Lineage []uint64
	// Term rises at each election within the group. It is zero if the queue manager has one instance.
	Term uint64 `json:",omitempty"`
	// Address is where its active instance listens, as host:port.
	Address string `json:",omitempty"`
}

// ID returns the group's own id. That of a nil group is zero.
func (g *Group) ID() uint64 {
	if g == nil || len(g.Lineage) == 0 {
		return 0
	}
	return g.Lineage[0]
}

// Replicated reports whether the queue manager has several instances now. The group may be nil.
func (g *Group) Replicated() bool { return g.ID() != 0 && g.Term != 0 }

// Outranks reports whether g is the same group as other, in a later term. Either may be nil.
func (g *Group) Outranks(other *Group) bool {
	return g.ID() != 0 && g.ID() == other.ID() && g.Term > other.Term
}

// SupersededError is the refusal of a group that has a successor. If Admit returns one, the answer says so.
type SupersededError struct {
	Name      string
	Group, By uint64
}

func (e SupersededError) Error() string {
	return fmt.Sprintf("group %016X of %s has been superseded by group %016X", e.Group, e.Name, e.By)
}

// SetGroup has every hello and answer wait for confirm, and carry the group that it returns. An error
// means that this instance may not be the active one, and nothing is said. Call it before anything else.
func (n *Network) SetGroup(confirm func(context.Context) (*Group, error)) { n.confirmGroup = confirm }

func (n *Network) group(ctx context.Context) (*Group, error) {
	if n.confirmGroup == nil {
		return nil, nil
	}
	return n.confirmGroup(ctx)
}
