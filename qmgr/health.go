package qmgr

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/doctor"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// Finding is one thing that is wrong, with what to do about it.
type Finding = doctor.Finding

// Survey is what a queue manager has gathered of itself and of the other members.
type Survey struct {
	// Findings has the problems first.
	Findings []Finding
	// Answered has the other members that answered, by name. The overview is nil if one gave none.
	Answered map[string]*doctor.Overview
	// Unreached has, by name, why each of the rest could not be asked.
	Unreached map[string]string
}

// Examine returns what is wrong with this queue manager and with its clusters' definitions, problems first, and
// names the queue managers examined. With others it also dials every member, and adds what each finds of itself.
func (m *QueueManager) Examine(ctx context.Context, others bool) (findings []Finding, examined []string) {
	var s Survey
	if others {
		s = m.Survey(ctx)
	} else {
		s = m.surveyOf(nil, nil, peer.Screening{})
	}
	return s.Findings, append([]string{m.Name()}, slices.Sorted(maps.Keys(s.Answered))...)
}

// Survey dials every member, and examines this queue manager and its clusters as Examine does.
func (m *QueueManager) Survey(ctx context.Context) Survey {
	// Side by side, so that a member that is down is waited for once.
	var screening peer.Screening
	var asking sync.WaitGroup
	asking.Go(func() { screening = m.channels.Screen(ctx) })
	reports, outages := m.channels.Survey(ctx)
	asking.Wait()
	return m.surveyOf(reports, outages, screening)
}

func (m *QueueManager) surveyOf(reports []peer.Report, outages []peer.Outage, screening peer.Screening) Survey {
	closed := m.PortProblem()
	m.mu.Lock()
	p, records := m.patient(), m.directory.Sorted()
	findings := slices.Concat(doctor.Unreachable(p, outages), doctor.Screened(p, screening), doctor.Examine(p))
	m.mu.Unlock()
	findings = append(findings, doctor.ExamineClusters(p, records)...)
	if closed != nil {
		findings = append(findings, doctor.PortClosed(p, closed)...)
	}
	s := Survey{Answered: map[string]*doctor.Overview{}, Unreached: map[string]string{}}
	for _, report := range reports {
		found, overview := doctor.Decode(report)
		findings, s.Answered[report.Member] = append(findings, found...), overview
	}
	for _, o := range outages {
		if _, answered := s.Answered[o.Member]; !answered && o.Member != "" {
			s.Unreached[o.Member] = o.Cause
		}
	}
	s.Findings = doctor.Collate(doctor.Acknowledge(findings, m.Objects(mqsc.KindHealthAck.Family())))
	return s
}

func (m *QueueManager) patient() doctor.Patient {
	return doctor.Patient{View: m.explain, Policy: m.clients.Policy(), Certificates: m.certificates.Expiries(), SpareBytes: m.store.Spare(), Group: m.Group(),
		Revocations: m.certificates.Revocations(), StartupFailures: m.startupFailures(), EventLosses: m.events.Losses(), MovingClients: m.clientMove.On}
}

// Report returns this queue manager's findings for another member, as far as the user that the channel gives it, if any, may see them.
// The overview covers every channel, so it is not for a user who is no admin.
func (g guard) Report(user string, withOverview bool) string {
	findings := doctor.Acknowledge(doctor.Examine(g.m.patient()), g.m.catalog.Objects(mqsc.KindHealthAck.Family()))
	if user != "" {
		findings = doctor.ShownTo(user, g.m.clients.Policy(), findings)
	}
	var overview *doctor.Overview
	if withOverview && (user == "" || g.m.clients.Policy().User(user).Admin) {
		overview = doctor.OverviewOf(g.m.patient())
	}
	return doctor.Encode(findings, overview)
}
