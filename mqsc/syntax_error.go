package mqsc

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// SyntaxError is a command that breaks the rules of the language or of the table.
type SyntaxError struct {
	Line int
	// Problem names the word at fault and what was expected in its place.
	Problem string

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

// Messages returns the error as a report shows it, with the syntax that would be right.
func (e *SyntaxError) Messages() []Message {
	first := say("AMQ8405I", "Syntax error detected at or near end of command segment below:-")
	if e.inFilter {
		first = say("AMQ8569E", "Error in filter specification.")
	}
	if e.segment != "" {
		first.Detail = []string{e.segment}
	}
	first.Detail = append(first.Detail, "", fmt.Sprintf("Line %d: %s.", e.Line, e.Problem))
	switch {
	case e.form != nil:
		return []Message{first, e.form.syntaxMessage(e.kinds)}
	case e.segment == "":
		return []Message{first}
	}
	return []Message{first, commandsMessage(e.verb)}
}

// lookalikes are the usual ways in which text that is not MQSC gets into a script.
var lookalikes = []struct {
	found func(word string) bool
	cause string
}{
	{holds("\x00\x1b"), "it holds a control character, so remove that"},
	{holds("\uFFFD"), "the text is not UTF-8, so save the file as UTF-8"},
	{holds("‘’“”"), "curly quotes do not quote, so type ' instead"},
	{holds("\u00A0\u202F"), "it holds a non-breaking space, so type an ordinary one"},
	{func(w string) bool { return strings.Contains(w, "${") || strings.Contains(w, "{{") }, "a placeholder was not filled in"},
	{holds(`"`), "only single quotes quote"},
	{func(w string) bool { return strings.IndexAny(w, "#*") == 0 || strings.HasPrefix(w, "//") }, "a comment is a line of its own that starts with *"},
	{func(w string) bool { return w == "+" || w == "-" }, "a continuation mark must be last on its line"},
}

func holds(characters string) func(string) bool {
	return func(word string) bool { return strings.ContainsAny(word, characters) }
}

func likelyCause(word string) string {
	for _, l := range lookalikes {
		if l.found(word) {
			return "; " + l.cause
		}
	}
	return ""
}

// head and tail shorten what a user typed, so that an error stays readable.
func head(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	return string([]rune(s)[:limit]) + "..."
}

func tail(s string, limit int) string {
	if runes := []rune(s); len(runes) > limit {
		return "..." + string(runes[len(runes)-limit:])
	}
	return s
}
