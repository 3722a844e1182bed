package daemon_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/daemon"
)

const guardedBroker = `<configuration><core>
  <journal-type>NIO</journal-type>
  <address-settings>
    <address-setting match="#"><auto-create-addresses>false</auto-create-addresses></address-setting>
    <address-setting match="open.#"><auto-create-addresses>true</auto-create-addresses></address-setting>
    <address-setting match="shut.#"><auto-create-queues>true</auto-create-queues></address-setting>
    <address-setting match="open.topics.#"><auto-create-queues>false</auto-create-queues></address-setting>
    <address-setting match="open.topics.old.#"><auto-create-jms-queues>true</auto-create-jms-queues></address-setting>
    <address-setting match="orders"><max-delivery-attempts>${ATTEMPTS:3}</max-delivery-attempts></address-setting>
  </address-settings>
  <addresses>
    <address name="alerts"><multicast/></address>
    <address name="spare"><anycast/></address>
    <address name="orders"><anycast><queue name="orders"/></anycast></address>
  </addresses>
</core></configuration>`

// firstReleaseDigest is what the first release stored when it had applied guardedBroker.
const firstReleaseDigest = "b25396c03649b29c90dc4b3256019c276767ba045254b07bc9c30b5093cc6f09"

// newBroker starts an isolated queue manager from a broker.xml.
func newBroker(t *testing.T, xml string) *member {
	home := t.TempDir()
	folder, err := daemon.LocateIn(home, "QM")
	must(t, err)
	m := &member{t: t, folder: folder, stop: func() {}}
	m.options = daemon.Options{Isolated: true, BrokerXML: filepath.Join(home, "broker.xml"), Log: slog.New(slog.DiscardHandler)}
	t.Cleanup(func() { m.stop() })
	m.restartWith(xml)
	return m
}

func (m *member) restartWith(xml string) {
	m.stop()
	must(m.t, os.WriteFile(m.options.BrokerXML, []byte(xml), 0o600))
	m.start()
}

func TestEachAutoCreateSettingIsInheritedOnItsOwn(t *testing.T) {
	bothOff := strings.Replace(guardedBroker, `match="#">`, `match="#"><auto-create-queues>false</auto-create-queues>`, 1)
	for xml, opens := range map[string]map[string]bool{
		guardedBroker: {
			"queue open.x": true, "queue shut.x": false, "queue other": false,
			"topic open.y": true, "topic shut.y": false, "subscribe open.z": true, "subscribe shut.z": false,
			"topic open.topics.x": true, "queue open.topics.y": false, "queue open.topics.old.x": false,
			"queue spare": true, "queue orders::second": true, "queue other::second": false,
		},
		bothOff: {
			"topic alerts": true, "topic alrets": false, "subscribe alerts": true, "subscribe alrets": false,
			"queue orders": true, "queue spare": false, "topic AMQ.TOPIC.TEMPORARY": true,
		},
	} {
		socket, err := newBroker(t, xml).folder.DialAMQP()
		must(t, err)
		conn, err := amqp.NewConn(t.Context(), socket, nil)
		must(t, err)
		session, err := conn.NewSession(t.Context(), nil)
		must(t, err)
		for use, want := range opens {
			how, address, _ := strings.Cut(use, " ")
			if how == "subscribe" {
				_, err = session.NewReceiver(t.Context(), address, &amqp.ReceiverOptions{SourceCapabilities: []string{"topic"}})
			} else {
				_, err = session.NewSender(t.Context(), address, &amqp.SenderOptions{TargetCapabilities: []string{how}})
			}
			if (err == nil) != want || err != nil && (!strings.Contains(err.Error(), address) || !strings.Contains(err.Error(), "2085")) {
				t.Errorf("%s: got %v; that it opens should be %t", use, err, want)
			}
		}
		must(t, conn.Close())
	}
}

// rewriteRecords stops the queue manager, and edits what it has stored about its broker.xml.
func (m *member) rewriteRecords(edit func(applied, lastSeen string) (string, string)) {
	m.stop()
	manager, err := qmgr.Open(qmgr.Config{Name: m.folder.Name(), Dir: m.folder.Dir(), KeyFile: filepath.Join(m.t.TempDir(), "key")})
	must(m.t, err)
	applied, lastSeen := edit(manager.Applied("broker.xml"), manager.Applied("broker.xml last seen"))
	must(m.t, manager.SetApplied("broker.xml", applied))
	must(m.t, manager.SetApplied("broker.xml last seen", lastSeen))
	must(m.t, manager.Close())
}

func TestAnUpgradeAloneDoesNotReapplyABrokerXML(t *testing.T) {
	releases := map[string]func(applied, lastSeen string) (string, string){
		"the first release": func(_, _ string) (string, string) { return firstReleaseDigest, "" },
		"the first release, after a later one had seen another file": func(_, _ string) (string, string) { return firstReleaseDigest, "a b b" },
		"a release that translates otherwise": func(applied, lastSeen string) (string, string) {
			return "other", strings.ReplaceAll(lastSeen, applied, "other")
		},
	}
	for name, asWrittenBy := range releases {
		t.Run(name, func(t *testing.T) {
			m := newBroker(t, guardedBroker)
			expect := func(xml, want string) {
				t.Helper()
				m.restartWith(xml)
				if got := m.reply("DISPLAY QLOCAL('orders') MAXDEPTH"); !strings.Contains(got, want) {
					t.Fatalf("got %s, want %s", got, want)
				}
				m.run("ALTER QLOCAL('orders') MAXDEPTH(77)")
			}
			const kept, reapplied = "MAXDEPTH(77)", "MAXDEPTH(999999999)"
			m.run("ALTER QLOCAL('orders') MAXDEPTH(77)")
			m.rewriteRecords(asWrittenBy)
			expect("<!-- a comment -->\r\n"+guardedBroker, kept)
			expect(strings.Replace(guardedBroker, "NIO", "ASYNCIO", 1), kept)
			// The first release made the same MQSC with or without this setting.
			expect(strings.Replace(guardedBroker, "<auto-create-addresses>true</auto-create-addresses>", "", 1), reapplied)

			expect(guardedBroker, reapplied)
			m.rewriteRecords(asWrittenBy)
			t.Setenv("ATTEMPTS", "4")
			expect(guardedBroker, reapplied)
		})
	}
}
