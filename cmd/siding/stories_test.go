// The stories are the testscript files in testdata/, run against the real
// binary. Run one with: go test ./cmd/siding -run TestStories/rank_parks
//
// Each story has a $SIDING_HOME of its own and siding on its PATH. $XMITQ names
// the cluster transmission queue. NUMBERS is a list such as 1-100,205. Beside
// testscript's own commands there are these:
//
//	start QM... [FLAG...]       siding run on $QM_PORT, reserved if unset; waits until it serves.
//	                            $QM_BINARY may name another siding, such as $RELEASED, which is $SIDING_TEST_RELEASED
//	broker QM FILE [FLAG...]    siding run --broker-xml with no --port; FILE may use ${A_PORT} and ${MODE}
//	port NAME...                reserve a new UDP port as $NAME_PORT; $NAME_ADDR is its CONNAME
//	amqpport NAME...            reserve a new TCP port as $NAME_AMQP
//	term QM...                  SIGTERM, and demand a clean end
//	crash QM...                 SIGKILL
//	freeze QM..., thaw QM...    SIGSTOP, SIGCONT
//	save QM DIR, restore QM DIR copy the folder of a queue manager that has ended, or put the copy back
//	wipe QM                     remove that folder
//	certify STEM CN [ISSUER [SERIAL]]  write STEM.crt and STEM.key, signed by ISSUER.key or else as an authority
//	revoke FILE ISSUER SERIAL   write a revocation list that names that certificate
//	log QM                      print the log of its latest run
//
//	instances QM [NAME...] [FLAG...]  run QM as the instances a, b and c and do insync, or run those named and wait
//	                            only until they have started. In a flag {} is the name; -stored leaves out the list
//	plan QM                     only set the variables that instances does: $QM_INSTANCES, $QM_ADDR with three
//	                            addresses, and for each instance $QM_a_HOME, $QM_a_PORT and $QM_a_AT
//	hosts QM                    before either, bind a, b and c to 127.0.0.1, .2 and .3; $QM_HOSTS has those, with the port $QM_AMQP
//	active QM [NAME]            wait until one serves, hand over to NAME, and name the instances in $ACTIVE, $REPLICA and $OTHER
//	insync QM                   likewise, once all three are in sync
//	alone QM                    from now on QM is again the one in $SIDING_HOME, which is also instance a's home
//	[!] cli ARG...              exec siding ARG...
//
// In all these commands QM@a is one instance of a replicated QM, and a plain QM waits for the active one.
//
//	[!] mqsc QM WORD...         run one command, without echo; write " for MQSC's '
//	[!] mqsc QM -f FILE         run a script, with $VARIABLES expanded
//	join QM REPOS [ATTR...]     join cluster DEMO with the receiver TO.QM, and wait for REPOS to
//	                            answer; join QM QM makes QM a full repository
//	host QM QUEUE [ATTR...]     define a queue in DEMO, and wait until all that run know of it
//	user QM NAME [FLAG...]      add a user, whose password is then in $SIDING_PASSWORD
//	exits N PROGRAM ARG...      like exec, and demand exit code N
//	follow CHECK...             run the commands that siding doctor has just printed for those checks
//
//	[!] put QM ADDRESS NUMBERS [FLAG...]  put one message for each number, through one handle
//	get QM QUEUE NUMBERS        wait for that many, empty the queue, and demand exactly those, in order
//	spread QUEUE NUMBERS QM...  likewise for several instances together, in any order
//	lines FILE NUMBERS [WIDTH]  write numbered lines, padded to WIDTH bytes
//
//	background ARG...           start siding ARG..., with its input left open
//	feed NUMBERS, tell WORD...  write to that, a line each millisecond, while the story goes on
//	[!] foreground              close its input, and wait for it
//
//	relay QM                    from now on $QM_ADDR leads to QM through a relay
//	firewall QM                 from now on $QM_ADDR leads to QM by TCP alone
//	freetcp NAME...             as port, but leave the TCP port free for a listener to take
//	mute QM BYTES, unmute QM    have the relay drop QM's answers once BYTES more have reached it
//	forge QM ADDRESS NUMBERS    put, with properties named like Siding's own and of the wrong types
//	rubbish QM                  send nonsense to its two sockets and its port
//	heckle NAME                 play a peer at $NAME_ADDR that refuses channels in words full of escapes
//	handshake NAME [QM]         with NAME.crt, dial QM or be dialled at $NAME_ADDR, and stop after the TLS handshake
//	hello CHANNEL               go on: answer, or say hello and print any refusal
//	peak QM MIB                 demand that it has never had more memory, on Linux
//	corrupt QM TEXT             change TEXT wherever it is in the files of one that has ended
//
//	ended QM                    wait until it has ended by itself, with a failure
//
//	await [-within=D] [-count=N] PATTERN COMMAND...
//	                            repeat a mqsc, log, cli or exec command until its output matches (N times;
//	                            0 waits for the pattern to go); D is stretched under the race detector
//	depth [-within=D] QM QUEUE N          wait until CURDEPTH is N
//	reaches QM QUEUE N                    wait until it is N or more
//	repeat N COMMAND [; COMMAND]...       run commands from this list N times, with {} as 1 to N
//
// When a story ends, every queue manager still running must end cleanly. A data
// race in any process fails the story, and a failure shows the logs. The
// condition [race] lets a story move fewer messages under the race detector,
// and [released] says that $RELEASED is the binary of the first release.

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/siding-mq/siding/qmgr/daemon"
)

