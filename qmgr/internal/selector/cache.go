package selector

import (
	"maps"
	"sync"
	"time"
	"weak"
)

// An unused selector stays cached for a while, as long as all such together stay within a size. That way
// the selectors of routes are not compiled again each time the routes are rebuilt.
const (
	keepUnused      = 10 * time.Second
	keepUnusedBytes = 256 << 10
)

// Cache finds a selector by its text for as long as a consumer or a route has it. A long one takes a while
// to compile, so the cache has a lock of its own, and callers fill it before they take the queue manager's.
// The zero value is ready to use.
type Cache struct {
	mu     sync.Mutex
	byText map[string]weak.Pointer[Selector]
	// recent keeps alive those that have been asked for since the last trim.
	recent      map[*Selector]struct{}
	recentBytes int
	trimmed     time.Time
}

// Compile returns a selector, which is nil for blank text.
func (c *Cache) Compile(text string) (s *Selector, err error) {
	if text == "" {
		return nil, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s = c.byText[text].Value()
	if s == nil {
		c.mu.Unlock()
		s, err = Compile(text)
		c.mu.Lock()
	}
	if _, kept := c.recent[s]; s == nil || kept {
		return s, err
	}
	if c.recent == nil || c.recentBytes+len(text) > keepUnusedBytes {
		c.trim()
	}
	c.byText[text], c.recent[s] = weak.Make(s), struct{}{}
	c.recentBytes += len(text)
	return s, nil
}

// Tend lets go of the unused selectors that have been kept long enough.
func (c *Cache) Tend(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.trimmed) >= keepUnused {
		c.trim()
	}
}

// trim makes a new map, since one never gives back the room of what is deleted from it.
func (c *Cache) trim() {
	maps.DeleteFunc(c.byText, func(_ string, s weak.Pointer[Selector]) bool { return s.Value() == nil })
	c.byText = maps.Collect(maps.All(c.byText))
	c.recent, c.recentBytes, c.trimmed = map[*Selector]struct{}{}, 0, time.Now()
}
