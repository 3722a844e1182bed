package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
)

// step is one checked command of a start-up file.
type step struct {
	line    int
	ignored bool
	command *mqsc.Command
}

// Apply runs a start-up file. If the file has a syntax error, that is returned
// and nothing runs. A command that fails is logged, and the others still run.
func (a *Admin) Apply(ctx context.Context, file string, script []byte) error {
	_, err := a.RunFile(ctx, file, script)
	return err
}

// RunFile is Apply, and also says which commands failed.
func (a *Admin) RunFile(ctx context.Context, file string, script []byte) (qmgr.StartupFailure, error) {
	failed := qmgr.StartupFailure{File: file}
	steps, err := checkFile(file, script)
	if err != nil {
		return failed, err
	}
	staging := a.staging()
	for _, s := range steps {
		if err := ctx.Err(); err != nil {
			return failed, err
		}
		outcome, reply := staging.runQuietly(ctx, file, s.command)
		if err := a.manager.Err(); err != nil {
			return failed, fmt.Errorf("%s: line %d: %w", mqsc.Printable(file), s.line, err)
		}
		log := a.log.With("file", file, "line", s.line)
		if outcome.Reason != 0 {
			log.Warn("command failed", "command", s.command.Action(), "name", s.command.Name, "reply", reply)
			failed.Add(s.line, titleOf(s.command), reply)
		}
		for _, notice := range outcome.Notices {
			log.Warn("notice", "text", notice)
		}
		if s.ignored {
			log.Warn("the text after ; is ignored; start each command on a line of its own")
		}
	}
	return failed, a.served.Sync()
}

// CheckFile returns the syntax error that Apply would.
func CheckFile(file string, script []byte) error {
	_, err := checkFile(file, script)
	return err
}

func checkFile(file string, script []byte) ([]step, error) {
	steps, err := check(script)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", mqsc.Printable(file), err)
	}
	return steps, nil
}

func check(script []byte) ([]step, error) {
	var steps []step
	for reader := mqsc.NewReader(bytes.NewReader(script)); ; {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) || statement.IsEnd() {
			return steps, nil
		} else if err != nil {
			return nil, err
		}
		if _, asksForHelp := statement.Help(); asksForHelp || statement.IsEmpty() {
			continue
		}
		command, err := statement.Parse()
		if err != nil && mqsc.HoldsSecret(statement.Text) {
			// The error would quote the command, and is bound for the log.
			return nil, fmt.Errorf("line %d: a command that holds a secret has a syntax error; see it with siding mqsc -v -f", statement.Line)
		} else if err != nil {
			return nil, err
		}
		steps = append(steps, step{statement.Line, statement.Ignored != "", command})
	}
}
