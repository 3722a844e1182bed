// Package simulation is a test, and has nothing to import. It plays seeded histories of a cluster of
// real queue managers under faults, and audits each.
//
// A history runs in a testing/synctest bubble, so its clock is its own and waiting costs nothing.
// Only the store's engine and the UDP network are stand-ins, both in memory. Applications and
// operators use qmgr and admin, and a witness reads each batch as it reaches a member's disk.
//
// In the histories of TestReplicatedHistories a member or two are replicated. Their instances run
// package replica, on disks and TCP in memory, and a ledger shows the witness each batch as the first instance applies it.
//
// A seed decides the cluster, the work, and the faults with their times. It does not decide the order of
// goroutines, so a failure may not repeat, and therefore prints its whole trace.
//
// One mutex, the world's, guards all of a history's own state. The product calls back under its own
// lock, so nothing calls the product while it holds the world's.
package simulation
