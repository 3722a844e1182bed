package queue

// After a crash, a message that may have been delivered must be marked so. Writing that down at
// each delivery would be slow. So the queue stores a lease: an arrival number, somewhat ahead of
// its deliveries, up to which every message is marked after a crash.

// leaseSpan is how far, in arrival numbers, a lease runs ahead of delivery.
const leaseSpan = 8192

// extendLease makes the lease cover a message that is being delivered, and reports whether the lease on
// disk already did. It renews early, so that a busy consumer never waits for the disk.
func (q *Queue) extendLease(arrival uint64) bool {
	if arrival+leaseSpan/2 > q.state.Lease {
		lease := arrival + leaseSpan
		q.state.Lease = lease
		q.save()
		q.set.store.After(func() { q.leaseOnDisk = min(lease, q.state.Lease) })
		q.set.store.Commit()
	}
	return arrival <= q.leaseOnDisk
}

// endLease records that no message is with a consumer, if that is so.
func (q *Queue) endLease() {
	if q.state.Lease != 0 && q.getters == 0 && q.unsettled.Len() == 0 && q.set.byName[q.name] == q {
		q.state.Lease, q.leaseOnDisk = 0, 0
		q.save()
	}
}
