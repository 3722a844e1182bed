package pace

import (
	"runtime"
	"sync"
	"testing"
)

func TestOnlyTheJobThatHoldsTheLockIsAheadOfOthers(t *testing.T) {
	const jobs = 50
	var lock Mutex
	var all sync.WaitGroup
	steps := 0
	for range jobs {
		all.Go(func() {
			lock.LockForJob()
			defer lock.Unlock()
			runtime.Gosched() // so that others arrive
			if lock.jobs.TryLock() {
				t.Error("during a step, another job could wait for the lock itself")
			}
			steps++
		})
		all.Go(func() {
			lock.Lock()
			defer lock.Unlock()
			steps++
		})
	}
	all.Wait()
	if steps != 2*jobs {
		t.Errorf("%d of %d had the lock", steps, 2*jobs)
	}
}

func TestJobsThatWaitTheirTurnKeepNobodyElseWaiting(t *testing.T) {
	var lock Mutex
	lock.jobs.Lock() // as a job does that is next
	defer lock.jobs.Unlock()
	for range 2 {
		if !lock.TryLock() {
			t.Fatal("the lock is not free")
		}
		lock.Unlock()
	}
	if lock.jobs.TryLock() {
		t.Error("a holder that is no job has ended a job's turn")
	}
}
