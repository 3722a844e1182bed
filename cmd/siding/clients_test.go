// The client stories, in testdata/clients/, run once for each of four AMQP
// libraries. Beside the commands of stories_test.go they have these:
//
//	pair             start members A and B of cluster DEMO, each with a channel APP, on
//	                 $A_AMQP and $B_AMQP, that lets anyone in as the admin "app"
//	[!] client VERB NAME [KEY[=VALUE]]... [=> PATTERN]
//	                 ask the library; PATTERN must match the answer, or with ! the error.
//	                 as=VARIABLE keeps the answer
//	vanish           kill the client, with all its connections
//	breakdisk QM     make its next commit fail after the sync, which ends it
//	example [HEADING]
//	                 run the MQSC in docs/amqp.md on A, then the library's program: the
//	                 first of each, or those under a heading
//	application CLASS FILE HEADING
//	                 likewise, compiling the Java as example.CLASS, with its properties in FILE
//	invoicer         like example for docs/failover.md, in the background; mqN is 127.0.0.N
//
// NAME names a connection, link or transaction. The verbs and their keys are:
//
//	connect    port user password container ca cert key
//	sender     on address capabilities dynamic; answers with the address
//	receiver   the same, and name selector browse durable
//	send       body typed to reply priority ttl delay group colour in
//	receive    now (drain, and answer "empty" if nothing comes) credit in
//	           outcome=accept|release|reject|fail|elsewhere|hold
//	close, disconnect
//	begin (on), commit, rollback: for Proton alone, the condition [transactions]
//
// The conditions [go-amqp], [proton], [rhea] and [jms] name the library. Qpid JMS also has:
//
//	connect    transacted (its one session is; commit and rollback take the connection's NAME)
//	           clientack (CLIENT_ACKNOWLEDGE, in place of acknowledging each message alone)
//	           options (of the URL; without it there is no prefetch)
//	template   a JmsTemplate with Spring's and Qpid's defaults: the keys of connect, and
//	           address. send and receive take its NAME
//	send       nonpersistent copies (of the body)
//	receive    property (adds its value to the answer) annotation (likewise)
//	detach     close a consumer, and keep its durable subscription
//	flood      hosts port address threads transacted stretch: send 1, 2, 3... in the background, with a failover:
//	           URL of each host and port
//	progress   wait until a flood has sent 100 more, or its stretch
//	ebb        end it, and answer with its last number
//	forward    hosts port address to: likewise move each message of a queue to another, in a transaction
//	retire     end that, and fail if it ever did
//
// Proton and Qpid JMS have more for the stories that are also played against Artemis: see artemis_story_test.go.

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// debianPython is the one that sees Debian's python3-qpid-proton.
const debianPython = "/usr/bin/python3"

var driverDir = filepath.Join("..", "..", "testdata", "clients")

// A library is a real AMQP client.
type library struct {
	name, language string
	// runner runs a program in its language, and the command probe succeeds if it is installed.
	runner, probe []string
	suffix        string
	install       string
}

var libraries = []library{
	{name: "go-amqp", language: "go", runner: []string{"go", "run"}, suffix: ".go"},
	{
		name: "proton", language: "python", runner: []string{debianPython}, probe: []string{debianPython, "-c", "import proton"}, suffix: ".py",
		install: "apt-get install python3-qpid-proton libsasl2-modules",
	},
	{
		name: "rhea", language: "js", runner: []string{"node"}, probe: []string{"node", "-e", "require('rhea')"}, suffix: ".js",
		install: "npm install --prefix DIR rhea, and set NODE_PATH=DIR/node_modules",
	},
	{
		name: "jms", language: "java", runner: java, probe: []string{"javap", "org.apache.qpid.jms.JmsConnectionFactory"}, suffix: ".java",
		install: "with JDK 17 or later, mvn -f testdata/clients/pom.xml dependency:copy-dependencies -DoutputDirectory=DIR, and set CLASSPATH='DIR/*'",
	},
}

type clientRequest struct {
	Verb, Name string
	With       map[string]string
}

func (r clientRequest) has(key string) bool {
	_, given := r.With[key]
	return given
}

type driver interface {
	ask(clientRequest) (string, error)
	vanish()
}

