package shell

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/siding-mq/siding/mqsc"
)

const (
	ctrlC, ctrlD, ctrlZ = "\x03", "\x04", "\x1a"
	up                  = "\x1b[A"
	patience            = 20 * time.Second
)

// interruptSelf stands for Ctrl-C outside raw mode: the test's terminal is not the process's controlling one.
func interruptSelf() { _ = syscall.Kill(os.Getpid(), syscall.SIGINT) }

// console is a shell on a real pseudo-terminal, seen from the keyboard's side.
type console struct {
	*testing.T
	keyboard, device *os.File
	session          *Session
	output           chan string
	unread           string
	ended            chan error
	before           *term.State
}

func openConsole(t *testing.T, history string) *console {
	keyboard, device, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	c := &console{T: t, keyboard: keyboard, device: device, output: make(chan string), ended: make(chan error, 1)}
	c.before = c.mode()
	c.session = &Session{Executor: manager{}, Report: device, Notices: device, Prompt: "QM1> "}
	go func() {
		defer close(c.output)
		for buffer := make([]byte, 4096); ; {
			n, err := keyboard.Read(buffer)
			if err != nil {
				return
			}
			c.output <- string(buffer[:n])
		}
	}()
	go func() {
		c.ended <- c.session.Interact(t.Context(), Terminal{Device: device, Screen: device, History: history})
	}()
	t.Cleanup(func() {
		_, _ = device.Close(), keyboard.Close()
		// After a failure the shell may still be reading, which keeps the terminal open.
		for open := !t.Failed(); open; {
			_, open = <-c.output
		}
	})
	c.see("QM1> ")
	return c
}

func (c *console) mode() *term.State {
	state, err := term.GetState(int(c.device.Fd()))
	if err != nil {
		c.Fatal(err)
	}
	return state
}

// see waits for each text in turn, and forgets the output up to it.
func (c *console) see(texts ...string) {
	c.Helper()
	for _, text := range texts {
		for !strings.Contains(c.unread, text) {
			select {
			case more := <-c.output:
				c.unread += more
			case <-time.After(patience):
				c.Fatalf("waited for %q, and saw %q", text, c.unread)
			}
		}
		_, c.unread, _ = strings.Cut(c.unread, text)
	}
}

func (c *console) press(keys string, thenSee ...string) {
	c.Helper()
	if _, err := c.keyboard.WriteString(keys); err != nil {
		c.Fatal(err)
	}
	c.see(thenSee...)
}

// run presses keys and waits for them to run a command, and for the next prompt.
func (c *console) run(keys, command string) {
	c.Helper()
	c.press(keys, "RAN: "+command+"\r\n", "QM1> ")
}

func (c *console) leave(keys string, want mqsc.Tally) {
	c.Helper()
	c.press(keys)
	for {
		select {
		case <-c.output:
		case <-time.After(patience):
			c.Fatal("the shell did not end")
		case err := <-c.ended:
			if err != nil || c.session.Tally() != want {
				c.Errorf("ended with %v and %+v, want %+v", err, c.session.Tally(), want)
			}
			if !reflect.DeepEqual(c.mode(), c.before) {
				c.Error("the terminal's mode was not restored")
			}
			return
		}
	}
}

func TestTabCompletesVerbsAttributesValuesAndLiveNames(t *testing.T) {
	c := openConsole(t, "")
	c.run("alt\tql\tor\tdefb\tno\t\r", "alter qlocal(orders) defbind(notfixed)")
	c.press("DEF QL(A) CLWL\t", "CLWLPRTY(", "CLWLRANK(", "CLWLUSEQ(")
	c.run("R\t3)\r", "DEF QL(A) CLWLRANK(3)")
	c.leave("end\r", mqsc.Tally{Read: 2})
}

func TestContinuationCompletesAndIsRecalledAsOneLine(t *testing.T) {
	c := openConsole(t, "")
	c.press("DEF QL(A) +\r", "\n", "  +> ")
	c.run("MAXDE\t1)\r", "DEF QL(A) MAXDEPTH(1)")
	c.run(up+"\r", "DEF QL(A) MAXDEPTH(1)")
	c.leave(ctrlD, mqsc.Tally{Read: 2})
}

func TestCtrlCDropsTheWholeCommand(t *testing.T) {
	c := openConsole(t, "")
	c.press("DELETE QL(A) +\r", "\n", "  +> ")
	c.press("PUR"+ctrlC, "^C", "\n", "QM1> ")
	c.run("PING "+ctrlZ+"QMGR\r", "PING QMGR")
	c.leave(ctrlD, mqsc.Tally{Read: 1})
}

