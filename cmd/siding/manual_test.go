// TestManual runs the commands of the README and of each page in docs/, in a home of
// the page's own. Run one with: go test ./cmd/siding -run TestManual/README
//
// A block of sh, console or mqsc is run, and so is one with no language that looks like
// those. A block of text is not. Each command must succeed or, after a prompt such as
// "$ " or "QM1> ", print what the page shows. MQSC goes to QM1, or where "* On QM2" says.
// Hosts become 127.0.0.1, ports become free ones, and absolute paths go under $WORK. The go
// command is left out, and so is demo --serve, which never ends and has a test of its own.
//
// testdata/manual/PAGE.txtar sets the scene and checks the outcome; a page without one
// gets default.txtar. Each block is also a file there, such as text.1. Beside the
// commands of stories_test.go there are these:
//
//	example TEXT     run the first block not yet run that holds TEXT
//	examples         run all those not yet run; the story must leave none
//	unrun TEXT       pass over such a block; if it is MQSC, check its syntax
//	build FILE NAME  compile a block of Go, such as go.1, as the program NAME
//	pageport N NAME  have the page's port N stand for the reserved $NAME

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/siding-mq/siding/qmgr/daemon"
)

// manualPages returns the text of each page by its name.
func manualPages(t *testing.T) map[string]string {
	files, _ := filepath.Glob("../../docs/*.md") // the pattern is valid
	pages := map[string]string{}
	for _, file := range append(files, "../../README.md") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		pages[strings.TrimSuffix(filepath.Base(file), ".md")] = string(text)
	}
	return pages
}

func TestManual(t *testing.T) {
	for name, page := range manualPages(t) {
		r := &reader{blocks: readBlocks(page), ports: map[string]string{}}
		r.unread = slices.DeleteFunc(slices.Clone(r.blocks), func(b *block) bool { return b.steps == nil })
		if len(r.unread) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, tool := range []string{"bash", "curl"} {
				if _, err := exec.LookPath(tool); err != nil && (tool == "bash" || strings.Contains(page, tool+" ")) {
					t.Skipf("%s is not installed", tool)
				}
			}
			testscript.Run(t, r.params(t, name))
		})
	}
}

// A reader works through one page.
type reader struct {
	blocks, unread []*block
	ports          map[string]string
	// definitions are the variables and functions that the page has set so far.
	definitions string
}

// tools are the programs that an example may use. It cannot reach sudo, systemctl or the like.
var tools = strings.Fields("cat cp curl cut diff grep gunzip gzip head ls mkdir mv seq sort tail tar wc")

func (r *reader) params(t *testing.T, name string) testscript.Params {
	params := storyParams(t)
	script := filepath.Join(params.Dir, "manual", name+".txtar")
	if _, err := os.Stat(script); errors.Is(err, fs.ErrNotExist) {
		script = filepath.Join(params.Dir, "manual", "default.txtar")
	}
	params.Dir, params.Files = "", []string{script}
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("PASSWORD", "a-long-password")
		env.Setenv("HOME", env.WorkDir)
		env.Defer(func() {
			if tb := env.T().(testing.TB); len(r.unread) > 0 && !tb.Failed() {
				tb.Errorf("%s never ran this example:\n%s", script, r.unread[0].text)
			}
		})
		return errors.Join(setup(env), r.furnish(env.WorkDir))
	}
	for name, run := range map[string]func(*story, []string){
		"example": func(s *story, args []string) { r.run(s, r.take(s, strings.Join(args, " "))) },
		"examples": func(s *story, _ []string) {
			for len(r.unread) > 0 {
				r.run(s, r.take(s, ""))
			}
		},
		"unrun": func(s *story, args []string) {
			for _, step := range r.take(s, strings.Join(args, " ")).steps {
				if step.manager != "" {
					s.report(s.siding(step.command, "mqsc", "-v"))
				}
			}
		},
		"build": func(s *story, args []string) {
			source := s.MkAbs(args[1] + ".go")
			s.Check(os.Rename(s.MkAbs(args[0]), source))
			out, err := exec.Command("go", "build", "-o", s.MkAbs(args[1]), source).CombinedOutput()
			s.report(outcome{stderr: string(out), err: err})
		},
		"pageport": func(s *story, args []string) { r.ports[args[0]] = s.Getenv(args[1]) },
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, neg bool, args []string) {
			s := ts.Value(storyKey{}).(*story)
			s.TestScript, s.negated = ts, neg
			run(s, args)
		}
	}
	return params
}

func (r *reader) furnish(dir string) error {
	err := os.Mkdir(filepath.Join(dir, ".tools"), 0o700)
	for _, tool := range tools {
		if path, missing := exec.LookPath(tool); missing == nil {
			err = errors.Join(err, os.Symlink(path, filepath.Join(dir, ".tools", tool)))
		}
	}
	counts := map[string]int{}
	for _, b := range r.blocks {
		counts[b.language]++
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(b.language, ".", counts[b.language])), []byte(b.text), 0o600))
	}
	return err
}