func TestClients(t *testing.T) {
	for _, l := range libraries {
		t.Run(l.name, func(t *testing.T) {
			if l.probe != nil && exec.Command(l.probe[0], l.probe[1:]...).Run() != nil {
				if os.Getenv("SIDING_TEST_CLIENTS") == "required" {
					t.Fatalf("%s is not installed: %s", l.name, l.install)
				}
				t.Skipf("the stories for %s are skipped, since it is not installed: %s", l.name, l.install)
			}
			testscript.Run(t, l.params(t))
		})
	}
}

type clientKey struct{}

// A clientStory is what a story has of its library.
type clientStory struct {
	library
	jvm    func() (socket string, err error)
	driver driver // nil until it is needed
}

func (l library) params(t *testing.T) testscript.Params {
	params := storyParams(t)
	params.Dir = driverDir
	jvm := sharedJVM(t)
	setup, condition := params.Setup, params.Condition
	params.Setup = func(env *testscript.Env) error {
		err := setup(env)
		c := &clientStory{library: l, jvm: jvm}
		env.Values[clientKey{}] = c
		env.Defer(c.vanish)
		return err
	}
	params.Condition = func(name string) (bool, error) {
		switch name {
		case "transactions":
			return l.name == "proton", nil
		case "root":
			return os.Geteuid() == 0, nil
		}
		if slices.ContainsFunc(libraries, func(other library) bool { return other.name == name }) {
			return l.name == name, nil
		}
		return condition(name)
	}
	for name, run := range map[string]func(*clientStory, *story, []string){
		"pair":        (*clientStory).pair,
		"breakdisk":   (*clientStory).breakDisk,
		"client":      (*clientStory).client,
		"example":     (*clientStory).example,
		"application": (*clientStory).application,
		"invoicer":    (*clientStory).invoicer,
		"vanish":      func(c *clientStory, _ *story, _ []string) { c.vanish() },
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			s := ts.Value(storyKey{}).(*story)
			s.TestScript, s.negated = ts, neg
			run(ts.Value(clientKey{}).(*clientStory), s, args)
		}
	}
	return params
}

func (c *clientStory) pair(s *story, _ []string) {
	members := []string{"A", "B"}
	s.start(members)
	s.amqpPort(members)
	for _, name := range members {
		s.join([]string{name, "A"})
		s.report(s.siding("correct horse\n", "user", "add", name, "app", "--admin"))
		s.mqsc([]string{name, "DEFINE CHANNEL(APP) CHLTYPE(AMQP) MCAUSER('app') PORT(" + s.Getenv(name+"_AMQP") + ")\nSTART CHANNEL(APP)"})
	}
}

func (c *clientStory) vanish() {
	if c.driver != nil {
		c.driver.vanish()
		c.driver = nil
	}
}

func (c *clientStory) client(s *story, args []string) {
	pattern := ""
	if n := len(args); n > 2 && args[n-2] == "=>" {
		args, pattern = args[:n-2], args[n-1]
	}
	request := clientRequest{Verb: args[0], Name: args[1], With: map[string]string{}}
	for _, arg := range args[2:] {
		key, value, _ := strings.Cut(arg, "=")
		request.With[key] = value
	}
	switch {
	case c.driver != nil:
	case c.language == "go":
		c.driver = newGoDriver()
	case c.language == "java":
		c.driver = dialJVM(s.Check, c.jvm)
	default:
		c.driver = startDriver(s.Check, exec.Command(c.runner[0], filepath.Join(driverDir, "driver"+c.suffix)))
	}
	answer, err := c.driver.ask(request)
	if errors.Is(err, errDriverLost) {
		s.Fatalf("%v", err)
	}
	s.report(outcome{stdout: answer, err: err})
	if err != nil {
		answer = err.Error()
	}
	if matched, _ := regexp.MatchString(pattern, answer); !matched {
		s.Fatalf("%q does not match %#q", answer, pattern)
	}
	if request.has("as") {
		s.Setenv(request.With["as"], answer)
	}
}

// exampleBlock returns a page's first block of a language after a heading, with only the port changed.
func exampleBlock(s *story, page, heading, language string) string {
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", page+".md"))
	s.Check(err)
	_, section, _ := strings.Cut(string(text), "# "+heading)
	_, code, found := strings.Cut(section, "\n```"+language+"\n")
	if !found {
		s.Fatalf("docs/%s.md has no block of %q under %q", page, language, heading)
	}
	code, _, _ = strings.Cut(code, "```")
	return strings.ReplaceAll(code, "5672", s.Getenv("A_AMQP"))
}

