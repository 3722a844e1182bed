package web

import (
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
)

func TestPlansAreBoundedAndEachUsersOwn(t *testing.T) {
	var p plans
	begin := func() *admin.Plan { return nil }
	other, first, second := p.find("bob", "", begin), p.find("ann", "", begin), p.find("ann", "", begin)
	equal(t, p.find("bob", first.id, begin), nil)
	equal(t, p.find("ann", first.id, begin), first)
	for range maxPlansEach - 1 {
		p.find("ann", "", begin)
	}
	equal(t, p.find("ann", second.id, begin), nil)
	equal(t, p.find("ann", first.id, begin), first)
	equal(t, p.find("bob", other.id, begin), other)
	other.used = time.Now().Add(-planIdleTime - time.Second)
	equal(t, p.find("bob", other.id, begin), nil)
}

func TestMetricsCountTheFailuresOfStartupFilesInUse(t *testing.T) {
	f := start(t)
	f.manager.UseStartupFiles([]string{"a", "b"})
	f.check(f.manager.SetStartupFailure("a", qmgr.StartupFailure{Count: 2}))
	f.check(f.manager.SetStartupFailure("b", qmgr.StartupFailure{Count: 1}))
	equal(t, f.scrape()["startup_failed_commands"], 3)
	f.manager.UseStartupFiles([]string{"b"})
	equal(t, f.scrape()["startup_failed_commands"], 1)
	f.check(f.manager.SetStartupFailure("b", qmgr.StartupFailure{}))
	equal(t, f.scrape()["startup_failed_commands"], 0)
}
