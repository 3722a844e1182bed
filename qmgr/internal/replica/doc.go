// Package replica keeps a queue manager's store on three or five instances, with Raft.
//
// A Node is one instance. Raft's entries are the store's batches, and its log is the store's log (log.go). While
// an instance leads, a Tenure is the engine of its queue manager (tenure.go). The membership is a record in the store,
// so it is checkpointed and copied with the rest (membership.go).
//
// One lock guards a node. Whichever goroutine has an event for Raft takes it, steps Raft and hands out the
// work that results (consensus.go): to the links to other instances (links.go), and to the one goroutine that writes to the disk (writer.go).
//
// Invariants:
//   - An entry is applied only once Raft has committed it and this disk has synced it.
//   - A tenure begins after an entry of its term has been applied, and ends before one of a later term is.
//   - A Raft id stands for one store. An instance that has lost its store draws a new id, and votes only once it is refilled.
//   - Only an instance that has met all the others, none of which has been in a group, founds one. Recover is the one exception.
package replica

import "errors"

// Group is what a queue manager may ask of the instances that hold its store. The store.Engine
// of a replicated queue manager is one. Its methods are quick, and may be called under the queue manager's lock.
type Group interface {
	// Term rises each time that another instance, or the same one anew, is elected.
	Term() uint64
	Status() Status
	// Moved receives once an instance's address or listeners have changed. It is for one goroutine.
	Moved() <-chan struct{}
}

// ErrSuperseded marks the failure of a queue manager whose group has a successor. Its process must end.
var ErrSuperseded = errors.New("this copy of the queue manager has been superseded")

// ErrDeposed marks the failure of a queue manager whose instance is no longer the active one. Its process goes on, as a replica.
var ErrDeposed = errors.New("this instance is no longer the active one")
