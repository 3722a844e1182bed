package badgerdb

import (
	"sync"
	"time"
)

// Left alone, the compactions that follow one flush write some thirty tables on ten goroutines at once. On a few
// processors, that and its garbage hold every commit up. Badger has no setting for their speed, but it tells
// its logger of each table that it has filled, on the goroutine that fills the next. So that is where they wait.
const (
	// tableFilled is part of what Badger then logs.
	tableFilled = "LOG Compact. Added"
	// tableGap lets compactions write 50 MiB a second.
	tableGap = 40 * time.Millisecond
	// With behindAtTables in level 0 they do not wait, since writes would stall at stallAtTables.
	behindAtTables = 3
	stallAtTables  = 8
)

// spacing spreads the tables of all compactions over time.
type spacing struct {
	isBehind func() bool

	mu   sync.Mutex
	next time.Time
}

// delay returns how long a compaction that has just filled a table is to wait.
func (s *spacing) delay(now time.Time) time.Duration {
	if s.isBehind() {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := max(0, s.next.Sub(now))
	s.next = now.Add(wait + tableGap)
	return wait
}

func (db *DB) compactionsAreBehind() bool { return db.badger.Levels()[0].NumTables >= behindAtTables }

func (db *DB) spaceTables() {
	if s := db.spacing.Load(); s != nil {
		time.Sleep(s.delay(time.Now()))
	}
}