func (r *reader) take(s *story, text string) *block {
	i := slices.IndexFunc(r.unread, func(b *block) bool { return strings.Contains(b.text, text) })
	if i < 0 {
		s.Fatalf("no example that is yet to run holds %q", text)
	}
	b := r.unread[i]
	r.unread = slices.Delete(r.unread, i, i+1)
	return b
}

var (
	host    = regexp.MustCompile(`(?i)(://(?:[^@/\s]+@)?|CONNAME\('?|\d\),\s*|--bind[ =]|LOCLADDR\('?|IPADDR\('?)[\w.-]+([:('/\s)]|$)`)
	port    = regexp.MustCompile(`(?i)(127\.0\.0\.1[:(]|--port[ =]|--http[ =]|\bPORT\()(\d+)`)
	leftOut = regexp.MustCompile(`^.*(\bgo (test|run|build|install) |siding demo --serve)`)
	// definition is a step that only sets a variable or defines a function.
	definition = regexp.MustCompile(`^(\w+=\S+$|\w+\(\) |export )`)
	// query is a step that changes nothing, and so may be repeated while the cluster catches up.
	query        = regexp.MustCompile(`(?i)^(SIDING_HOME=\S+ )?((echo ["'])?dis|siding (list|doctor|instance list))`)
	runLine      = regexp.MustCompile(`^(\w+=\S+ )?(siding run (\S+)[^&]*)`)
	absolutePath = regexp.MustCompile(`([\s<>=])(/(?:[^d\s]|d[^e]))`)
)

// local keeps a command on loopback, and on ports that are this test's.
func (r *reader) local(s *story, command string) string {
	command = host.ReplaceAllString(command, "${1}127.0.0.1$2")
	return port.ReplaceAllStringFunc(command, func(match string) string {
		parts := port.FindStringSubmatch(match)
		if r.ports[parts[2]] == "" {
			if before := strings.ToUpper(parts[1]); before == "--PORT " || strings.HasSuffix(before, "1(") {
				s.port([]string{"PAGE"})
				r.ports[parts[2]] = s.Getenv("PAGE_PORT")
			} else {
				s.amqpPort([]string{"PAGE"})
				r.ports[parts[2]] = s.Getenv("PAGE_AMQP")
			}
		}
		return parts[1] + r.ports[parts[2]]
	})
}

func (r *reader) run(s *story, b *block) {
	for _, step := range b.steps {
		command := strings.Replace(r.local(s, step.command), "go run ./cmd/siding", "siding", 1)
		if step.manager == "" {
			command = absolutePath.ReplaceAllString(command, "${1}"+s.Getenv("WORK")+"$2")
		}
		s.Logf("$ %s", command)
		switch {
		case leftOut.MatchString(command):
		case step.manager == "" && definition.MatchString(command):
			r.definitions += command + "\n"
		case runLine.MatchString(command):
			parts := runLine.FindStringSubmatch(command)
			home, setsHome := strings.CutPrefix(strings.TrimSpace(parts[1]), "SIDING_HOME=")
			if !setsHome {
				home = ""
			}
			r.launch(s, home, parts[3], parts[1]+"exec "+parts[2])
		default:
			r.try(s, step, command)
		}
	}
}

func (r *reader) shell(ctx context.Context, s *story, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "bash", "-eo", "pipefail", "-c", r.definitions+command)
	like := s.command(ctx)
	cmd.Dir, cmd.WaitDelay = like.Dir, patience
	cmd.Env = append(like.Env, "PASSWORD="+s.Getenv("PASSWORD"), "PATH="+binDir+":"+s.MkAbs(".tools"))
	return cmd
}

// launch gives siding run a terminal of its own, in place of any that the scene had started.
// The home is blank unless the command sets one.
func (r *reader) launch(s *story, home, name, command string) {
	folder, err := daemon.LocateIn(s.MkAbs(cmp.Or(home, s.Getenv("SIDING_HOME"))), name)
	s.Check(err)
	if earlier := s.latest[folder]; earlier != nil {
		s.Check(earlier.terminate())
	}
	d, err := launch(name, r.shell(context.Background(), s, command))
	s.Check(err)
	s.daemons, s.latest[folder] = append(s.daemons, d), d
	s.Check(d.awaitServing())
}

func (r *reader) try(s *story, step step, command string) {
	var last outcome
	attempt := func() error {
		if step.manager != "" {
			last = s.siding(command, "mqsc", "-e", step.manager)
		} else {
			ctx, cancel := context.WithTimeout(context.Background(), 4*patience)
			defer cancel()
			cmd := r.shell(ctx, s, command)
			if strings.HasPrefix(command, "siding user ") {
				cmd.Stdin = strings.NewReader(s.Getenv("PASSWORD") + "\n")
			}
			out, err := cmd.CombinedOutput()
			last = outcome{stdout: string(out), err: err}
		}
		if step.shown != nil {
			last.err = demandShown(step.shown, last.stdout+last.stderr)
		}
		return last.err
	}
	if attempt() != nil && query.MatchString(command) {
		last.err = eventually(patience, attempt)
	}
	s.report(last)
}
