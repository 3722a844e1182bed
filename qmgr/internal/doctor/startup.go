package doctor

import (
	"fmt"
	"strings"
)

// maxFailuresNamed bounds the commands that a StartupFailure describes. The log of that start has them all.
const maxFailuresNamed = 5

// StartupFailure says which commands of a start-up file failed when it was applied.
type StartupFailure struct {
	File  string
	Count int
	// First describes the first few, each with its line.
	First []string
}

// Add counts a command that failed.
func (f *StartupFailure) Add(line int, command, reply string) {
	f.Count++
	if len(f.First) < maxFailuresNamed {
		f.First = append(f.First, fmt.Sprintf("line %d, %.300s: %.300s", line, command, strings.TrimSuffix(reply, ".")))
	}
}

func (e *examination) startupFiles() {
	for _, failure := range e.StartupFailures {
		commands := "1 command"
		if failure.Count > 1 {
			commands = fmt.Sprintf("%d commands", failure.Count)
		}
		list := strings.Join(failure.First, "; ")
		if more := failure.Count - len(failure.First); more > 0 {
			list += fmt.Sprintf("; and %d more", more)
		}
		f := e.find("start-up", Problem, "%s of the start-up file %s failed on %s: %s.", commands, failure.File, e.name, list)
		f.Advice = "Correct the file, and restart the queue manager, which runs a changed file again. Or make the definitions equal to your files with siding apply."
	}
}