// example runs the page's MQSC and then its program.
func (c *clientStory) example(s *story, heading []string) {
	block := func(heading, language string) string { return exampleBlock(s, "amqp", heading, language) }
	under := strings.Join(heading, " ")
	s.report(s.siding(block(under, "mqsc"), "mqsc", "A"))
	program := block(under, c.language)
	if !strings.Contains(program, "PASSWORD") {
		// It goes on from the first example's login, which ends at its first sender.
		login, _, _ := strings.Cut(block("", c.language), "connection.create_sender")
		program = login + program
	}
	file := s.MkAbs("example" + c.suffix)
	s.Check(os.WriteFile(file, []byte(program), 0o600))
	runExample(s, slices.Concat(c.runner, []string{file})...)
}

// application compiles and runs a Java example that has a package and a file of properties.
func (c *clientStory) application(s *story, args []string) {
	class, propertiesFile, heading := args[0], args[1], strings.Join(args[2:], " ")
	s.report(s.siding(exampleBlock(s, "amqp", heading, "mqsc"), "mqsc", "A"))
	dir := s.MkAbs(class)
	source := filepath.Join(dir, class+".java")
	s.Check(os.Mkdir(dir, 0o700))
	s.Check(os.WriteFile(source, []byte(exampleBlock(s, "amqp", heading, "java")), 0o600))
	s.Check(os.WriteFile(filepath.Join(dir, propertiesFile), []byte(exampleBlock(s, "amqp", heading, "properties")), 0o600))
	runExample(s, "javac", "-J"+java[1], "-d", dir, source)
	classPath := dir + string(os.PathListSeparator) + os.Getenv("CLASSPATH")
	runExample(s, slices.Concat(java, []string{"-classpath", classPath, "example." + class})...)
}

func runExample(s *story, command ...string) {
	ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "PASSWORD="+s.Getenv("PASSWORD")), &stdout, &stderr
	err := cmd.Run()
	s.report(outcome{stdout.String(), stderr.String(), err})
}

var errDriverLost = errors.New("the client's process hung or ended")

// A processDriver is a library in another language, behind a pipe.
type processDriver struct {
	cmd      *exec.Cmd
	requests io.Writer
	answers  *bufio.Reader
	stderr   strings.Builder
}

func startDriver(check func(error), cmd *exec.Cmd) *processDriver {
	d := &processDriver{cmd: cmd}
	requests, err := cmd.StdinPipe()
	check(err)
	answers, err := cmd.StdoutPipe()
	check(err)
	d.requests, d.answers, cmd.Stderr = requests, bufio.NewReader(answers), &d.stderr
	check(cmd.Start())
	return d
}

func (d *processDriver) ask(r clientRequest) (string, error) {
	answer, err := exchange(r, d.requests, d.answers, d.cmd.Process.Kill)
	if errors.Is(err, errDriverLost) {
		d.vanish()
		return "", fmt.Errorf("%w%s", err, &d.stderr)
	}
	return answer, err
}

// exchange sends a request and reads its answer. If that takes too long, it calls interrupt.
func exchange(r clientRequest, requests io.Writer, answers *bufio.Reader, interrupt func() error) (string, error) {
	defer time.AfterFunc(patience, func() { _ = interrupt() }).Stop()
	var line []byte
	var answer struct{ Text, Error string }
	err := json.NewEncoder(requests).Encode(r)
	if err == nil {
		line, err = answers.ReadBytes('\n')
	}
	if err != nil || json.Unmarshal(line, &answer) != nil {
		return "", fmt.Errorf("%w:\n%s", errDriverLost, line)
	}
	if answer.Error != "" {
		return "", errors.New(answer.Error)
	}
	return answer.Text, nil
}

func (d *processDriver) vanish() {
	_ = d.cmd.Process.Kill()
	_ = d.cmd.Wait()
}

// amqpPort reserves TCP ports as reservePort does UDP ones: by holding their twins, in a range of their own.
func (s *story) amqpPort(names []string) {
	for _, name := range names {
		s.Setenv(name+"_AMQP", reserveTCPPort(s.tb))
	}
}

func reserveTCPPort(tb testing.TB) (port string) {
	err := eventually(patience, func() error {
		port = strconv.Itoa(10000 + rand.IntN(5000))
		twin, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		tb.Cleanup(func() { _ = twin.Close() })
		probe, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		return probe.Close()
	})
	if err != nil {
		tb.Fatal(err)
	}
	return port
}
