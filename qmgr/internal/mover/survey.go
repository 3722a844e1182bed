package mover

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
}

// turnedAway is the failure of a sender whose peer has answered, with a refusal.
type turnedAway channel.Answer

func (t turnedAway) Error() string { return "refused by " + t.From.Name + ": " + t.Refusal }

// Report is what another member says of itself.
type Report struct{ Member, Text string }

// Ports returns the UDP ports that channels should come in by.
func (m *Mover) Ports() []int { return slices.Sorted(maps.Keys(m.wantedPorts())) }

// StoppedChannels returns the names of those that an operator has stopped.
func (m *Mover) StoppedChannels() []string { return slices.Sorted(maps.Keys(m.stopped)) }

// Outages returns the senders whose last attempt failed, by name.
func (m *Mover) Outages() (all []Outage) {
	for _, name := range slices.Sorted(maps.Keys(m.senders)) {
		if s := m.senders[name]; s.failure != nil && !s.failureIsOutdated() {
			all = append(all, s.outage(s.failure.Cause))
		}
	}
	return all
}

// failureIsOutdated reports whether the member has connected to this one since the sender last failed, as
// it does after a restart. The sender is then trying again, and only the end of that attempt shows whether it gets through.
func (s *sender) failureIsOutdated() bool {
	if _, refused := errors.AsType[turnedAway](s.failure.Cause); refused || s.record == nil || s.exhausted() {
		return false
	}
	for _, c := range s.mover.incoming {
		if c.member == s.record.Member && c.traffic.Started.After(s.failedAt) {
			return true
		}
	}
	return false
}

func (s *sender) outage(cause error) Outage {
	status := s.status()
	o := Outage{Channel: s.name, Kind: status.Kind, Conname: status.Conname, Cause: cause.Error(), Exhausted: s.exhausted()}
	if _, o.Refused = errors.AsType[turnedAway](cause); s.record != nil {
		o.Member, o.Heard = s.record.Name, s.mover.heardAt(s.record.Member)
		for _, r := range s.mover.Directory.Of(s.record.Member) {
			if !r.Removed {
				o.Clusters = append(o.Clusters, r.Cluster)
			}
		}
		slices.Sort(o.Clusters)
	}
	return o
}

func (m *Mover) heardAt(member cluster.QMID) string {
	for _, c := range m.incoming {
		if host, _ := splitAddress(c.link.Address()); c.member == member && c.port != 0 {
			return fmt.Sprintf("%s(%d)", host, c.port)
		} else if c.member == member {
			return host
		}
	}
	return ""
}

// Survey dials every cluster channel, whatever its state, and asks for its member's report. The caller does not hold the lock.
func (m *Mover) Survey(ctx context.Context) (reports []Report, outages []Outage) {
	var calls sync.WaitGroup
	m.Lock.Lock()
	for _, s := range m.senders {
		if !m.online || s.direct() {
			continue
		}
		if cause := s.blocked(); cause != nil {
			outages = append(outages, s.outage(cause))
			continue
		}
		target, expected := s.target(s.settings().Conname), ""
		if target.Hello.Purpose = channel.Survey; s.record != nil {
			expected = s.record.Name
		}
		calls.Go(func() {
			answer, err := m.network.Call(ctx, target)
			switch {
			case err != nil:
			case expected != "" && answer.From.Name != expected:
				err = fmt.Errorf("that address is answered by %s", answer.From.Name)
			case answer.Refusal != "":
				err = turnedAway(answer)
			}
			m.Lock.Lock()
			defer m.Lock.Unlock()
			if err != nil {
				outages = append(outages, s.outage(err))
			} else if !slices.ContainsFunc(reports, func(r Report) bool { return r.Member == answer.From.Name }) {
				reports = append(reports, Report{answer.From.Name, answer.Report})
			}
		})
	}
	m.Lock.Unlock()
	calls.Wait()
	slices.SortFunc(reports, func(a, b Report) int { return cmp.Compare(a.Member, b.Member) })
	slices.SortFunc(outages, func(a, b Outage) int { return cmp.Compare(a.Channel, b.Channel) })
	return reports, outages
}
