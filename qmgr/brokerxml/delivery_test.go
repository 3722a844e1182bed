package brokerxml

import (
	"strings"
	"testing"
)

func TestFileWithManyFeatures(t *testing.T) {
	if got, want := mustTranslate(t, sample(t, "features.xml")), sample(t, "features.mqsc"); string(got.Script) != want {
		t.Errorf("got\n%s\nwant\n%s", got.Script, want)
	}
}

// tag writes elements from pairs of a name and a text.
func tag(pairs ...string) (xml string) {
	for i := 0; i < len(pairs); i += 2 {
		xml += "<" + pairs[i] + ">" + pairs[i+1] + "</" + pairs[i] + ">"
	}
	return xml
}

func TestDeliverySettingsBecomeAttributes(t *testing.T) {
	for _, c := range []struct{ body, want, notice string }{
		{tag("redelivery-delay", "5", "redelivery-delay-multiplier", "1.50", "max-redelivery-delay", "90"), "RDLVDLY(5) RDLVMAX(90) RDLVMULT(1.5)", ""},
		{tag("redelivery-delay-multiplier", "0.5", "max-redelivery-delay", "0"), "RDLVMAX(1) RDLVMULT(1)", "is taken as 1"},
		{tag("expiry-delay", "2592000000"), "EXPIRYDL(2592000000)", ""},
		{tag("expiry-delay", "-1", "no-expiry", "false"), "EXPIRYDL(NEVER)", ""},
		{tag("expiry-delay", "5", "no-expiry", "true"), "EXPIRYDL(NEVER)", "still expires"},
		{tag("default-exclusive-queue", "true", "default-group-buckets", "0"), "EXCLCONS(YES) GROUPING(NO)", ""},
		{tag("default-group-buckets", "16", "last-value-queue", "true"), "GROUPING(YES) LASTVAL(YES)", ""},
		{tag("default-last-value-key", "it's", "default-last-value-queue", "false"), "LASTVAL(YES) LVKEY('it''s')", ""},
		{tag("max-size-bytes", "10MB", "max-size-messages", "-1", "address-full-policy", "BLOCK"), "ADDRFULL(BLOCK) MAXADDRB(10485760) MAXADDRM(NOLIMIT)", ""},
		{tag("max-size-bytes", "2 KiB"), "MAXADDRB(2048)", ""},
		{tag("max-size-bytes", "77"), "MAXADDRB(77)", ""},
		{tag("max-size-bytes", "999999999999999999g"), "MAXADDRB(1125899906842624)", "is lowered"},
		{tag("max-size-bytes", "${limit}", "max-size-messages", "3"), "MAXADDRM(3)", "${limit} has no value"},
		{tag("auto-delete-queues", "false", "auto-delete-queues-delay", "7", "auto-delete-queues-message-count", "-1"), "AUTODCNT(NOLIMIT) AUTODEL(NO) AUTODLY(7)", ""},
		{tag("default-address-routing-type", "MULTICAST"), "DEFROUTE(MULTICAST)", "siding put"},
		{tag("send-to-dla-on-no-route", "true"), "NOROUTE(REFUSE)", "not dead-lettered"},
	} {
		got := mustTranslate(t, forAll(c.body))
		notices := strings.Join(got.Notices, "\n")
		if !strings.HasSuffix(string(got.Script), "ALTER ADDRSET('#') "+c.want+"\n") || !strings.Contains(notices, c.notice) || (notices == "") != (c.notice == "") {
			t.Errorf("%s: want %q and %q, got\n%s%s", c.body, c.want, c.notice, got.Script, notices)
		}
	}
}

func TestOnlyAQueueWithNoFilterIsTheLastResortForDeadLetters(t *testing.T) {
	const filtered = `<filter string="n = 1"/>`
	for _, c := range []struct{ queues, want, unwanted string }{
		{`<address name="dead"><multicast><queue name="some">` + filtered + `</queue></multicast></address>`, "DEADADDR('dead')", "DEADQ"},
		{`<address name="dead"><multicast/></address>`, "QLOCAL('dead') ROUTING(MULTICAST)", "DEADQ"},
		{withQueue(`<queue name="dead"/>`), "DEADQ('dead')", "QLOCAL('dead') ROUTING"},
		{withQueue(`<queue name="dead">` + filtered + `</queue>`), "DEADADDR('dead')", "DEADQ"},
	} {
		// The second setting finds the queue that the first has added.
		settings := forAll(tag("dead-letter-address", "dead")) + `<address-setting match="b">` + tag("dead-letter-address", "dead") + "</address-setting>"
		if got := string(mustTranslate(t, whole(settings+c.queues)).Script); !strings.Contains(got, c.want) || strings.Contains(got, c.unwanted) {
			t.Errorf("%s: want %s and no %s, got\n%s", c.queues, c.want, c.unwanted, got)
		}
	}
}

func TestNoticesSayWhatChangesBehaviourFirstAndWhatToDo(t *testing.T) {
	got := mustTranslate(t, whole(
		tag("journal-type", "NIO", "persistence-enabled", "true", "bridges", "", "ha-policy", "<replication/>", "journal-typo", "1", "redelivery-delay", "1")+
			forAll(tag("page-size-bytes", "1M", "default-ring-size", "3", "slow-consumer-threshold", "-1"))+
			withQueue(`<queue name="q" non-destructive="true" group-rebalance="false"/><queue name="r" non-destructive="true"/>`)))
	want := []struct {
		importance importance
		text       string
	}{
		{changesBehaviour, "<ha-policy> in <core> is not acted on: this queue manager has no backup; run it as three instances"},
		{changesBehaviour, "<journal-typo> in <core> is not acted on: Siding does not know it"},
		{changesBehaviour, "<redelivery-delay> in <core> is not acted on: Siding does not know it there"},
		{changesBehaviour, "<default-ring-size> in <address-setting> is not acted on: old messages"},
		{changesBehaviour, "the attribute non-destructive in <queue> is not acted on (2 times): a consumer removes"},
		{harmless, "not acted on in <core>: <journal-type>, <persistence-enabled>, <bridges>"},
		{harmless, "not acted on in <address-setting>: <page-size-bytes>, <slow-consumer-threshold>"},
		{harmless, "not acted on in <queue>: the attribute group-rebalance"},
	}
	if len(got.Notices) != len(want) {
		t.Fatalf("got\n%s", strings.Join(got.Notices, "\n"))
	}
	for i, notice := range got.Notices {
		if !strings.HasPrefix(notice, string(want[i].importance)) || !strings.Contains(notice, want[i].text) {
			t.Errorf("got %s, want %v", notice, want[i])
		}
	}
}
