// Package channel carries messages between queue managers over QUIC.
//
// A running channel is one connection, always under mutual TLS, dialled by its
// sender. Its first stream is for control: the hello, heartbeats and whatever the
// two hosts have to tell each other. Each busy lane has a stream of its own, with
// batches going one way and receipts the other, so no lane waits for another.
// Where UDP gets no answer, the same QUIC packets go over a TCP connection.
// Messages and control payloads are opaque bytes here. The host is the queue
// manager that uses this package, and the peer is the one at the other end.
//
// The package calls its host from its own goroutines and never under a lock of
// its own, so a host may call any method under its lock, but for those that take
// a context and the two Close methods of Network and Listener, which wait.
// Network.Close ends and waits for every goroutine.
package channel
