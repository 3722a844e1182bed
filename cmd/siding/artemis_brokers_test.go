package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Clients log in to both brokers with these. Artemis, whose security is off, takes any.
const artemisUser, artemisPassword = "app", "a-long-password"

// artemisFiles are what an instance of Artemis needs beside broker.xml. They start no web console.
var artemisFiles = map[string]string{
	"bootstrap.xml": `<broker xmlns="http://activemq.apache.org/schema">
<jaas-security domain="unused"/>
<server configuration="file:${artemis.instance}/etc/broker.xml"/>
</broker>`,
	"management.xml": `<management-context xmlns="http://activemq.apache.org/schema"/>`,
	"log4j2.properties": `rootLogger = INFO, console
logger.audit.name = org.apache.activemq.audit
logger.audit.level = OFF
appender.console.type = Console
appender.console.name = console
`,
}

// A topology is the brokers that the stories of one folder need.
type topology struct {
	folder  string
	members []string
	// mode is the cluster's message-load-balancing. Artemis has one for a cluster connection, and none for an address.
	mode string
}

// A brokerSet is the running members of a topology, all Artemis or all Siding.
type brokerSet struct {
	amqpPorts map[string]string
	// learn waits until member A knows what the others have of an address.
	learn func(address string, want remoteQueues, limit time.Duration) error
	// losesDrains has the clients repeat a drain that gets no answer. Artemis ignores a link's
	// drain if it comes in the moment after it has answered the one before.
	losesDrains bool
}

// brokerXML returns the one file from which every member of both kinds starts.
func (top topology) brokerXML(t *testing.T, stories []artemisStory) string {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(artemisStoryDir, name))
		failOn(t)(err)
		return string(text)
	}
	parts := map[string]string{}
	if top.mode != "" {
		parts["cluster"] = read("cluster.xml")
	}
	for _, story := range stories {
		for element, text := range story.xml {
			for _, library := range story.libraries {
				parts[element] += strings.ReplaceAll(text, "$", story.prefix(library))
			}
		}
	}
	xml := read("broker.xml")
	for element, text := range parts {
		xml = strings.Replace(xml, "<!-- "+element+" -->", text, 1)
	}
	return xml
}

// reserve returns the members' AMQP ports, and for each the properties that broker.xml uses, as NAME=VALUE.
func (top topology) reserve(t *testing.T, clusterPort func() string) (amqpPorts map[string]string, properties map[string][]string) {
	var ports []string
	for range top.members {
		ports = append(ports, clusterPort())
	}
	amqpPorts, properties = map[string]string{}, map[string][]string{}
	for i, member := range top.members {
		amqpPorts[member] = reserveTCPPort(t)
		properties[member] = []string{
			"MODE=" + top.mode, "AMQP_PORT=" + amqpPorts[member],
			"OWN_PORT=" + ports[i], "SECOND_PORT=" + ports[(i+1)%len(ports)], "THIRD_PORT=" + ports[(i+2)%len(ports)],
		}
	}
	return amqpPorts, properties
}

func failOn(t *testing.T) func(error) {
	return func(err error) {
		if err != nil {
			t.Helper()
			t.Fatal(err)
		}
	}
}

// artemisCommand is Artemis's own command line, as its script would start it.
func artemisCommand(ctx context.Context, home string, properties []string, args ...string) *exec.Cmd {
	options := slices.Concat(java[1:], []string{"-Xmx512M", "-XX:-UsePerfData", "-Dartemis.home=" + home})
	for _, property := range properties {
		options = append(options, "-D"+property)
	}
	options = append(options, "-classpath", filepath.Join(home, "lib", "artemis-boot.jar"), "org.apache.activemq.artemis.boot.Artemis")
	return exec.CommandContext(ctx, java[0], append(options, args...)...)
}

// startArtemis starts the members, which run until the test ends.
func (top topology) startArtemis(t *testing.T, home, xml string) brokerSet {
	check := failOn(t)
	ports, properties := top.reserve(t, func() string { return reserveTCPPort(t) })
	var started []*daemonProcess
	for _, member := range top.members {
		instance := t.TempDir()
		etc := filepath.Join(instance, "etc")
		check(os.Mkdir(etc, 0o700))
		check(os.WriteFile(filepath.Join(etc, "broker.xml"), []byte(xml), 0o600))
		for name, text := range artemisFiles {
			check(os.WriteFile(filepath.Join(etc, name), []byte(text), 0o600))
		}
		own := append(properties[member], "artemis.instance="+instance, "java.io.tmpdir="+instance)
		d, err := launch("Artemis "+member, artemisCommand(context.Background(), home, own, "run"))
		check(err)
		t.Cleanup(func() {
			if err := d.kill(); err != nil {
				t.Errorf("%v\n%s", err, d.log())
			}
		})
		started = append(started, d)
	}
	for _, d := range started {
		const active = "AMQ221007"
		_ = eventually(2*patience, func() error { // the log tells the outcome
			if d.running() && !strings.Contains(d.log(), active) {
				return errors.New("still starting")
			}
			return nil
		})
		if !strings.Contains(d.log(), active) {
			t.Fatalf("%s did not start:\n%s", d.name, d.log())
		}
	}
	return brokerSet{amqpPorts: ports, learn: artemisCluster(ports).learn, losesDrains: true}
}

// A sidingHome runs commands in one $SIDING_HOME.
type sidingHome struct{ binary, dir string }

func (h sidingHome) command(args ...string) *exec.Cmd {
	cmd := exec.Command(h.binary, args...)
	cmd.Dir, cmd.Env = h.dir, []string{"SIDING_HOME=" + h.dir}
	return cmd
}

func (h sidingHome) run(input string, args ...string) (string, error) {
	cmd := h.command(args...)
	cmd.Stdin = strings.NewReader(input + "\n")
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("siding %s: %w\n%s", args[0], err, out)
	}
	return string(out), nil
}

// startSiding starts the members, which run until the test ends.
func (top topology) startSiding(t *testing.T, xml string) (brokerSet, sidingHome) {
	check := failOn(t)
	home := sidingHome{sidingBinary(t), t.TempDir()}
	check(os.WriteFile(filepath.Join(home.dir, "broker.xml"), []byte(xml), 0o600))
	clusterPort := func() string { return strconv.Itoa(reservePort(t)) }
	ports, properties := top.reserve(t, clusterPort)
	for _, member := range top.members {
		cmd := home.command("run", member, "--broker-xml", "broker.xml")
		if top.mode == "" {
			// Without a cluster connection, the file names no port for channels.
			cmd.Args = append(cmd.Args, "--port", clusterPort())
		}
		cmd.Env = append(cmd.Env, properties[member]...)
		d, err := launch("Siding "+member, cmd)
		check(err)
		t.Cleanup(func() {
			if err := d.terminate(); err != nil {
				t.Errorf("%v\n%s", err, d.log())
			}
		})
		check(d.awaitServing())
		_, err = home.run(artemisPassword, "user", "add", member, artemisUser, "--admin")
		check(err)
	}
	return brokerSet{amqpPorts: ports, learn: home.learn}, home
}
