package mover

import (
	"maps"
	"sync"
	"time"
	"weak"

	"github.com/siding-mq/siding/qmgr/internal/selector"
)

// A selector that nothing uses is kept this long, within this much text for all of them.
// That carries those of routes across the moment when the routes are worked out again.
const (
	keepCompiled      = 10 * time.Second
	keepCompiledBytes = 256 << 10
)

// compiled finds a selector by its text for as long as a consumer or a route has it. A long one takes
// a while to compile, so this has a lock of its own, and is filled before the queue manager's is taken.
type compiled struct {
	mu     sync.Mutex
	byText map[string]weak.Pointer[selector.Selector]
	// recent keeps alive those that have been asked for since a moment.
	recent      map[*selector.Selector]struct{}
	recentBytes int
	since       time.Time
}

// Compile returns a selector, which is nil for blank text. It needs no lock.
func (m *Mover) Compile(text string) (s *selector.Selector, err error) {
	if text == "" {
		return nil, nil
	}
	c := &m.compiled
	c.mu.Lock()
	defer c.mu.Unlock()
	if s = c.byText[text].Value(); s == nil {
		c.mu.Unlock()
		s, err = selector.Compile(text)
		c.mu.Lock()
	}
	if _, kept := c.recent[s]; s == nil || kept {
		return s, err
	}
	if c.recent == nil || c.recentBytes+len(text) > keepCompiledBytes {
		c.letGo()
	}
	c.byText[text], c.recent[s] = weak.Make(s), struct{}{}
	c.recentBytes += len(text)
	return s, nil
}

// tend lets go of what has been kept long enough.
func (c *compiled) tend(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.since) >= keepCompiled {
		c.letGo()
	}
}

// letGo makes a new map, since one never gives back the room of what is deleted from it.
func (c *compiled) letGo() {
	maps.DeleteFunc(c.byText, func(_ string, s weak.Pointer[selector.Selector]) bool { return s.Value() == nil })
	c.byText = maps.Collect(maps.All(c.byText))
	c.recent, c.recentBytes, c.since = map[*selector.Selector]struct{}{}, 0, time.Now()
}
