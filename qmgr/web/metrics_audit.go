package web

import (
	"path/filepath"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/peer"
)

var (
	failedLogins       = counter("logins_failed_total", "Logins of clients that were refused.", "door")
	certificateExpiry  = gauge("certificate_expiry_timestamp_seconds", "When a certificate in the tls folder expires, in Unix seconds.", "file", "subject")
	rollbacksFound     = counter("rollbacks_total", "Times that the two ends of a lane have disagreed, as after a restore.")
	rollbacksUncleared = gauge("rollbacks_uncleared", "Queue managers that may have lost messages from this one, until CLEAR ROLLBACK.")

	clusterMembers      = gauge("cluster_members", "Members that it knows in the cluster, itself included.", "cluster")
	clusterRepositories = gauge("cluster_repositories", "Full repositories among them.", "cluster")
	memberAvailable     = gauge("cluster_member_available", "1 unless every channel to the member is retrying or stopped.", "cluster", "member")
	memberSuspended     = gauge("cluster_member_suspended", "1 if the member is suspended or draining.", "cluster", "member")
)

func (r *readings) readAudit() {
	status := r.manager.AuditStatus()
	for door, count := range status.FailedLogins {
		add(r, failedLogins, count, strings.ToLower(string(door)))
	}
	add(r, rollbacksFound, status.RollbacksFound)
	add(r, rollbacksUncleared, len(status.Rollbacks))
	for _, c := range status.Certificates {
		// A file may hold an authority's old certificate beside its new one.
		s, at := certificateExpiry.with([]string{filepath.Base(c.File), c.Subject}), float64(c.At.Unix())
		r.values[s] = max(r.values[s], at)
	}
}

func (r *readings) readMembers() {
	for _, m := range r.manager.Members() {
		if m.QMID == "" {
			continue // a repository that has yet to answer
		}
		// A member is listed once for each of its receivers.
		available := memberAvailable.with([]string{m.Cluster, m.Name})
		if _, seen := r.values[available]; !seen {
			add(r, clusterMembers, 1, m.Cluster)
			add(r, clusterRepositories, oneIf(m.Repository), m.Cluster)
			add(r, memberSuspended, oneIf(m.Suspended || m.Draining), m.Cluster, m.Name)
		}
		r.values[available] = max(r.values[available], float64(oneIf(m.State != peer.Retrying && m.State != peer.Stopped)))
	}
}
