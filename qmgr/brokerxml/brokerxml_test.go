package brokerxml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

var testOptions = Options{
	Member: "QM1",
	Property: func(name string) (string, bool) {
		value, ok := map[string]string{"mode": "STRICT", "part": "part"}[name]
		return value, ok
	},
	CheckFilter: func(filter string) error {
		if filter == "wrong" {
			return errors.New("the selector is wrong")
		}
		return nil
	},
}

// translate takes the text of broker.xml, then the name and text of each other file.
func translate(t *testing.T, text string, others ...string) (*Translation, error) {
	t.Helper()
	dir := t.TempDir()
	files := append([]string{"broker.xml", text}, others...)
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Translate(filepath.Join(dir, "broker.xml"), testOptions)
}

// mustTranslate also demands that each command is valid MQSC.
func mustTranslate(t *testing.T, text string, others ...string) *Translation {
	t.Helper()
	got, err := translate(t, text, others...)
	if err != nil {
		t.Fatal(err)
	}
	commands(t, got.Script)
	return got
}

func commands(t *testing.T, script []byte) []*mqsc.Command {
	t.Helper()
	var list []*mqsc.Command
	for reader := mqsc.NewReader(bytes.NewReader(script)); ; {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return list
		}
		command, err := statement.Parse()
		if err != nil || statement.Ignored != "" {
			t.Fatalf("%s: %v", statement.Text, err)
		}
		list = append(list, command)
	}
}

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

const slashes = "<wildcard-addresses><delimiter>/</delimiter><any-words>></any-words><single-word>+</single-word></wildcard-addresses>"

func whole(body string) string { return "<configuration><core>" + body + "</core></configuration>" }

func forAll(body string) string { return `<address-setting match="#">` + body + "</address-setting>" }

func withQueue(queue string) string {
	return `<address name="a"><anycast>` + queue + "</anycast></address>"
}

func member(url, body string) string {
	return `<connector name="me">` + url + `</connector><cluster-connection><connector-ref>me</connector-ref>` + body + "</cluster-connection>"
}

func TestClusteredFile(t *testing.T) {
	got := mustTranslate(t, sample(t, "clustered.xml"))
	if want := sample(t, "clustered.mqsc"); string(got.Script) != want {
		t.Errorf("got\n%s\nwant\n%s", got.Script, want)
	}
	notices := strings.Join(got.Notices, "\n")
	for _, name := range []string{
		"<name>", "<journal-directory>", "<cluster-password>", "--group ROLE, for: shop", "sslEnabled", `acceptor "artemis"`, "<retry-interval>",
		"allow-direct-connections-only", "activemq.management#", "purge-on-no-consumers",
	} {
		if !strings.Contains(notices, name) {
			t.Errorf("%s is not named in\n%s", name, notices)
		}
	}
	if strings.Contains(notices, "hush") {
		t.Errorf("a password is shown in\n%s", notices)
	}
}

func TestFragmentsChangeOnlyWhatTheyName(t *testing.T) {
	const create = "DEFINE ADDRSET('#') IGNSTATE(YES)\nALTER ADDRSET('#') "
	for text, want := range map[string]string{
		"<message_load_balancing> on_demand </message_load_balancing>":                                         "ALTER QMGR CLWLMODE(ON_DEMAND)\n",
		"<cluster-connection><forward-when-no-consumers>true</forward-when-no-consumers></cluster-connection>": "ALTER QMGR CLWLMODE(STRICT) CLWLUSEQ(ANY)\n",
		"<cluster-connection><connector-ref>me</connector-ref></cluster-connection>":                           "",
		"<security-settings/>": "",
		forAll("<redistribution-delay>-1</redistribution-delay>"):                                               create + "REDISTDL(NEVER)\n",
		forAll("<redistribution-delay>9999999999</redistribution-delay>"):                                       create + "REDISTDL(999999999)\n",
		forAll("<dead-letter-address>${dlq:DLQ}</dead-letter-address>"):                                         create + "DEADADDR('DLQ')\n",
		forAll("<message-load-balancing>${mode:OFF}</message-load-balancing>"):                                  create + "CLWLMODE(STRICT)\n",
		forAll("<auto-create-queues>true</auto-create-queues><auto-create-addresses>0</auto-create-addresses>"): create + "AUTOCRT(YES) AUTOADDR(NO)\n",
		forAll("<auto-create-addresses>true</auto-create-addresses>"):                                           create + "AUTOADDR(YES)\n",
		forAll("<auto-create-jms-queues>false</auto-create-jms-queues>"):                                        create + "AUTOCRT(NO)\n",
	} {
		if got := mustTranslate(t, text); string(got.Script) != want {
			t.Errorf("%s:\n got %q\nwant %q", text, got.Script, want)
		}
	}
}

