package brokerxml

import (
	"strings"
	"testing"
)

func divertOf(from, to, rest string) string {
	return `<diverts><divert name="d">` + tag("address", from, "forwarding-address", to) + rest + "</divert></diverts>"
}

// gathering writes an address with one multicast queue.
func gathering(address, queue string) string {
	return `<address name="` + address + `"><multicast><queue name="` + queue + `"/></multicast></address>`
}

// A reading is what a part of a whole file must and must not become, and a part of its notices. With no such part, it has none.
type reading struct{ body, want, unwanted, notice string }

func checkReadings(t *testing.T, readings []reading) {
	for _, c := range readings {
		got := mustTranslate(t, whole(c.body))
		script, notices := string(got.Script), strings.Join(got.Notices, "\n")
		if !strings.Contains(script, c.want) || c.unwanted != "" && strings.Contains(script, c.unwanted) ||
			!strings.Contains(notices, c.notice) || (notices == "") != (c.notice == "") {
			t.Errorf("want %+v, got\n%s%s", c, script, notices)
		}
		if first := string(got.FirstReleaseScript()); strings.Contains(first, "DIVERT") || strings.Contains(first, untransformedPrefix) || strings.Contains(first, "'wild'") {
			t.Errorf("%s: the first release did not make\n%s", c.body, first)
		}
	}
}

func TestDivertsAreDefined(t *testing.T) {
	b, shared := gathering("b", "q"), tag("routing-name", "r")
	checkReadings(t, []reading{
		{b + divertOf("a", "b", shared), "DEFINE DIVERT('d') ADDRESS('a') FWDADDR('b') DESCR('From broker.xml') REPLACE\n", "", ""},
		{b + gathering("c d", "r") + divertOf("a.*", " b,\n c d ", `<filter string="n = 'x'"/>`+tag("exclusive", "true", "routing-type", "anycast")),
			"ADDRESS('a.*') FWDADDR('b','c d') FILTER('n = ''x''') EXCLUSIV(YES) ROUTING(ANYCAST)", "", ""},
		{"<diverts/>", "", "DIVERT", ""},
		{divertOf("a", "b", ""), "FWDADDR('b')", "", "the file does not declare"},
		{b + divertOf("a", "b", shared) + strings.Replace(divertOf("a", "b", shared), `"d"`, `"e"`, 1), "DIVERT('e')", "", "do not take turns"},
		{b + divertOf("a", "b", "") + divertOf("c", "b", ""), "ADDRESS('a') FWD", "ADDRESS('c')", "already given"},
		{b + gathering("a", "dead") + divertOf("a", "b", "") + forAll(tag("dead-letter-address", "a")), "DIVERT", "", "does not see what Siding sends to the dead-letter address"},
		{withQueue(`<queue name="q"><filter string="_AMQ_ORIG_ADDRESS = 'c'"/></queue>`) + divertOf("c", "a", ""), "DIVERT", "", "none will pass"},
	})
}

func TestWhatATransformerWouldChangeReachesNeitherAddress(t *testing.T) {
	checkReadings(t, []reading{
		{divertOf("a", "b", tag("exclusive", "true", "routing-type", "MULTICAST", "transformer", tag("class-name", "Redact"))),
			"FWDADDR('UNTRANSFORMED.d') EXCLUSIV(YES) DESCR", "'b'", "wait unchanged"},
		{divertOf("a.#", "b", tag("transformer-class-name", "Redact")), "QLOCAL('UNTRANSFORMED.d') ROUTING(ANYCAST)", "'b'", "wait unchanged"},
	})
}

// The first release ran with each of these files.
func TestADivertOrPatternThatCannotBeReadIsLeftOutWithANotice(t *testing.T) {
	checkReadings(t, []reading{
		{divertOf("a", "b", `<filter string="wrong"/>`), "", "DIVERT", "the selector is wrong; until that is mended, the <divert> is not acted on"},
		{divertOf("${unset}", "b", ""), "", "DIVERT", "${unset} has no value"},
		{divertOf("a", "b", tag("exclusive", "yes")), "", "DIVERT", "expected true or false"},
		{divertOf("a", "b", tag("routing-type", "BOTH")), "", "DIVERT", "expected STRIP or PASS"},
		{divertOf("a", "", ""), "", "DIVERT", "<forwarding-address>"},
		{divertOf("a", "b') EXCLUSIV(YES", ""), "", "DIVERT", "<forwarding-address>"},
		{divertOf("SYSTEM.#", "b", ""), "", "DIVERT", "may not start with SYSTEM."},
		{`<address name="a.#"><multicast><queue name="wild"><filter string="wrong"/></queue></multicast></address>`, "", "wild", "the <queue> is not acted on"},
	})
}

func TestQueuesMayHaveWildcards(t *testing.T) {
	signs := func(pairs ...string) string { return tag("wildcard-addresses", tag(pairs...)) }
	checkReadings(t, []reading{
		{gathering("news.*.#", "wild"), "QLOCAL('wild') ADDRESS('news.*.#') ROUTING(MULTICAST)", "ADDRSET('news", ""},
		{`<address name="news.#"><multicast/></address><jms><topic name="news.*"/></jms>`, "", "news", ""},
		{`<queues><queue name="wild"><address>news.#</address></queue></queues>`, "ADDRESS('news.#') ROUTING(MULTICAST)", "", ""},
		{signs("delimiter", "/", "routing-enabled", "true") + gathering("*", "wild"), "ADDRESS('+')", "", ""},
		{signs("delimiter", "/", "single-word", "+") + gathering("a.b/+/#", "wild"), "ADDRESS('a.b/+/#')", "", ""},
		{slashes + gathering("a/+/>", "wild"), "ADDRESS('a/+/#')", "", "have clients write"},
		{signs("single-word", "+"), "", "", "have clients write"},
		{signs("delimiter", "_") + gathering("a_#", "wild"), "", "wild", "only a dot or a slash"},
		{signs("routing-enabled", "false") + gathering("a.#", "wild"), "", "wild", "<routing-enabled> false is not acted on for clients"},
		{tag("wild-card-routing-enabled", "false"), "", "", "false is not acted on for clients"},
		{`<address name="a.#"><anycast><queue name="wild"/></anycast></address>`, "", "wild", "never gets what is put to a queue"},
		{gathering("a#", "wild"), "", "wild", "Rename it"},
	})
}