func TestCtrlCDropsTheLineWhileCompletionsShow(t *testing.T) {
	c := openConsole(t, "")
	c.press("DEF QL(A) CLWL\t", "CLWLPRTY(")
	c.press("\t"+ctrlC, "^C", "\n", "QM1> ")
	c.run("PING QMGR\r", "PING QMGR")
	c.leave(ctrlD, mqsc.Tally{Read: 1})
}

func TestCtrlCStopsWaitingAndTheShellGoesOn(t *testing.T) {
	c := openConsole(t, "")
	c.press("PING CHL(SLOW)\r", "stopped waiting", "QM1> ")
	c.run("PING QMGR\r", "PING QMGR")
	c.leave("QUIT\r", mqsc.Tally{Read: 2, Failed: 1})
}

func TestHelpAndErrorsLeaveThePromptReady(t *testing.T) {
	c := openConsole(t, "")
	c.press("help clwlrank\r", "CLWLRANK(0-9) on QLOCAL", "QM1> ")
	c.press("DEF QL(A) CLWLRANK()\r", "must be a number from 0 to 9", "QM1> ")
	c.press("DEF QL(A) +\r", "\n", "  +> ")
	c.leave(ctrlD, mqsc.Tally{Read: 2, Invalid: 2})
}

func TestHistoryIsPrivateAndOutlastsTheSession(t *testing.T) {
	history := filepath.Join(t.TempDir(), "folder", "history")
	c := openConsole(t, history)
	c.run("PING QMGR\r", "PING QMGR")
	c.run("ALTER QMGR KEYRPWD ('hunter2')\r", "ALTER QMGR KEYRPWD ('hunter2')")
	c.leave("EXIT\r", mqsc.Tally{Read: 2})

	saved, readErr := os.ReadFile(history)
	folder, statErr := os.Stat(filepath.Dir(history))
	if err := errors.Join(readErr, statErr); err != nil {
		t.Fatal(err)
	}
	if string(saved) != "PING QMGR\n" || folder.Mode().Perm() != 0o700 {
		t.Errorf("history %q in a folder of mode %v", saved, folder.Mode())
	}
	c = openConsole(t, history)
	c.run(up+"\r", "PING QMGR")
	c.leave(ctrlD, mqsc.Tally{Read: 1})
}

// withoutSeeing presses keys, waits for a text, and demands that another did not come before it.
func (c *console) withoutSeeing(unwanted, keys, text string) {
	c.Helper()
	c.press(keys)
	for !strings.Contains(c.unread, text) {
		select {
		case more := <-c.output:
			c.unread += more
		case <-time.After(patience):
			c.Fatalf("waited for %q, and saw %q", text, c.unread)
		}
	}
	if strings.Contains(c.unread, unwanted) {
		c.Errorf("saw %q in %.2000q", unwanted, c.unread)
	}
	c.see(text)
}

func TestTabAsksBeforeItListsThousands(t *testing.T) {
	const question = "List all 3000 possibilities? (y or n)"
	c := openConsole(t, "")
	for _, no := range []string{"n", "\r", "\tn", ""} {
		c.withoutSeeing("LIST.0001", "DIS NL(\t\t", question)
		c.withoutSeeing("LIST.0001", no+"0042)\r", "RAN: DIS NL(LIST.0042)\r\n")
		c.see("QM1> ")
	}
	c.press("DIS NL(LIST.\t", question)
	c.press("y", "LIST.0000  LIST.0001", "LIST.2999")
	c.press("004\t", "LIST.0049")
	c.run("2)\r", "DIS NL(LIST.0042)")
	c.leave(ctrlD, mqsc.Tally{Read: 5})
}

func TestATypoGetsAShortError(t *testing.T) {
	c := openConsole(t, "")
	c.press("DEF QL(A) MAXDEPT(1)\r", "AMQ8405I: Syntax error.\r\nat MAXDEPT: expected a keyword of DEFINE QLOCAL; did you mean MAXDEPTH?\r\nFor the syntax, type: HELP DEFINE QLOCAL\r\n")
	c.withoutSeeing("AMQ8427I", "", "QM1> ")
	c.press("DISPALY QL(A)\r", "did you mean DISPLAY?\r\nFor the syntax, type: HELP\r\n")
	c.withoutSeeing("AMQ8426I", "", "QM1> ")
	c.leave(ctrlD, mqsc.Tally{Read: 2, Invalid: 2})
}

func TestTheShellRunsWhereNoHistoryCanBeKept(t *testing.T) {
	c := openConsole(t, filepath.Join(os.DevNull, "folder", "history"))
	c.run("PING QMGR\r", "PING QMGR")
	c.run(up+"\r", "PING QMGR")
	c.leave(ctrlD, mqsc.Tally{Read: 2})
}
