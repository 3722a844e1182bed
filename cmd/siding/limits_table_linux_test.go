package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/Azure/go-amqp"
)

const (
	largestMessages = "ALTER QMGR MAXMSGL(104857600)\nALTER QLOCAL(Q) MAXMSGL(104857600)"
	anyNumberWaits  = "ALTER QLOCAL(SYSTEM.CLUSTER.TRANSMIT.QUEUE) MAXDEPTH(999999999)\nDEFINE QLOCAL(FAR) USAGE(XMITQ) MAXDEPTH(999999999)"
)

var statedLimits = []limit{
	{name: "a message", under: 100 * mib, over: 3 * gib, refusal: `\(2031\).* over 104857600 bytes`, setup: largestMessages, try: sendMessage, memory: 100 * mib},
	{name: "MAXMSGL", under: 4 * mib, over: 90 * mib, refusal: `\(203[01]\).*MAXMSGL.* 4194304`, try: sendMessage},
	{name: "a frame", under: 127 * kib, over: 64 * mib, refusal: "over the limit of 131072", try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			c.attach(0, toQ)
			c.transfer(0, 0, no, described(0x75, sized(0xb0, make([]byte, n))))
		})
	}},
	{name: "nesting in a message", under: 63, over: 14000, refusal: "64 levels", try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			c.attach(0, toQ)
			c.transfer(0, 0, no, described(0x77, nested(n)))
		})
	}},
	{name: "nesting in a frame", under: 60, over: 14000, refusal: "64 levels", try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			c.attach(0, described(0x29, list4(text4("Q"), null, null, null, null, null, null, nested(n))))
		})
	}},
	{name: "sessions", under: 256, over: 60000, refusal: "256", try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			for channel := 1; channel < n; channel++ {
				c.begin(channel)
			}
		})
	}},
	{name: "links", under: 1024, over: 100_000, refusal: "limit of 1024 links", try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			for handle := range n {
				c.attach(handle, toQ)
			}
		})
	}},
	{name: "open transactions", under: 1024, over: 100_000, refusal: "1024", try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			const eachLink = 500 // within its first credit
			for i := range n {
				if i%eachLink == 0 {
					c.attach(i/eachLink, toCoordinator)
				}
				c.transfer(i/eachLink, i, no, described(0x77, described(0x31, list4())))
			}
		})
	}},
	{name: "unfinished messages", under: 128, over: 1000, refusal: "limit of 134217728 bytes", memory: 128 * mib, try: func(r trial, n int) error {
		return r.raw(func(c *rawClient) {
			for handle := range n {
				c.attach(handle, toQ)
				c.start(handle, mib)
			}
		})
	}},
	{name: "AMQP connections", under: 4096, over: 10_000, refusal: "limit of 4096 AMQP connections", memory: 128 * mib, cpu: 2 * time.Second, slow: true, try: holdAMQPConnections},
	{name: "MQSC sessions", under: 250, over: 2000, refusal: "limit of 256 MQSC sessions", try: holdMQSCSessions},
	{name: "HTTP connections", under: 1024, over: 3000, refusal: "503.* 1024", memory: 32 * mib, try: holdHTTPConnections},

	{name: "a put over HTTP", under: 4*mib - kib, over: 8 * gib, refusal: "413.*4194304", try: func(r trial, n int) error {
		return r.post("messaging/qmgr/QM1/queue/Q/message", "text/plain", repeated('x', n), "")
	}},
	{name: "a command over HTTP", under: mib, over: 8 * gib, refusal: "413.*(2097152|2 MiB)", try: func(r trial, n int) error {
		body := io.MultiReader(strings.NewReader(`{"type":"runCommand","parameters":{"command":"PING`), repeated(' ', n-8), strings.NewReader(`QMGR"}}`))
		return r.post("admin/action/qmgr/QM1/mqsc", "application/json", body, "")
	}},
	{name: "HTTP headers", under: 31 * kib, over: 200 * kib, refusal: "431", try: func(r trial, n int) error {
		return r.post("messaging/qmgr/QM1/queue/Q/message", "text/plain", repeated('x', 1), strings.Repeat("x", n))
	}},
	{name: "a password", under: 1024, over: 8 * gib, refusal: "1,?024 bytes", try: func(r trial, n int) error {
		return r.capped(repeated('x', n), "user", "add", "QM1", "app")
	}},

	{name: "an MQSC command", under: mib, over: 256 * mib, refusal: "1 MiB", try: func(r trial, n int) error {
		return r.capped(io.MultiReader(strings.NewReader("PING"), repeated(' ', n-8), strings.NewReader("QMGR\n")), "mqsc", "-e", "QM1")
	}},
	{name: "words in a command", under: 4096, over: 150_000, refusal: "4,?096", try: func(r trial, n int) error {
		return r.script("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP(G) AUTHADD(" + strings.Repeat("PUT,", (n-18)/2) + "PUT)")
	}},
	{name: "a filter", under: 64 * kib, over: 1000 * kib, refusal: "65536|64 KiB", try: func(r trial, n int) error {
		return r.script("ALTER QLOCAL(Q) FILTER('" + selectorOf(n, 0) + "')")
	}},
	{name: "a selector", under: 64 * kib, over: 120 * kib, refusal: `2459.*64 KiB`, try: func(r trial, n int) error {
		return r.consume(1, func(int) string { return selectorOf(n, 0) })
	}},
	{name: "levels in a selector", under: 200, over: 30_000, refusal: `2459.*200`, try: func(r trial, n int) error {
		return r.consume(1, func(int) string { return strings.Repeat("(", n) + "a = 1" + strings.Repeat(")", n) })
	}},
	{name: "all selectors together", under: 128, over: 1000, refusal: `2102.*8 MiB`, try: func(r trial, n int) error {
		return r.consume(n, func(i int) string { return selectorOf(64*kib, i) })
	}},
	{name: "selectors that come and go", under: 2, over: 60, cpu: time.Minute, memory: 64 * mib, slow: true, try: func(r trial, n int) error {
		session := r.session("QM1")
		for i := range n {
			text := fmt.Sprint("a = ", i) + strings.Repeat(" OR b = 1", 7000)
			receiver, err := session.NewReceiver(r.Context(), "Q", &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter(text)}})
			r.check(err)
			r.check(receiver.Close(r.Context()))
		}
		return nil
	}},

	{name: "a broker.xml", under: 16*mib - kib, over: 8 * gib, refusal: "16 MiB", try: func(r trial, n int) error {
		return r.capped(io.MultiReader(strings.NewReader("<configuration><core/>"), repeated(' ', n), strings.NewReader("</configuration>")), "import", "/dev/stdin")
	}},
	{name: "elements in a broker.xml", under: 1_000_000, over: 4_000_000, refusal: "limit of 1000000", slow: true, try: func(r trial, n int) error {
		return r.importXML(strings.Repeat("<a/>", n-3))
	}},
	{name: "levels in a broker.xml", under: 64, over: 2_000_000, refusal: "64 levels", try: func(r trial, n int) error {
		return r.importXML(strings.Repeat("<a>", n-3) + strings.Repeat("</a>", n-3))
	}},
	{name: "inclusions in a broker.xml", under: 1000, over: 50_000, refusal: "1000", try: func(r trial, n int) error {
		r.check(os.WriteFile(filepath.Join(r.home, "part.xml"), []byte("<a/>"), 0o600))
		return r.importXML(strings.Repeat(`<include xmlns="http://www.w3.org/2001/XInclude" href="part.xml"/>`, n))
	}},

	{name: "aliases", under: 16, over: 1000, refusal: `\(282\).*limit is 16`, try: func(r trial, n int) error {
		r.check(r.script(lines(n, func(i int) string { return fmt.Sprintf("DEFINE QREMOTE(R%d) RNAME(R%d) RQMNAME(QM1)", i, i+1) }) + fmt.Sprintf("DEFINE QLOCAL(R%d)", n)))
		return r.capped(repeated('x', 1), "put", "QM1", "R0")
	}},
	{name: "copies of a message", under: 2048, over: 10_000, refusal: `2102.*2048`, cpu: 5 * time.Second, slow: true, try: func(r trial, n int) error {
		r.check(r.script(lines(n, func(i int) string { return fmt.Sprintf("DEFINE QLOCAL(S%d) ADDRESS(T) ROUTING(MULTICAST)", i) })))
		return r.capped(repeated('x', 1), "put", "QM1", "T")
	}},
	{name: "lanes", under: 65536, over: 200_000, refusal: `2102.*65536`, setup: anyNumberWaits, cpu: time.Minute, memory: 256 * mib, slow: true, try: func(r trial, n int) error {
		return r.putEach("", n, func(i int) *amqp.Message {
			return &amqp.Message{Properties: &amqp.MessageProperties{To: new(fmt.Sprintf("Q%d@FAR", i))}, Value: "x"}
		})
	}},
	{name: "message groups", under: 1_000_000, over: 3_000_000, refusal: `2102.*1000000`, setup: "ALTER QLOCAL(Q) DEFBIND(GROUP)", cpu: 2 * time.Minute, memory: gib, slow: true, try: func(r trial, n int) error {
		return r.putEach("Q", n, func(i int) *amqp.Message {
			return &amqp.Message{Properties: &amqp.MessageProperties{GroupID: new(fmt.Sprint(i))}, Value: "x"}
		})
	}},
	{name: "unconfirmed and cached bytes", under: 16, over: 1024, cpu: time.Minute, memory: 384 * mib, slow: true, try: func(r trial, n int) error {
		m := &amqp.Message{Header: &amqp.MessageHeader{Durable: true}, Data: [][]byte{make([]byte, mib)}}
		return r.putEach("Q", n, func(int) *amqp.Message { return m })
	}},
	{name: "non-persistent bytes", under: 127, over: 1024, cpu: time.Minute, memory: 640 * mib, slow: true, try: func(r trial, n int) error {
		m := &amqp.Message{Header: &amqp.MessageHeader{}, Data: [][]byte{make([]byte, mib)}}
		return r.putEach("Q", n, func(int) *amqp.Message { return m })
	}},
}

func sendMessage(r trial, size int) error {
	return r.raw(func(c *rawClient) {
		c.attach(0, toQ)
		c.start(0, size)
		c.transfer(0, 0, no, nil)
	})
}

// selectorOf returns a selector of that length, and another for each variant.
func selectorOf(size, variant int) string {
	return strings.Repeat("a", size-8) + fmt.Sprintf("%04d = 1", variant)
}

func lines(n int, line func(int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

func (r trial) importXML(content string) error {
	file := filepath.Join(r.home, "broker.xml")
	r.check(os.WriteFile(file, []byte("<configuration><core><unknown>"+content+"</unknown></core></configuration>"), 0o600))
	return r.capped(http.NoBody, "import", file)
}
