package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"github.com/siding-mq/siding/mqsc"
)

const historyLimit = 1000

// Terminal is where a person types.
type Terminal struct {
	// Device is a terminal that is read, and Screen the one on which the line is drawn.
	Device *os.File
	Screen io.Writer
	// History is the file that keeps commands between sessions, or blank. Its folder is made private.
	History string
}

// Interact runs the shell until END or Ctrl-D. Ctrl-C drops the command that is
// being typed, or stops waiting for the one that is running.
func (s *Session) Interact(ctx context.Context, terminal Terminal) (err error) {
	s.interactive = true
	if err := terminal.prepareHistory(); err != nil {
		_, _ = fmt.Fprintln(s.Notices, "siding: this session's commands will not be kept:", mqsc.Printable(err.Error()))
		terminal.History = ""
	}
	var joiner mqsc.Joiner
	editor, err := terminal.open(&completer{ctx: ctx, executor: s.Executor, joiner: &joiner})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, editor.Close()) }()

	// Between lines the terminal is not raw, and Ctrl-C is a signal that must not end the shell.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	report := bufio.NewWriter(s.Report)
	for {
		editor.SetPrompt(s.prompt(joiner.Continues()))
		line, err := editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			joiner.Drop()
			continue
		case errors.Is(err, io.EOF):
			if unfinished, ok := joiner.End(); ok {
				return s.run(ctx, check(unfinished), report)
			}
			return nil
		case err != nil:
			return fmt.Errorf("cannot read the terminal: %w", err)
		}
		statement, ok := joiner.Add(line)
		if !ok {
			continue
		}
		if statement.IsEnd() {
			return nil
		}
		if statement.Text != "" && !mqsc.HoldsSecret(statement.Text) {
			// History is a convenience: the command runs whether or not it was saved.
			_ = editor.SaveHistory(statement.Text)
		}
		if err := s.runInterruptibly(ctx, statement, report); err != nil {
			return err
		}
	}
}

func (s *Session) runInterruptibly(ctx context.Context, statement mqsc.Statement, report *bufio.Writer) error {
	waiting, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	err := s.run(waiting, check(statement), report)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		_, err = fmt.Fprintln(s.Notices, "siding: stopped waiting; the command may still take effect")
	}
	return err
}

func (s *Session) prompt(continued bool) string {
	if continued && s.Prompt != "" {
		return strings.Repeat(" ", max(len([]rune(s.Prompt))-3, 0)) + "+> "
	}
	return s.Prompt
}

func (t Terminal) prepareHistory() error {
	if t.History == "" {
		return nil
	}
	// readline makes the file afresh, readable by all, whenever it trims it. Only the folder can keep it private.
	folder := filepath.Dir(t.History)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return os.Chmod(folder, 0o700)
}

func (t Terminal) open(completer *completer) (*readline.Instance, error) {
	fd := int(t.Device.Fd())
	cooked, err := term.GetState(fd)
	if err != nil {
		return nil, fmt.Errorf("cannot use the terminal: %w", err)
	}
	var opened atomic.Pointer[readline.Instance]
	completer.screen = func() io.Writer { return opened.Load().Stdout() }
	completer.width = func() int {
		// At width 0, which a new pseudo-terminal has, the library turns completion off.
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			return width
		}
		return 80
	}
	editor, err := readline.NewEx(&readline.Config{
		Stdin: readline.NewCancelableStdin(t.Device), Stdout: t.Screen, Stderr: t.Screen,
		HistoryFile: t.History, HistoryLimit: historyLimit, HistorySearchFold: true, DisableAutoSaveHistory: true,
		AutoComplete: completer, InterruptPrompt: "^C", EOFPrompt: "END",

		// The library's own versions of these use the process's descriptors, whatever Stdin is.
		FuncIsTerminal: func() bool { return true },
		FuncMakeRaw: func() error {
			_, err := readline.MakeRaw(fd)
			return err
		},
		FuncExitRaw:  func() error { return term.Restore(fd, cooked) },
		FuncGetWidth: completer.width,
		// The library's Ctrl-Z would stop the parent process too. It becomes a harmless
		// key, because dropping one makes the library read on after the line has ended.
		FuncFilterInputRune: func(r rune) (rune, bool) {
			answers := completer.takesKey(r)
			if answers && (r == readline.CharEnter || r == readline.CharCtrlJ) {
				return r, false // here the line has not ended, so the library must read on
			}
			if answers || r == readline.CharCtrlZ {
				r = readline.CharBell
			}
			// Ctrl-C would otherwise only close a list of completions or a search, and keep the line.
			if editor := opened.Load(); r == readline.CharInterrupt && editor != nil {
				editor.Operation.ExitCompleteMode(true)
				if editor.Operation.IsSearchMode() {
					editor.Operation.ExitSearchMode(true)
				}
			}
			return r, true
		},
	})
	opened.Store(editor)
	return editor, err
}
