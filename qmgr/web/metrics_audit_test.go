package web

import (
	"testing"
	"time"
)

// certifiedMember is the one member of a cluster, and has a certificate that lasts an hour.
func certifiedMember(t *testing.T) *fixture {
	f := open(t)
	f.certify()
	for _, command := range []string{
		"DEFINE AUTHINFO(QUICK) AUTHTYPE(IDPWOS) FAILDLAY(0)", "ALTER QMGR REPOS(C) CONNAUTH(QUICK)",
		"DEFINE CHANNEL(ONE) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('127.0.0.1(1)')", "DEFINE CHANNEL(TWO) CHLTYPE(CLUSRCVR) CLUSTER(C) CONNAME('127.0.0.1(2)')",
	} {
		f.mqsc(command)
	}
	return f.serve(standardLimits)
}

func TestMetricsOfCertificatesLoginsAndMembers(t *testing.T) {
	f := certifiedMember(t)
	f.mqsc("SUSPEND QMGR CLUSTER(C)")
	f.mqsc("STOP CHANNEL(TWO)")
	f.user = "stranger"
	f.expect(401, "GET", "/metrics", "")
	f.expect(401, "GET", "/metrics", "")
	f.user = "root"
	got := f.scrape()
	for name, want := range map[string]float64{
		`logins_failed_total{door="http"}`: 2, `logins_failed_total{door="amqp"}`: 0, `rollbacks_total`: 0, `rollbacks_uncleared`: 0,
		`cluster_members{cluster="C"}`: 1, `cluster_repositories{cluster="C"}`: 1,
		`cluster_member_available{cluster="C",member="QM1"}`: 1, `cluster_member_suspended{cluster="C",member="QM1"}`: 1,
	} {
		if value, ok := got[name]; !ok || value != want {
			t.Errorf("%s is %v (present: %t), want %v", name, value, ok, want)
		}
	}
	left := time.Until(time.Unix(int64(got[`certificate_expiry_timestamp_seconds{file="server.crt",subject=""}`]), 0))
	if left <= 0 || left > time.Hour {
		t.Errorf("the certificate has %v left", left)
	}
}
