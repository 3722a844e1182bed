package queue

// leaseSpan is how far, in arrival numbers, a lease runs ahead of delivery.
const leaseSpan = 8192

// lease covers a delivery, and reports whether the lease on disk did already. It
// renews early, so that a busy consumer never waits for it.
func (q *Queue) lease(arrival uint64) bool {
	if arrival+leaseSpan/2 > q.state.Lease {
		lease := arrival + leaseSpan
		q.state.Lease = lease
		q.save()
		q.set.store.After(func() { q.leased = min(lease, q.state.Lease) })
		q.set.store.Commit()
	}
	return arrival <= q.leased
}

// endLease records that no message is with a consumer, if that is so.
func (q *Queue) endLease() {
	if q.state.Lease != 0 && q.takers == 0 && q.unsettled == 0 && q.set.byName[q.name] == q {
		q.state.Lease, q.leased = 0, 0
		q.save()
	}
}
