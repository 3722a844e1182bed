package peer

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
)

// Sender returns a sender channel, or nil.
func (c *Channels) Sender(name string) *Sender { return c.senders[name] }

// Senders yields the sender channels.
func (c *Channels) Senders() iter.Seq[*Sender] { return maps.Values(c.senders) }

// Tier returns a sender's state as the workload algorithm ranks it. One that is yet to be made has not failed.
func (c *Channels) Tier(name string) cluster.Tier {
	if s := c.senders[name]; s != nil {
		return s.Tier()
	}
	return cluster.Available
}

// RunningTo returns the name of a sender that is running to a member, or "".
func (c *Channels) RunningTo(member string) string {
	for _, s := range c.senders {
		if s.record != nil && s.record.Name == member && s.State() == Running {
			return s.name
		}
	}
	return ""
}

// SyncSenders makes one sender for each hand-defined one and each other member's receiver.
func (c *Channels) SyncSenders() {
	origins := c.origins()
	for name := range origins {
		if c.senders[name] == nil {
			c.senders[name] = newSender(c, name)
		}
	}
	for name, s := range c.senders {
		s.follow(origins[name])
	}
	c.closeSuperseded()
	c.Tend(time.Now())
}

func (c *Channels) origins() map[string]origin {
	origins := map[string]origin{}
	for name, definition := range c.config.Catalog.Senders {
		origins[name] = origin{defined: definition, clusters: slices.Clone(definition.Clusters)}
	}
	for _, record := range c.config.Directory.Sorted() {
		for i, r := range record.Receivers {
			o := origins[r.Name]
			if record.Member == c.self || o.defined != nil && !o.defined.Clustered() {
				continue
			}
			o.record, o.receiver, o.clusters = record, &record.Receivers[i], append(o.clusters, record.Cluster)
			o.toRepository = o.toRepository || record.Repository || c.config.Directory.IsRepository(record.Cluster)
			origins[r.Name] = o
		}
	}
	return origins
}

// Tend starts the senders that should run, and ends those that should not.
func (c *Channels) Tend(now time.Time) {
	for name, s := range c.senders {
		gone := s.defined == nil && s.record == nil
		switch {
		case !gone && s.wanted(now):
			s.start()
		case len(s.streams) > 0:
			// Its lanes are settling, or have yet to be found idle.
			if !gone && s.idle(now) {
				s.endSettledStreams()
			}
		case gone:
			s.disconnect(errChannelGone)
			delete(c.senders, name)
			if _, defined := c.config.Catalog.Object(mqsc.FamilyChannel, name); !defined {
				c.setStopped(name, false)
			}
		case s.dialer != nil && c.stopped[name]:
			s.disconnect(errStoppedByOperator)
		case s.dialer != nil:
			s.disconnect(errIdle)
		}
		s.announce()
	}
}

// Probe starts a sender, and returns once it has been answered or has failed. It releases the lock meanwhile.
func (c *Channels) Probe(ctx context.Context, name string) error {
	for answered := false; !answered && ctx.Err() == nil; {
		s := c.senders[name]
		if s == nil || !c.online {
			break
		}
		s.Use()
		if s.Tier() != cluster.Available {
			break
		}
		link, changed := s.link, s.changed
		c.config.Lock.Unlock()
		answered = link != nil && link.Ping(ctx) == nil
		if !answered {
			select {
			case <-changed:
			case <-ctx.Done():
			case <-c.ctx.Done():
			}
		}
		c.config.Lock.Lock()
	}
	return ctx.Err()
}
