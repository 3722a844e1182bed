package pace

import "sync"

// Locker is a lock that long jobs take in a way of their own.
type Locker interface {
	sync.Locker
	// LockForJob is Lock for one step of a long job.
	LockForJob()
}

// Mutex is a Locker that only one job at a time holds or waits for. So however
// many jobs are under way, whoever else wants it waits behind just one step.
type Mutex struct {
	sync.Mutex
	jobs sync.Mutex
	// heldByJob says that the holder has locked jobs too, which Unlock must then release.
	heldByJob bool
}

// LockForJob waits for the steps of other jobs, and only then for the lock.
func (m *Mutex) LockForJob() {
	m.jobs.Lock()
	m.Lock()
	m.heldByJob = true
}

// Unlock releases the lock, however it was taken.
func (m *Mutex) Unlock() {
	if m.heldByJob {
		m.heldByJob = false
		defer m.jobs.Unlock()
	}
	m.Mutex.Unlock()
}
