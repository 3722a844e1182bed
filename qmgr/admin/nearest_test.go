package admin

import (
	"strings"
	"testing"

	"github.com/siding-mq/siding/qmgr"
)

func TestAnUnknownNameGetsTheNearestAsANotice(t *testing.T) {
	f := start(t)
	f.all("DEF QL(ORDERS) ADDRESS(SALES)", "DEF QL('invoices')", "DEF LISTENER(NORTH) TRPTYPE(TCP)", "DEF NAMELIST(REGIONS)",
		"DEF CHL(TO.HUB) CHLTYPE(CLUSRCVR) CLUSTER(DEMO) CONNAME('127.0.0.1(1414)')", "ALTER QMGR REPOS(DEMO)")
	self := f.manager.Name()
	for command, want := range map[string]string{
		"DIS QL(ORDRES)": "ORDERS", "DIS QS(ORDER)": "ORDERS", "ALTER QL(ORDER) MAXDEPTH(1)": "ORDERS", "CLEAR QL(ORDER)": "ORDERS",
		"DELETE QL(invoices)": "'invoices'", "DEF QL(NEW) LIKE(ORDER)": "ORDERS", "MOVE QLOCAL(ORDERS) TOQLOCAL(INVOICES)": "'invoices'",
		"DIS ROUTE(SALE)": "SALES", "DIS ROUTE('SALES::ORDER')": "'SALES::ORDERS'", "DIS ROUTE('X@" + self + "X')": "'X@" + self + "'",
		"DIS CHL(TO.HBU)": "TO.HUB", "STOP CHL(TO.HBU)": "TO.HUB", "DIS CHS(TO.HBU)": "TO.HUB", "DIS XMITSTAT(TO.HBU)": "TO.HUB",
		"DIS CLUSQMGR(" + self + "X)": self, "DIS ROUTE(SALES) DOWN(TO.HBU)": "TO.HUB", "RELEASE CLUSQMGR(" + self + "X)": self,
		"SUSPEND QMGR CLUSTER(DEOM)": "DEMO", "RESET CLUSTER(DEMO) ACTION(FORCEREMOVE) QMNAME(" + self + "X)": self,
		"START LISTENER(NORT)": "NORTH", "DIS NAMELIST(REGION)": "REGIONS",
		"DIS QL(PAYMENTS)": "", "DIS CHS(TO.HUB)": "", "DIS QL(ORDERX*)": "",
	} {
		report, outcome := f.reply(f.Admin, command)
		_, got, _ := strings.Cut(strings.Join(outcome.Notices, "\n"), "did you mean ")
		if outcome.Reason == 0 || strings.TrimSuffix(got, "?") != want || strings.Contains(report, "did you mean") {
			t.Errorf("%s gave the notices %q, want one for %q, and the report\n%s", command, outcome.Notices, want, report)
		}
	}
}

func TestOnlyNamesThatTheUserMayUseAreOffered(t *testing.T) {
	f := secured(t, "DEF QL(PAY.EU)", "DEF QL(PAY.US)", "DEF QL(PAY.UK)",
		grant("PAY.EU", "QUEUE", "DSP,PUT"), grant("PAY.US", "QUEUE", "GET"), grant("PAY.UX", "QUEUE", "ALL"))
	app := f.as("app")
	// PAY.UX may be used and is not there, PAY.UK is the reverse, and PAY.UZ is neither.
	for _, name := range []string{"PAY.UX", "PAY.UK", "PAY.UZ"} {
		if _, err := app.OpenProducer(name); err == nil || !strings.HasSuffix(err.Error(), "; did you mean PAY.EU?") {
			t.Errorf("put to %s: %v", name, err)
		}
		if _, err := app.OpenConsumer(name, qmgr.ConsumerOptions{}); err == nil || !strings.HasSuffix(err.Error(), "; did you mean PAY.US?") {
			t.Errorf("get from %s: %v", name, err)
		}
	}
	for _, command := range []string{"DIS QL(PAY.UX)", "DIS ROUTE(PAY.UX)"} {
		if _, outcome := f.reply(app, command); len(outcome.Notices) != 1 || !strings.HasSuffix(outcome.Notices[0], "; did you mean PAY.EU?") {
			t.Errorf("%s gave the notices %q", command, outcome.Notices)
		}
	}
	for _, command := range []string{"DIS ROUTE(PAY.UK)", "DIS ROUTE(PAY.UZ)", "DIS XMITSTAT(*)", "DIS HEALTH"} {
		if report, outcome := f.reply(app, command); outcome.Reason != refused {
			t.Errorf("%s was not refused:\n%s", command, report)
		}
	}
	if _, err := app.OpenConsumer("SYSTEM.CLUSTER.TRANSMIT.QUEUE", qmgr.ConsumerOptions{Browse: true}); err == nil {
		t.Error("the transmission queue was browsed without BROWSE")
	}
}
