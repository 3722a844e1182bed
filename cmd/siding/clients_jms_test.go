package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// java starts a JVM quickly, at the price of its best speed.
var java = []string{"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}

// sharedJVM returns a function that gives the socket of Driver.java. Its first call
// compiles and starts that program, which then serves every story until the test ends.
func sharedJVM(t *testing.T) func() (socket string, err error) {
	return sync.OnceValues(func() (string, error) {
		socket := filepath.Join(binDir, "jms.socket")
		cmd := exec.Command(java[0], append(java[1:], filepath.Join(driverDir, "Driver.java"), socket)...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		input, err := cmd.StdinPipe()
		if err != nil {
			return "", err
		}
		output, err := cmd.StdoutPipe()
		if err != nil {
			return "", err
		}
		if err := cmd.Start(); err != nil {
			return "", err
		}
		if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
			return "", fmt.Errorf("the JMS driver did not start: %w\n%s", cmd.Wait(), &stderr)
		}
		t.Cleanup(func() {
			_ = input.Close()
			_ = cmd.Wait()
			_ = os.Remove(socket)
		})
		return socket, nil
	})
}

// A jmsDriver is one story's share of the JVM.
type jmsDriver struct {
	socket  net.Conn
	answers *bufio.Reader
}

func dialJVM(check func(error), jvm func() (string, error)) *jmsDriver {
	path, err := jvm()
	check(err)
	socket, err := net.Dial("unix", path)
	check(err)
	return &jmsDriver{socket, bufio.NewReader(socket)}
}

func (d *jmsDriver) ask(r clientRequest) (string, error) {
	return exchange(r, d.socket, d.answers, d.socket.Close)
}

func (d *jmsDriver) vanish() {
	_, _ = d.ask(clientRequest{Verb: "vanish", With: map[string]string{}})
	_ = d.socket.Close()
}
