package qmgr

import (
	"context"
	"slices"
	"sync"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/doctor"
	"github.com/siding-mq/siding/qmgr/internal/peer"
)

// Finding is one thing that is wrong, with what to do about it.
type Finding = doctor.Finding

// Examine returns what is wrong with this queue manager and with its clusters' definitions, problems first, and
// names the queue managers examined. With others it also dials every member, and adds what each finds of itself.
func (m *QueueManager) Examine(ctx context.Context, others bool) (findings []Finding, examined []string) {
	var reports []peer.Report
	var outages []peer.Outage
	var screening peer.Screening
	if others {
		// Side by side, so that a member that is down is waited for once.
		var asking sync.WaitGroup
		asking.Go(func() { screening = m.channels.Screen(ctx) })
		reports, outages = m.channels.Survey(ctx)
		asking.Wait()
	}
	closed := m.PortProblem()
	m.mu.Lock()
	p, records := m.patient(), m.directory.Sorted()
	findings = slices.Concat(doctor.Unreachable(p, outages), doctor.Screened(p, screening), doctor.Examine(p))
	m.mu.Unlock()
	findings = append(findings, doctor.ExamineClusters(p, records)...)
	if closed != nil {
		findings = append(findings, doctor.PortClosed(p, closed)...)
	}
	examined = []string{m.Name()}
	for _, report := range reports {
		findings, examined = append(findings, doctor.Decode(report)...), append(examined, report.Member)
	}
	return doctor.Collate(doctor.Acknowledge(findings, m.Objects(mqsc.KindHealthAck.Family()))), examined
}

func (m *QueueManager) patient() doctor.Patient {
	return doctor.Patient{View: m.explain, Policy: m.clients.Policy(), Certificates: m.certificates.Expiries(), SpareBytes: m.store.Spare(), Group: m.Group(),
		Revocations: m.certificates.Revocations(), StartupFailures: m.startupFailures(), EventLosses: m.events.Losses(), MovingClients: m.clientMove.On}
}

// Report returns this queue manager's findings for another member, as far as the user that the channel gives it, if any, may see them.
func (g guard) Report(user string) string {
	findings := doctor.Acknowledge(doctor.Examine(g.m.patient()), g.m.catalog.Objects(mqsc.KindHealthAck.Family()))
	if user != "" {
		findings = doctor.ShownTo(user, g.m.clients.Policy(), findings)
	}
	return doctor.Encode(findings)
}
