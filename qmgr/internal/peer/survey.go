package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cluster"
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// Outage describes a sender that does not get through.
type Outage struct {
	Channel string
	Kind    mqsc.Kind
	// Member is blank if the channel has never been answered.
	Member string
	// Clusters are those that the member is known in.
	Clusters []string
	Conname  string
	Cause    string
	// Heard is set if the member is connected to this one: the address that it comes from, with the port that it listens on, if any.
	Heard string
	// Refused means that the other end answers, and Exhausted that the sender has stopped trying.
	Refused, Exhausted bool
	// Blocked means that a CHLAUTH rule here is against the other end.
	Blocked bool
}

// Report is what another member says of itself.
type Report struct{ Member, Text string }

// Outages returns the senders whose last attempt failed, by name.
func (c *Channels) Outages() (all []Outage) {
	for _, name := range slices.Sorted(maps.Keys(c.senders)) {
		if s := c.senders[name]; s.failure != nil && !s.failureIsOutdated() {
			all = append(all, s.outage(s.failure.Cause))
		}
	}
	return all
}

// failureIsOutdated reports whether the member has connected to this one since the sender last failed, as
// it does after a restart. The sender is then trying again, and only the end of that attempt shows whether it gets through.
func (s *Sender) failureIsOutdated() bool {
	if _, refused := errors.AsType[refusedError](s.failure.Cause); refused || s.record == nil || s.exhausted() {
		return false
	}
	for _, r := range s.channels.receivers {
		if r.member == s.record.Member && r.traffic.Started.After(s.failedAt) {
			return true
		}
	}
	return false
}

// Outage describes the sender's last attempt. It is zero unless that failed.
func (s *Sender) Outage() Outage {
	if s.failure == nil {
		return Outage{}
	}
	return s.outage(s.failure.Cause)
}

func (s *Sender) outage(cause error) Outage {
	status := s.Status()
	o := Outage{Channel: s.name, Kind: status.Kind, Conname: status.Conname, Cause: cause.Error(), Exhausted: s.exhausted()}
	_, o.Refused = errors.AsType[refusedError](cause)
	o.Refused = o.Refused || channel.IsDistrust(cause)
	_, o.Blocked = errors.AsType[auth.Blocked](cause)
	if s.record != nil {
		o.Member, o.Heard = s.record.Name, s.channels.heardAt(s.record.Member)
		for _, r := range s.channels.config.Directory.Of(s.record.Member) {
			if !r.Removed {
				o.Clusters = append(o.Clusters, r.Cluster)
			}
		}
		slices.Sort(o.Clusters)
	}
	return o
}

func (c *Channels) heardAt(member cluster.QMID) string {
	for _, r := range c.receivers {
		if r.member != member {
			continue
		}
		host, _ := splitAddress(r.link.Address())
		if r.port == 0 {
			return host
		}
		return fmt.Sprintf("%s(%d)", host, r.port)
	}
	return ""
}

// Survey dials every cluster channel, whatever its state, and asks for its member's report. The caller does not hold the lock.
func (c *Channels) Survey(ctx context.Context) (reports []Report, outages []Outage) {
	var calls sync.WaitGroup
	c.config.Lock.Lock()
	for _, s := range c.senders {
		if !c.online || s.Direct() {
			continue
		}
		if cause := s.blocked(); cause != nil {
			outages = append(outages, s.outage(cause))
			continue
		}
		target, expected := s.target(s.Settings().Conname), ""
		target.Hello.Purpose, target.Hello.Overview = channel.Survey, true
		if s.record != nil {
			expected = s.record.Name
		}
		calls.Go(func() {
			answer, err := c.network.Call(ctx, target)
			switch {
			case err != nil:
			case expected != "" && answer.From.Name != expected:
				err = fmt.Errorf("that address is answered by %s", answer.From.Name)
			case answer.Refusal != "":
				err = refusedError(answer)
			}
			c.config.Lock.Lock()
			defer c.config.Lock.Unlock()
			if err != nil {
				outages = append(outages, s.outage(err))
			} else if !slices.ContainsFunc(reports, func(r Report) bool { return r.Member == answer.From.Name }) {
				reports = append(reports, Report{answer.From.Name, answer.Report})
			}
		})
	}
	c.config.Lock.Unlock()
	calls.Wait()
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(a.Member, b.Member) })
	slices.SortFunc(outages, func(a, b Outage) int { return cmp.Compare(a.Channel, b.Channel) })
	return reports, outages
}