func TestStories(t *testing.T) { testscript.Run(t, storyParams(t)) }

func storyParams(t *testing.T) testscript.Params {
	binary := sidingBinary(t)
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name := range storyCommands() {
		commands[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			s := ts.Value(storyKey{}).(*story)
			s.TestScript = ts
			s.dispatch(neg, name, args)
		}
	}
	return testscript.Params{
		Dir:                filepath.Join("..", "..", "testdata"),
		Cmds:               commands,
		RequireUniqueNames: true,
		Condition: func(name string) (bool, error) {
			switch name {
			case "race":
				return raceEnabled(), nil
			case "released":
				return os.Getenv("SIDING_TEST_RELEASED") != "", nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Setup: func(env *testscript.Env) error {
			s := &story{tb: env.T().(testing.TB), binary: binary, latest: map[daemon.Folder]*daemonProcess{}, relays: map[string]*relay{}, replicated: map[string]bool{}}
			races := filepath.Join(env.WorkDir, ".race")
			env.Setenv("PATH", binDir+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("SIDING_HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("RELEASED", os.Getenv("SIDING_TEST_RELEASED"))
			env.Setenv("XMITQ", "SYSTEM.CLUSTER.TRANSMIT.QUEUE")
			env.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+races)
			env.Values[storyKey{}] = s
			env.Defer(func() { s.finish(races) })
			return nil
		},
	}
}

type storyKey struct{}

// A story is the state of one script.
type story struct {
	*testscript.TestScript
	tb       testing.TB
	binary   string
	daemons  []*daemonProcess
	latest   map[daemon.Folder]*daemonProcess
	relays   map[string]*relay
	negated  bool // the current command was written with !
	halfOpen halfOpenPeer
	behind   backgroundCommand
	// replicated has the queue managers that have instances.
	replicated map[string]bool
}

type storyCommand struct {
	run       func(*story, []string)
	minArgs   int
	negatable bool
}

func storyCommands() map[string]storyCommand {
	return map[string]storyCommand{
		"start":     {run: (*story).start, minArgs: 1},
		"broker":    {run: (*story).broker, minArgs: 2},
		"instances": {run: (*story).instances, minArgs: 1},
		"plan":      {run: (*story).planInstances, minArgs: 1},
		"hosts":     {run: (*story).hosts, minArgs: 1},
		"active":    {run: (*story).active, minArgs: 1},
		"insync":    {run: (*story).inSync, minArgs: 1},
		"alone":     {run: func(s *story, args []string) { delete(s.replicated, args[0]) }, minArgs: 1},
		"cli":       {run: (*story).cli, minArgs: 1, negatable: true},
		"port":      {run: (*story).port, minArgs: 1},
		"amqpport":  {run: (*story).amqpPort, minArgs: 1},
		"term":      {run: eachDaemon((*daemonProcess).terminate), minArgs: 1},
		"ended":     {run: eachDaemon((*daemonProcess).awaitFailure), minArgs: 1},
		"crash":     {run: eachDaemon((*daemonProcess).kill), minArgs: 1},
		"freeze":    {run: eachDaemon((*daemonProcess).freeze), minArgs: 1},
		"thaw":      {run: eachDaemon((*daemonProcess).thaw), minArgs: 1},
		"save":      {run: (*story).save, minArgs: 2},
		"restore":   {run: (*story).restore, minArgs: 2},
		"wipe":      {run: (*story).wipe, minArgs: 1},
		"certify":   {run: (*story).certify, minArgs: 2},
		"revoke":    {run: (*story).revoke, minArgs: 3},
		"log":       {run: (*story).showLog, minArgs: 1},
		"mqsc":      {run: (*story).mqsc, minArgs: 2, negatable: true},
		"join":      {run: (*story).join, minArgs: 2},
		"host":      {run: (*story).host, minArgs: 2},
		"relay":     {run: (*story).relay, minArgs: 1},
		"firewall":  {run: (*story).firewall, minArgs: 1},
		"freetcp":   {run: (*story).freeTCP, minArgs: 1},
		"mute":      {run: (*story).mute, minArgs: 2},
		"unmute":    {run: (*story).unmute, minArgs: 1},
		"forge":     {run: (*story).forge, minArgs: 3},
		"rubbish":   {run: (*story).rubbish, minArgs: 1},
		"heckle":    {run: (*story).heckle, minArgs: 1},
		"handshake": {run: (*story).handshake, minArgs: 1},
		"hello":     {run: (*story).hello, minArgs: 1},
		"peak":      {run: (*story).peak, minArgs: 2},
		"corrupt":   {run: (*story).corrupt, minArgs: 2},
		"follow":    {run: (*story).follow, minArgs: 1},
		"user":      {run: (*story).user, minArgs: 2},
		"exits":     {run: (*story).exits, minArgs: 2},
		"put":       {run: (*story).put, minArgs: 3, negatable: true},
		"get":       {run: (*story).get, minArgs: 3},
		"spread":    {run: (*story).spread, minArgs: 3},
		"lines":     {run: (*story).lines, minArgs: 2},
		"await":     {run: (*story).await, minArgs: 3},
		"reaches":   {run: (*story).reaches, minArgs: 3},
		"depth":     {run: (*story).depth, minArgs: 3},
		"repeat":    {run: (*story).repeat, minArgs: 2},

		"background": {run: (*story).background, minArgs: 1},
		"feed":       {run: (*story).feed, minArgs: 1},
		"tell":       {run: (*story).tell, minArgs: 1},
		"foreground": {run: (*story).foreground, negatable: true},
	}
}

func (s *story) dispatch(neg bool, name string, args []string) {
	command, ok := storyCommands()[name]
	if !ok || len(args) < command.minArgs || neg && !command.negatable {
		s.Fatalf("bad use of %q; see the top of stories_test.go", name)
	}
	s.negated = neg
	command.run(s, args)
}

func (s *story) finish(races string) {
	for _, d := range s.daemons {
		if err := d.terminate(); err != nil {
			s.tb.Error(err)
		}
	}
	reports, _ := filepath.Glob(races + ".*")
	for _, report := range reports {
		text, _ := os.ReadFile(report)
		s.tb.Errorf("data race:\n%s", text)
	}
	if s.tb.Failed() {
		for _, d := range s.daemons {
			s.tb.Logf("log of %s, process %d:\n%s", d.name, d.cmd.Process.Pid, d.log())
		}
	}
}

func (s *story) command(ctx context.Context, args ...string) *exec.Cmd {
	home := s.Getenv("SIDING_HOME")
	if i := slices.IndexFunc(args, func(arg string) bool { return s.replicated[strings.Split(arg, "@")[0]] }); i >= 0 {
		args = slices.Clone(args)
		home, args[i] = s.homeOf(args[i])
	}
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Dir, cmd.Env = s.MkAbs("."), []string{"SIDING_HOME=" + home}
	for _, name := range strings.Fields("SIDING_PASSWORD GORACE TMPDIR HOME SIDING_RUN_HTTP SIDING_RUN_MQSC SIDING_RUN_ADMIN SIDING_RUN_ADMIN_PASSWORD_FILE SIDING_RUN_INSTANCE") {
		cmd.Env = append(cmd.Env, name+"="+s.Getenv(name))
	}
	return cmd
}

func (s *story) folder(name string) daemon.Folder {
	folder, err := daemon.LocateIn(s.homeOf(name))
	s.Check(err)
	return folder
}

func (s *story) daemon(name string) *daemonProcess {
	d := s.latest[s.folder(name)]
	if d == nil {
		s.Fatalf("%s was never started in this home", name)
	}
	return d
}

func eachDaemon(act func(*daemonProcess) error) func(*story, []string) {
	return func(s *story, names []string) {
		for _, name := range names {
			s.Check(act(s.daemon(name)))
		}
	}
}

func (s *story) port(names []string) {
	for _, name := range names {
		port := strconv.Itoa(reservePort(s.tb))
		s.Setenv(name+"_PORT", port)
		s.Setenv(name+"_ADDR", "127.0.0.1("+port+")")
	}
}

func splitFlags(args []string) (operands, flags []string) {
	if i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }); i >= 0 {
		return args[:i], args[i:]
	}
	return args, nil
}

func (s *story) launch(name string, cmd *exec.Cmd) *daemonProcess {
	d, err := launch(name, cmd)
	s.Check(err)
	s.daemons = append(s.daemons, d)
	s.latest[s.folder(name)] = d
	return d
}

func (s *story) start(args []string) {
	names, flags := splitFlags(args)
	for _, name := range names {
		if s.Getenv(name+"_PORT") == "" {
			s.port([]string{name})
		}
		run := append([]string{"run", name, "--port", s.Getenv(name + "_PORT")}, flags...)
		cmd := s.command(context.Background(), run...)
		cmd.Path = cmp.Or(s.Getenv(name+"_BINARY"), cmd.Path)
		s.launch(name, cmd)
	}
	eachDaemon((*daemonProcess).awaitServing)(s, names)
}

func (s *story) broker(args []string) {
	name, file := args[0], args[1]
	cmd := s.command(context.Background(), append([]string{"run", name, "--broker-xml", file}, args[2:]...)...)
	for _, property := range []string{"A_PORT", "B_PORT", "C_PORT", "MODE"} {
		if value := s.Getenv(property); value != "" {
			cmd.Env = append(cmd.Env, property+"="+value)
		}
	}
	s.Check(s.launch(name, cmd).awaitServing())
}

func (s *story) save(args []string) {
	s.Check(os.CopyFS(s.MkAbs(args[1]), os.DirFS(s.folder(args[0]).Dir())))
}

func (s *story) restore(args []string) {
	s.wipe(args)
	s.Check(os.CopyFS(s.folder(args[0]).Dir(), os.DirFS(s.MkAbs(args[1]))))
}

func (s *story) wipe(args []string) { s.Check(os.RemoveAll(s.folder(args[0]).Dir())) }

func (s *story) showLog(args []string) { s.report(outcome{stdout: s.daemon(args[0]).log()}) }

func (s *story) repeat(args []string) {
	for i := 1; i <= s.number(args[0]); i++ {
		var words []string
		for _, word := range append(slices.Clone(args[1:]), ";") {
			if word != ";" {
				words = append(words, strings.ReplaceAll(word, "{}", strconv.Itoa(i)))
				continue
			}
			s.Logf("> %s", strings.Join(words, " "))
			s.dispatch(false, words[0], words[1:])
			words = nil
		}
	}
}

func (s *story) number(word string) int {
	n, err := strconv.Atoi(word)
	s.Check(err)
	return n
}
