package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cluster"
)

// Why says in a word why messages are where they are.
type Why string

// These mean that nothing is wrong.
const (
	WhySending   Why = "SENDING"
	WhyConsuming Why = "CONSUMING"
	WhyMoving    Why = "MOVING"
	WhyDelay     Why = "DELAY"
)

// These keep messages on a transmission queue or a local one.
const (
	WhyRank       Why = "RANK"
	WhyBound      Why = "BOUND"
	WhyNoConsumer Why = "NOCONSUMER"
	WhySelector   Why = "SELECTOR"
	WhyFull       Why = "FULL"
	WhyRefused    Why = "REFUSED"
	WhyDisabled   Why = "DISABLED"
)

// These keep them on a transmission queue.
const (
	WhyStopped     Why = "STOPPED"
	WhyUnreachable Why = "UNREACHABLE"
	WhyInDoubt     Why = "INDOUBT"
	WhyUnresolved  Why = "UNRESOLVED"
	WhyRemoved     Why = "REMOVED"
	WhyNoChannel   Why = "NOCHANNEL"
)

// These keep a local queue's messages from being redistributed.
const (
	WhyAlone    Why = "ALONE"
	WhyDraining Why = "DRAINING"
	WhyMode     Why = "MODE"
	WhyNoDelay  Why = "REDISTDL"
)

// These keep a local queue's messages from its consumers.
const (
	WhyScheduled  Why = "SCHEDULED"
	WhyRedelivery Why = "REDELIVERY"
	WhyGroup      Why = "GROUP"
	WhyExclusive  Why = "EXCLUSIVE"
)

// Diagnosis says why messages wait, and what an operator can do about it.
type Diagnosis struct {
	Why         Why
	Explanation string
	// Members are the other queue managers that it concerns.
	Members []string
	// Advice is in words. Commands, in their order, carry it out where MQSC can.
	Advice   string
	Commands []Command
}

// Command is an MQSC command, with the queue manager to run it on.
type Command struct{ Manager, Text string }

// Run adds a command. A name from a peer cannot end the quotes that it stands in.
func (d *Diagnosis) Run(manager, format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(text, "'", "''")
		}
	}
	if c := (Command{manager, fmt.Sprintf(format, args...)}); !slices.Contains(d.Commands, c) {
		d.Commands = append(d.Commands, c)
	}
}

// Few joins words as "A, B and C", and past a few only counts the rest.
func Few(words []string) string {
	const most = 5
	switch n := len(words); {
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most-1], ", "), n-most+1)
	case n > 1:
		return strings.Join(words[:n-1], ", ") + " and " + words[n-1]
	}
	return strings.Join(words, "")
}

// fewSelectors lists selectors, each once, and cuts long ones short.
func fewSelectors(texts []string) string {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	for i, text := range texts {
		texts[i] = fmt.Sprintf("[%.120s]", text)
	}
	return Few(texts)
}

// NounOf returns the MQSC noun that alters an advertised queue.
func NounOf(q *cluster.Queue) string {
	switch q.Kind {
	case cluster.LocalQueue:
		return "QLOCAL"
	case cluster.AliasQueue:
		return "QALIAS"
	}
	return "QREMOTE"
}
