package store

import "time"

// A long job's step is short, but what follows from it is not: a checkpoint, compactions and garbage
// take several times as much processor. So a job watches how long commits are held up, and slows down.
const (
	// A job that waits for checkpoints looks again every restStep. After longestRest it takes a step in any case, so that others cannot starve it.
	restStep    = 2 * time.Millisecond
	longestRest = 500 * time.Millisecond

	// toleratedDelay is how much longer than its disk needs a commit may take before jobs give way.
	toleratedDelay = 10 * time.Millisecond
	// They then pause after each step for pauseFactor times the excess, up to longestPause.
	pauseFactor  = 4
	longestPause = 150 * time.Millisecond
	// A delay counts for less and less, and after delayMemory for nothing.
	delayMemory = 2 * time.Second
)

// congestion is how much the work that is not a long job's has lately been held up.
type congestion struct {
	// worst is the delay beyond what is tolerated, as it was at a time.
	worst time.Duration
	at    time.Time
}

// noteWait is told since when a caller, who has just been confirmed, had waited. The disk is to blame
// for two of the quickest commits: the caller's own, and the one that was under way.
func (c *congestion) noteWait(since, now time.Time, quickest time.Duration) {
	if excess := now.Sub(since) - 2*quickest - toleratedDelay; excess > c.delay(now) {
		c.worst, c.at = min(excess, longestRest), now
	}
}

func (c *congestion) delay(now time.Time) time.Duration {
	return time.Duration(float64(c.worst) * max(0, 1-float64(now.Sub(c.at))/float64(delayMemory)))
}

func (c *congestion) pause(now time.Time) time.Duration {
	return min(longestPause, pauseFactor*c.delay(now))
}

// Pause is how long a job should now wait after a step, for the sake of other commits.
func (s *Store) Pause() time.Duration { return s.congestion.pause(time.Now()) }

// Rest is Wait for a job between two of its many steps. It also waits, for a time, while other commits
// are slow or checkpoints are behind. So it is the job that slows down, and not every commit.
func (s *Store) Rest() error {
	var pause time.Duration
	outcome := make(chan error, 1)
	s.confirm(func(err error) {
		pause = s.Pause()
		outcome <- err
	})
	s.lock.Unlock()
	defer s.lock.LockForJob()
	if err := <-outcome; err != nil {
		return err
	}
	began := time.Now()
	time.Sleep(pause)
	for s.Checkpoints().Behind && s.Err() == nil && time.Since(began) < longestRest {
		time.Sleep(restStep)
	}
	return s.Err()
}
