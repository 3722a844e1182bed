// Package cluster holds what queue managers know of each other, and decides
// where a message goes.
//
// It does no I/O, reads no clock and starts no goroutine: the same inputs give
// the same answer. A Record is never changed once it is shared, so it may be
// read without a lock. A Router keeps rotation state and needs one owner.
package cluster
