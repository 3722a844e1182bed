// Package pace keeps a long walk from holding the queue manager's lock.
package pace

import (
	"iter"
	"runtime"
)

// step is how many items are dealt with in one hold of the lock.
const step = 256

// InSteps yields a sequence to a caller who holds a lock, and lets others have that lock every few hundred items.
// It does so before it fetches the next item, so a walk over a map never yields one that has been deleted meanwhile.
func InSteps[T any](lock Locker, items iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		count := 0
		for item := range items {
			if !yield(item) {
				return
			}
			count++
			if count%step == 0 {
				LetOthersIn(lock)
			}
		}
	}
}

// LetOthersIn releases a lock that the caller holds, and takes it again once those who wait have had a chance at it.
func LetOthersIn(lock Locker) {
	lock.Unlock()
	runtime.Gosched()
	lock.LockForJob()
}
