package shell

import (
	"errors"
	"fmt"
	"slices"

	"github.com/siding-mq/siding/mqsc"
)

// A groupExecutor is an Executor that is quicker when it is given several commands
// at once. Execute is then called for each of them, in order.
type groupExecutor interface{ Start(commands []string) }

// step is a statement that has been checked.
type step struct {
	mqsc.Statement
	fault *mqsc.SyntaxError
	// defines means that it is a valid DEFINE, and started that the executor has it already.
	defines, started bool
}

func check(statement mqsc.Statement) step {
	s := step{Statement: statement}
	if !statement.IsEmpty() {
		command, err := statement.Parse()
		s.defines = !errors.As(err, &s.fault) && command.Verb == mqsc.Define
	}
	return s
}

// startGroup starts a run of DEFINEs as far as it has been read already, and
// returns its steps, with the one that ended it.
func (s *Session) startGroup(first step, reader *mqsc.Reader) []step {
	steps := []step{first}
	executor, ok := s.Executor.(groupExecutor)
	if !ok || !first.defines || s.Planning {
		return steps
	}
	var commands []string
	for last := first; last.defines || last.IsEmpty(); steps = append(steps, last) {
		if last.defines {
			commands, steps[len(steps)-1].started = append(commands, last.Text), true
		}
		statement, ok := reader.Ready()
		if !ok {
			break
		}
		last = check(statement)
	}
	executor.Start(commands)
	return steps
}

// withStarted adds, to the error that ended a batch, which of the later commands had already been sent.
func withStarted(err error, rest []step) error {
	for _, s := range slices.Backward(rest) {
		if s.started {
			return fmt.Errorf("%w; the DEFINE commands as far as line %d had been sent too", err, s.Line)
		}
	}
	return err
}
