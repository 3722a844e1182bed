// Package retained keeps the last retained publication of each topic string, for the subscriptions that come later.
//
// They are all in memory, so their number and size are bounded. A persistent one is also a record of the store.
// The caller holds the queue manager's lock, and commits.
package retained

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/btree"

	"github.com/siding-mq/siding/qmgr/internal/reason"
	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/xmitq"
)

const (
	// MaxBytes bounds one publication, and MaxTotalBytes all of them, each with its topic string and overheadBytes.
	MaxBytes      = 1 << 20
	MaxTotalBytes = 32 << 20
	overheadBytes = 256
	// expiryLooks is how many are looked at for their expiry in one call of Tend.
	expiryLooks = 256
)

const table store.Table[Publication] = "retained"

// Publication is one that is retained. It never changes.
type Publication struct {
	Topic      string
	Data       []byte
	OriginSize uint8
	Priority   uint8
	Persistent bool
	// Expiry and Due are in Unix milliseconds, or zero.
	Expiry, Due int64

	// serial orders those that have been retained since the start.
	serial uint64
}

// New describes a message that is being published.
func New(topic string, data []byte, ref xmitq.Ref) *Publication {
	return &Publication{
		Topic: topic, Data: data, OriginSize: ref.OriginSize, Priority: ref.Priority, Persistent: ref.Flags.Has(xmitq.Persistent), Expiry: ref.Expiry, Due: ref.Due,
	}
}

// Ref returns what each copy of it starts from.
func (p *Publication) Ref() xmitq.Ref {
	ref := xmitq.Ref{OriginSize: p.OriginSize, Priority: p.Priority, Expiry: p.Expiry, Due: p.Due}
	if p.Persistent {
		ref.Flags = xmitq.Persistent
	}
	return ref
}

func (p *Publication) bytes() int {
	if p == nil {
		return 0
	}
	return overheadBytes + len(p.Topic) + len(p.Data)
}

func (p *Publication) hasExpired(now time.Time) bool { return p.Ref().Expired(now.UnixMilli()) }

func recordName(topic string) string {
	digest := sha256.Sum256([]byte(topic))
	return hex.EncodeToString(digest[:])
}

// Set is a queue manager's retained publications.
type Set struct {
	store   *store.Store
	byTopic btree.Map[string, *Publication]
	// bytes counts those that have been reserved too.
	bytes  int
	serial uint64
	// tendFrom is where Tend goes on.
	tendFrom string
}

// Load reads the persistent ones.
func Load(s *store.Store) (*Set, error) {
	set := &Set{store: s}
	return set, table.Load(s, func(_ string, p Publication) {
		set.byTopic.Set(p.Topic, &p)
		set.bytes += p.bytes()
	})
}

// Reserve keeps room for a publication until End, or says why there is none.
func (s *Set) Reserve(p *Publication) *reason.Error {
	replaced, _ := s.byTopic.Get(p.Topic)
	switch size := len(p.Data) - int(p.OriginSize); {
	case size > MaxBytes:
		return reason.TooBigForQueue.Refuse("retaining on "+p.Topic, "it has %d bytes, and a retained publication may have %d", size, MaxBytes)
	case s.bytes+p.bytes()-replaced.bytes() > MaxTotalBytes:
		return reason.ResourceProblem.Refuse("retaining on "+p.Topic, "all retained publications together may have %d MiB; discard some with CLEAR TOPICSTR", MaxTotalBytes>>20)
	}
	s.bytes += p.bytes()
	return nil
}

// End retains a publication that has been reserved, in place of its topic's last, or gives it up.
func (s *Set) End(p *Publication, retain bool) {
	if !retain {
		s.bytes -= p.bytes()
		return
	}
	s.serial++
	p.serial = s.serial
	replaced, _ := s.byTopic.Set(p.Topic, p)
	s.bytes -= replaced.bytes()
	if p.Persistent {
		table.Save(s.store, recordName(p.Topic), *p)
	} else if replaced != nil && replaced.Persistent {
		table.Delete(s.store, recordName(p.Topic))
	}
}

// Remove discards one that is retained.
func (s *Set) Remove(p *Publication) {
	s.byTopic.Delete(p.Topic)
	s.bytes -= p.bytes()
	if p.Persistent {
		table.Delete(s.store, recordName(p.Topic))
	}
}

// Has reports whether a topic string has one.
func (s *Set) Has(topic string) bool {
	p, found := s.byTopic.Get(topic)
	return found && !p.hasExpired(time.Now())
}

// Walk is a pass over those that were retained when it began, and whose topic strings begin alike.
type Walk struct {
	set          *Set
	prefix, from string
	serial       uint64
	// Done is set once it has passed them all.
	Done bool
}

// Walk begins one. The set may change between its steps.
func (s *Set) Walk(prefix string) *Walk {
	return &Walk{set: s, prefix: prefix, from: prefix, serial: s.serial}
}

// Step yields those that have not expired among the next so many.
func (w *Walk) Step(limit int) iter.Seq[*Publication] {
	return func(yield func(*Publication) bool) {
		page := w.set.page(w.from, limit)
		w.Done = len(page) < limit
		for _, p := range page {
			if !strings.HasPrefix(p.Topic, w.prefix) {
				w.Done = true
				return
			}
			w.from = p.Topic + "\x00"
			if p.serial <= w.serial && !p.hasExpired(time.Now()) && !yield(p) {
				return
			}
		}
	}
}

func (s *Set) page(from string, limit int) (page []*Publication) {
	s.byTopic.Ascend(from, func(_ string, p *Publication) bool {
		page = append(page, p)
		return len(page) < limit
	})
	return page
}

// Tend looks at the next few, discards those that have expired, and returns how many.
func (s *Set) Tend(now time.Time) (expired int) {
	page := s.page(s.tendFrom, expiryLooks)
	s.tendFrom = ""
	if len(page) == expiryLooks {
		s.tendFrom = page[len(page)-1].Topic
	}
	for _, p := range page {
		if p.hasExpired(now) {
			s.Remove(p)
			expired++
		}
	}
	return expired
}
