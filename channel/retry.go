package channel

import "time"

// firstRetry is the first delay after a failure, and the shortest.
const firstRetry = 100 * time.Millisecond

// Retry is a channel's SHORTRTY, SHORTTMR, LONGRTY and LONGTMR.
type Retry struct {
	ShortCount, LongCount int
	ShortDelay, LongDelay time.Duration
}

// backoff doubles the delay up to the short timer, and only then spends the retry counts.
type backoff struct {
	delay       time.Duration
	short, long int // retries spent
}

// next returns the delay before the next attempt, or false if the retries are used up.
func (b *backoff) next(r Retry) (time.Duration, bool) {
	switch quick := max(firstRetry, 2*b.delay); {
	case b.short < r.ShortCount && quick < r.ShortDelay:
		b.delay = quick
		return quick, true
	case b.short < r.ShortCount:
		b.short++
		return max(firstRetry, r.ShortDelay), true
	case b.long < r.LongCount:
		b.long++
		return max(firstRetry, r.LongDelay), true
	}
	return 0, false
}
