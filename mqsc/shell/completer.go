package shell

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chzyer/readline"

	"github.com/siding-mq/siding/mqsc"
)

const (
	// Completion runs on the goroutine that reads keys, so a slow answer would freeze the line.
	lookupTimeout = 2 * time.Second
	// mostUnasked is how many completions Tab lists without asking.
	mostUnasked = 100
)

// completer answers Tab, with the earlier lines of a continued command in mind. Its methods run on the goroutine that reads keys.
type completer struct {
	ctx      context.Context
	executor Executor
	joiner   *mqsc.Joiner
	// screen writes above the line that is being edited, and width measures it.
	screen func() io.Writer
	width  func() int

	lastKey rune
	// offered are the words about which a question is open.
	offered []string
}

// Do is also called for each key while a list shows. A list that is too long is never left to
// the library, which draws it again at each key and cannot once it is taller than the screen.
func (c *completer) Do(line []rune, cursor int) (endings [][]rune, typed int) {
	partial, found := mqsc.Complete(c.joiner.Pending()+string(line[:cursor]), c.lookUp)
	if len(found) > mostUnasked {
		found = c.shortenOrAsk(partial, found)
	}
	for _, ending := range found {
		endings = append(endings, []rune(ending))
	}
	return endings, min(len([]rune(partial)), cursor)
}

// shortenOrAsk returns what all the endings start with. If that is nothing, it asks whether to list them.
func (c *completer) shortenOrAsk(partial string, endings []string) []string {
	if c.lastKey != readline.CharTab {
		return nil
	}
	first, last := []rune(slices.Min(endings)), []rune(slices.Max(endings))
	shared := 0
	for shared < min(len(first), len(last)) && first[shared] == last[shared] {
		shared++
	}
	if shared > 0 {
		return []string{string(first[:shared])}
	}
	for _, ending := range endings {
		c.offered = append(c.offered, strings.TrimRight(partial+ending, ") "))
	}
	_, _ = fmt.Fprintf(c.screen(), "List all %d possibilities? (y or n)\n", len(endings)) // a screen that has gone ends the next read
	return nil
}

// takesKey sees each key first, and reports whether it was the answer to a question. Any other key means no, and is typed.
func (c *completer) takesKey(key rune) bool {
	c.lastKey = key
	if c.offered == nil {
		return false
	}
	if key == readline.CharTab { // people press it twice out of habit
		return true
	}
	words := c.offered
	c.offered = nil
	if key == 'y' || key == 'Y' {
		_, _ = io.WriteString(c.screen(), inColumns(words, c.width())) // as above
	}
	return strings.ContainsRune("yYnN\r\n", key)
}

func inColumns(words []string, width int) string {
	widest := 0
	for _, word := range words {
		widest = max(widest, utf8.RuneCountInString(word))
	}
	var text strings.Builder
	for row := range slices.Chunk(words, max(1, width/(widest+2))) {
		for _, word := range row[:len(row)-1] {
			fmt.Fprintf(&text, "%-*s", widest+2, word)
		}
		text.WriteString(row[len(row)-1] + "\n")
	}
	return text.String()
}

func (c *completer) lookUp(display string, attr mqsc.Attr) []string {
	if c.executor == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, lookupTimeout)
	defer cancel()
	var values []string
	// A failure only means fewer names to offer. The next command will report it.
	_, _ = c.executor.Execute(ctx, display, func(message mqsc.Message) error {
		for _, field := range message.Record {
			if field.Name == attr {
				values = append(values, field.Value)
			}
		}
		return nil
	})
	return values
}
