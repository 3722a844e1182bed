// Package xmitq is the transmission queue: the messages that wait for other
// queue managers, lane by lane, and the numbering that gets each there once.
//
// A waiting message has no number, and may be overtaken, expire or be rerouted.
// A commit gives it its lane's next number; from then on it is in doubt, and
// stays where it is until the receiver says how far it got. Nothing is sent
// before that commit is on disk. All of a lane's messages in doubt share one
// epoch, so one write that ends the epoch makes them all wait again.
//
// A Lane is the sending end. An Inlet is the receiving end, which stores the number
// with the messages and confirms only then. Both outlast connections. A stream is a
// lane's traffic over one connection, and an Intake is the receiving end of one stream.
//
// The package does no I/O, reads no clock and takes no lock. It stores through
// Store, and its caller serialises every call, callbacks included.
package xmitq
