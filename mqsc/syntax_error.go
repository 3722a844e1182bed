package mqsc

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// SyntaxError is a command that breaks the rules of the language or of the table.
type SyntaxError struct {
	// Line and Column count from 1. A column is one character, even a tab.
	Line, Column int
	// Problem names the word at fault and what was expected in its place.
	Problem string

	// others are the later errors in the same command.
	others []*SyntaxError
	// segment is the command as far as that word.
	segment  string
	inFilter bool
	// verb and form are as much of the command as was understood.
	verb Verb
	form *form
	// kinds narrows the form's syntax to the type that the command named.
	kinds []Kind
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// maxErrors bounds what is said about one command.
const maxErrors = 20

func joinErrors(faults []*SyntaxError) *SyntaxError {
	faults[0].others = faults[1:]
	return faults[0]
}

// All returns each error in the command, starting with this one.
func (e *SyntaxError) All() []*SyntaxError { return append([]*SyntaxError{e}, e.others...) }

// Messages returns the command's errors as a report shows them, with the syntax that would be right.
func (e *SyntaxError) Messages() []Message { return e.MessagesIn("") }

// MessagesIn is Messages with each place written as file:line:column, for an editor to follow.
func (e *SyntaxError) MessagesIn(file string) []Message {
	first := say("AMQ8405I", "Syntax error detected at or near end of command segment below:-")
	if e.inFilter {
		first = say("AMQ8569E", "Error in filter specification.")
	}
	if e.segment != "" {
		first.Detail = []string{e.segment}
	}
	first.Detail = append(first.Detail, "")
	for _, each := range e.All() {
		place := fmt.Sprintf("Line %d", each.Line)
		if file != "" {
			place = fmt.Sprintf("%s:%d:%d", file, each.Line, each.Column)
		}
		first.Detail = append(first.Detail, place+": "+each.sentence())
	}
	switch {
	case e.form != nil:
		return []Message{first, e.form.syntaxMessage(e.kinds)}
	case e.segment == "":
		return []Message{first}
	}
	return []Message{first, commandsMessage(e.verb)}
}

// Brief returns the command's errors for someone who has just typed it: with how to ask for the syntax, in place of the syntax.
func (e *SyntaxError) Brief() Message {
	brief := say("AMQ8405I", "Syntax error.")
	if e.inFilter {
		brief = say("AMQ8569E", "Error in filter specification.")
	}
	for _, each := range e.All() {
		brief.Detail = append(brief.Detail, each.sentence())
	}
	topic := string(e.verb)
	if e.form != nil {
		topic = e.form.String()
	}
	brief.Detail = append(brief.Detail, "For the syntax, type: "+strings.TrimSpace("HELP "+topic))
	return brief
}

func (e *SyntaxError) sentence() string {
	if strings.HasSuffix(e.Problem, "?") {
		return e.Problem
	}
	return e.Problem + "."
}

// head and tail shorten what a user typed, so that an error stays readable.
func head(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit]) + "..."
}

func tail(s string, limit int) string {
	if runes := []rune(s[max(0, len(s)-(limit+1)*utf8.UTFMax):]); len(runes) > limit {
		return "..." + string(runes[len(runes)-limit:])
	}
	return s
}