func TestMeaningAndNotices(t *testing.T) {
	for _, c := range []struct{ body, script, notice string }{
		{"", "CLWLMODE(ON_DEMAND)", ""},
		{"", "ADDRSET('#') BOTHRESH(10) AUTOCRT(YES)", ""},
		{"<id-cache-size>0</id-cache-size><persist-id-cache>true</persist-id-cache>", "MAXMSGL(104857600) DUPWIN(0)", ""},
		{forAll("<id-cache-size>600000</id-cache-size>"), "DUPWIN(600000)", "MAXDUPID"},
		{"<persist-id-cache>false</persist-id-cache>", "ALTER QMGR", "always stored"},
		{member("tcp://0.0.0.0:1", ""), "CONNAME('(1)')", ""},
		{member("tcp://[::1]:1", ""), "CONNAME('::1(1)')", ""},
		{member("tcp://h", ""), "CHANNEL(TO.H.61616)", ""},
		{member("vm://0", ""), "ALTER QMGR", "only tcp://"},
		{member("tcp://h:1", "<max-hops>0</max-hops>"), "CLWLMODE(OFF)", "<max-hops> is 0"},
		{member("tcp://h:1", "<max-hops>3</max-hops>"), "CLWLMODE(ON_DEMAND)", "connects directly"},
		{member("tcp://h:1", `<discovery-group-ref discovery-group-name="g"/>`), "CLUSRCVR", "write instead <static-connectors>"},
		{member("tcp://h:1", "") + "<acceptor>tcp://h:2</acceptor>", "CLUSRCVR", "--port"},
		{member("tcp://h:1", "<address>b, c</address>") + withQueue(`<queue name="b"/>`), "ROUTING(ANYCAST) CLUSTER(' ')", "prefixes"},
		{member("tcp://h:1", "<address>b</address>") + withQueue(`<queue name="q"/>`) +
			"<cluster-connection><connector-ref>me</connector-ref><message-load-balancing>OFF</message-load-balancing></cluster-connection>",
			"CLUSTER(ARTEMIS) CLWLMODE(OFF)", "the same cluster"},
		{`<connector name="me">tcp://h:1</connector><cluster-connection-uri address="static://(tcp://h:1,tcp://i:2)?connectorName=me;messageLoadBalancingType=OFF;retryInterval=5"/>`,
			"CHANNEL(AT.I.2) CHLTYPE(CLUSSDR)", "retryInterval"},
		{`<connector name="bridge">tcp://${far}</connector>`, "ALTER QMGR", `connector "bridge"`},
		{"<acceptor>tcp://h:1?sslEnabled=true;needClientAuth=true</acceptor>", "PORT(1) LOCLADDR('h') SSLCIPH(ANY) SSLCAUTH(REQUIRED)", "tls folder"},
		{"<acceptor>tcp://0.0.0.0:1</acceptor>", "PORT(1) MAXMSGL", "has no TLS"},
		{"<acceptor>tcp://h:1?protocols=MQTT</acceptor>", "ALTER QMGR", "leave out AMQP"},
		{"<acceptor>tcp://h:1</acceptor><acceptor>tcp://i:1</acceptor>", "START CHANNEL(AMQP.1)", "an earlier acceptor"},
		{"<acceptor>tcp://${host}:1</acceptor>", "ALTER QMGR", "${host}"},
		{"${cluster.settings}", "ALTER QMGR", "${cluster.settings}"},
		{withQueue(`<queue name="q$1"/><queue name="r: 1"/>`), "QLOCAL('r: 1')", `queue "q$1"`},
		{withQueue(`<queue name="SYSTEM.CLUSTER.TRANSMIT.QUEUE"/>`), "ALTER QMGR", "may not start with SYSTEM."},
		{withQueue(`<queue name="q" max-consumers="5"><durable>false</durable></queue>`), "QLOCAL('q')", "max-consumers"},
		{forAll("<redistribution-delay>1</redistribution-delay>") + forAll("<redistribution-delay>2</redistribution-delay>"), "REDISTDL(1)", "same match"},
		{`<wildcard-addresses><any-words>></any-words></wildcard-addresses><address-setting match="a.>"><redistribution-delay>1</redistribution-delay></address-setting>`,
			"ADDRSET('a.#')", "have clients write"},
		{slashes + `<address-setting match="event/+/>"><redelivery-delay>1</redelivery-delay></address-setting>`, "ADDRSET('event/*/#') RDLVDLY(1)", "have clients write"},
		{slashes + `<address-setting match="+"><redelivery-delay>1</redelivery-delay></address-setting>`, "ALTER QMGR", "name the addresses instead"},
		{`<address-setting match="event/#"><redelivery-delay>1</redelivery-delay></address-setting>`, "ALTER QMGR", "a wildcard alone"},
		{"<acceptor>tcp://h:1?anycastPrefix=q/,it's.;multicastPrefix=t/;connectionsAllowed=5;amqpIdleTimeout=900</acceptor>",
			"AMQPKA(900) ANYPFX('q/,it''s.') MAXINST(5) MULTIPFX('t/')", "siding user add"},
		{"<acceptor>tcp://h:1?connectionsAllowed=1) PLAINTXT(YES;amqpIdleTimeout=0</acceptor>", "MAXMSGL(104857600) DESCR", "connectionsAllowed: write a number"},
		{`<address name="t"><multicast/></address>`, "ADDRSET('t') AUTOADDR(YES) ROUTING(MULTICAST)", ""},
		{`<address name="a"><multicast/><anycast><queue name="a"/></anycast></address>`, "ADDRSET('a') ROUTING(BOTH)", ""},
		{`<queues><queue name="q" exclusive="true"><address>a</address><filter string="n = 1"/></queue></queues>`,
			"QLOCAL('q') ADDRESS('a') ROUTING(MULTICAST) FILTER('n = 1') EXCLCONS(YES)", ""},
		{withQueue(`<queue name="q"/>`) + `<queues><queue name="q"><address>b</address></queue></queues>`, "QLOCAL('q') ADDRESS('a')", "remove one of them"},
		{`<jms><queue name="q"><selector string="n = 1"/></queue></jms>`, "QLOCAL('q') ROUTING(ANYCAST) FILTER('n = 1')", ""},
		{`<jms><topic name="t"/></jms>`, "ADDRSET('t') AUTOADDR(YES) ROUTING(MULTICAST)", ""},
	} {
		got := mustTranslate(t, whole(c.body))
		notices := strings.Join(got.Notices, "\n")
		if !strings.Contains(string(got.Script), c.script) || !strings.Contains(notices, c.notice) || (notices == "") != (c.notice == "") {
			t.Errorf("%s: want %q and %q, got\n%s%s", c.body, c.script, c.notice, got.Script, notices)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for body, want := range map[string]string{
		"<message-load-balancing/>":                                                    `<message-load-balancing> is "": expected OFF, STRICT`,
		forAll("<redistribution-delay>-2</redistribution-delay>"):                      `<redistribution-delay> is "-2": expected -1`,
		forAll("<redistribution-delay>1.5</redistribution-delay>"):                     `<redistribution-delay> is "1.5"`,
		forAll("<auto-create-queues>yes</auto-create-queues>"):                         `<auto-create-queues> is "yes": expected true or false`,
		forAll("<expiry-address>a</expiry-address><expiry-address>b</expiry-address>"): "<expiry-address> was already given",
		"<address-setting/>":          "<address-setting> needs match",
		member("tcp://h:70000", ""):   `connector "me": "tcp://h:70000" is not an address`,
		member("h:1", ""):             `connector "me": "h:1" is not an address`,
		member("tcp://a,b:1", ""):     `connector "me": "tcp://a,b:1" is not an address`,
		member("tcp://${host}:1", ""): `connector "me": ${host} has no value`,
		member("tcp://h", "<static-connectors><connector-ref>x</connector-ref></static-connectors>"): `<connector-ref> names the connector "x"`,
		`<acceptor name="a">tcp://h:0</acceptor>`:                                                    `acceptor "a": "tcp://h:0" is not an address`,
		withQueue(`<queue name="q"/><queue name="q"/>`):                                              `queue "q" was already given`,
		withQueue(`<queue name="q"><filter string="wrong"/></queue>`):                                `<filter> is "wrong": the selector is wrong`,
		withQueue(`<queue name="q"><filter>a = 1</filter></queue>`):                                  "<filter> needs string",
		withQueue(`<queue name="q"><filter string="a = '&#x9b;'"/></queue>`):                         `<filter> is "a = '\u009b'"`,
		forAll("<max-size-bytes>10 pages</max-size-bytes>"):                                          `<max-size-bytes> is "10 pages": expected a whole number of bytes`,
		forAll("<redelivery-delay-multiplier>NaN</redelivery-delay-multiplier>"):                     `<redelivery-delay-multiplier> is "NaN"`,
		forAll("<address-full-policy>SPILL</address-full-policy>"):                                   `<address-full-policy> is "SPILL": expected PAGE or FAIL`,
		withQueue(`<queue name="q" exclusive="yes"/>`):                                               `the attribute exclusive is "yes": expected true or false`,
		withQueue(`<queue name="q" last-value-key="a&#10;END"/>`):                                    `the attribute last-value-key is "a\nEND"`,
		"<a></b>": "the XML cannot be read",
	} {
		if got, err := translate(t, whole("\n\n"+body)); got != nil || !strings.Contains(err.Error(), "broker.xml: line 3: "+want) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const filter = "a = ''') ; + DELETE QLOCAL(X) -"
	got := mustTranslate(t, whole(withQueue("<queue name=\"q\"><filter string=\"a = ''') ; +\nDELETE QLOCAL(X) -\"/></queue>"+
		"<queue name=\"r')&#10;END&#x9b;\"/>")+"&#x202e;"))
	list := commands(t, got.Script)
	queue, err := list[2].Build(mqsc.Object{Kind: mqsc.KindQLocal})
	if len(list) != 5 || err != nil || queue.Text("FILTER") != filter {
		t.Errorf("got %v from\n%s", err, got.Script)
	}
	if notices := strings.Join(got.Notices, ""); len(got.Notices) != 2 || mqsc.Printable(notices) != notices {
		t.Errorf("got %q", got.Notices)
	}
}

func TestMembersGetDistinctReceivers(t *testing.T) {
	seen := map[string]bool{}
	for _, host := range []string{"a-b", "a_b", "::1", "192.168.100.101", "192.168.100.102", "broker-0.amq.svc", "broker-1.amq.svc", "QM1", "qm1"} {
		name := channelName("TO.", host, 65535)
		commands(t, fmt.Appendf(nil, "DELETE CHANNEL(%s)", name))
		if seen[name] {
			t.Errorf("%s has the name %s again", host, name)
		}
		seen[name] = true
	}
}

func TestOnlyAWholeFileRetiresAndOnlyItsOwn(t *testing.T) {
	ours := map[mqsc.Attr]string{"DESCR": importedDescription}
	existing := []mqsc.Object{
		{Kind: mqsc.KindClusRcvr, Name: "TO.H.1", Values: ours}, {Kind: mqsc.KindClusSdr, Name: "AT.I.2", Values: ours},
		{Kind: mqsc.KindAddrSet, Name: "#", Values: ours}, {Kind: mqsc.KindAddrSet, Name: "a.*", Values: ours},
		{Kind: mqsc.KindDivert, Name: "old", Values: ours}, {Kind: mqsc.KindDivert, Name: "mine"},
		{Kind: mqsc.KindAddrSet, Name: "mine"}, {Kind: mqsc.KindQLocal, Name: "Q", Values: ours},
	}
	for text, want := range map[string]string{
		whole(member("tcp://h:1", "")): "DELETE CHANNEL('AT.I.2')\nDELETE ADDRSET('a.*')\nDELETE DIVERT('old')\n",
		member("tcp://h:1", ""):        "",
	} {
		if got := mustTranslate(t, text).Retire(existing); string(got) != want {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
