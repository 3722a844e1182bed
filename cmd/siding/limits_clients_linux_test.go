package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"

	"github.com/Azure/go-amqp"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/daemon"
)

type endless byte

func (b endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(b)
	}
	return len(p), nil
}

func repeated(b byte, n int) io.Reader { return io.LimitReader(endless(b), int64(n)) }

// capped runs a command of siding with 1 GiB of memory and 20 s of a processor, past which it is killed.
func (r trial) capped(input io.Reader, args ...string) error {
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -d 1048576 && ulimit -t 20 && exec "$0" "$@"`, r.binary}, args...)...)
	cmd.Env, cmd.Stdin = r.command().Env, input
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output[max(0, len(output)-2000):])
	}
	return nil
}

func (r trial) script(text string) error {
	return r.capped(strings.NewReader(text), "mqsc", "-e", "QM1")
}

// post sends a body of unknown length to the REST API, with some padding among the headers.
func (r trial) post(path, contentType string, body io.Reader, padding string) error {
	r.check(r.capped(strings.NewReader("secret"), "user", "add", "QM1", "ops", "--admin"))
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, r.url+"/ibmmq/rest/v3/"+path, body)
	r.check(err)
	request.Header = http.Header{"Content-Type": {contentType}, "Ibm-Mq-Rest-Csrf-Token": {"x" + padding}}
	request.SetBasicAuth("ops", "secret")
	// An http.Client reports a broken write in place of the answer that explains it.
	socket := r.dialHTTP()
	go func() { _ = request.Write(socket) }()
	return answerOn(socket)
}

func (r trial) dialHTTP() net.Conn {
	return r.dial(func(daemon.Folder) (net.Conn, error) { return net.Dial("tcp", strings.TrimPrefix(r.url, "http://")) })
}

func answerOn(socket net.Conn) error {
	answer, err := http.ReadResponse(bufio.NewReader(socket), nil)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	if text, _ := io.ReadAll(answer.Body); answer.StatusCode >= http.StatusBadRequest || strings.Contains(string(text), `"overallCompletionCode":2`) {
		return fmt.Errorf("%s: %s", answer.Status, strings.Join(strings.Fields(string(text)), " "))
	}
	return nil
}

// hold makes so many connections, keeps those that are let in until the last has been tried, and returns the first refusal.
func hold(n int, dial func() net.Conn, greet func(net.Conn) error) (refusal error) {
	for range n {
		socket := dial()
		defer func() { _ = socket.Close() }()
		if err := greet(socket); err != nil {
			refusal = cmp.Or(refusal, err)
			_ = socket.Close()
		}
	}
	return refusal
}

func holdHTTPConnections(r trial, n int) error {
	return hold(n, r.dialHTTP, func(socket net.Conn) error {
		_, err := io.WriteString(socket, "GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
		return cmp.Or(answerOn(socket), err)
	})
}

func holdMQSCSessions(r trial, n int) error {
	return hold(n, func() net.Conn { return r.dial(daemon.Folder.DialAdmin) }, func(socket net.Conn) error {
		_, err := admin.NewClient(socket).Execute(r.Context(), "PING QMGR", func(mqsc.Message) error { return nil })
		return err
	})
}

func holdAMQPConnections(r trial, n int) error {
	return hold(n, func() net.Conn { return r.dial(daemon.Folder.DialAMQP) }, func(socket net.Conn) error {
		_, err := r.openSession(socket)
		return err
	})
}

func (r trial) openSession(socket net.Conn) (*amqp.Session, error) {
	// An attach reply repeats the selector, which may fill the default frame.
	conn, err := amqp.NewConn(r.Context(), socket, &amqp.ConnOptions{MaxFrameSize: 128 << 10})
	if err != nil {
		return nil, err
	}
	return conn.NewSession(r.Context(), nil)
}

// consume opens so many consumers of Q at once.
func (r trial) consume(n int, selector func(int) string) error {
	session, err := r.openSession(r.dial(daemon.Folder.DialAMQP))
	for i := 0; i < n && err == nil; i++ {
		_, err = session.NewReceiver(r.Context(), "Q", &amqp.ReceiverOptions{Filters: []amqp.LinkFilter{amqp.NewSelectorFilter(selector(i))}})
	}
	return err
}

// putEach sends so many messages without waiting for each, and returns the first refusal.
func (r trial) putEach(address string, n int, message func(int) *amqp.Message) error {
	sender, err := r.session("QM1").NewSender(r.Context(), address, nil)
	r.check(err)
	const inFlight = 1024
	var sent []amqp.SendReceipt
	for i := 0; i < n || len(sent) > 0; i++ {
		if i < n && err == nil {
			var receipt amqp.SendReceipt
			if receipt, err = sender.SendWithReceipt(r.Context(), message(i), nil); err == nil {
				sent = append(sent, receipt)
			}
		}
		if len(sent) > inFlight || i >= n {
			state, err := sent[0].Wait(r.Context())
			if rejected, ok := state.(*amqp.StateRejected); ok {
				return rejected.Error
			} else if err != nil {
				return err
			}
			sent = sent[1:]
		}
	}
	return err
}
