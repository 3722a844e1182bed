// Package replica keeps a queue manager's store on three or five instances, with Raft.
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
