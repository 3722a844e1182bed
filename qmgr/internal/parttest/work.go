package parttest

// CountReads has the member count the times that it releases the lock to read bodies. Closing a consumer counts as one.
func (m *Member) CountReads() *int {
	reads := new(int)
	var count func()
	count = func() {
		*reads++
		m.OnNextRead = count
	}
	m.OnNextRead = count
	return reads
}

// LargestStep runs a job, and returns the most that a count rose from one of the member's commits to the next.
// A job that waits for the disk between its steps shows as at most two of them.
func (m *Member) LargestStep(count func() int, job func()) (largest int) {
	last, running := count(), true
	var sample func(error)
	sample = func(error) {
		if running {
			largest, last = max(largest, count()-last), count()
			m.Store.Confirm(sample)
		}
	}
	m.Store.Confirm(sample)
	job()
	running = false
	return max(largest, count()-last)
}
