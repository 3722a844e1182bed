package event

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/siding-mq/siding/mqsc"
)

// verbWords has the verbs for which amqsevt has a word of its own.
var verbWords = map[mqsc.Verb]string{mqsc.Define: "Create", mqsc.Alter: "Change", mqsc.Display: "Inquire"}

// CommandRan puts the event of a command that has succeeded, and reports whether it gives one. The caller commits.
func (e *Events) CommandRan(by Signature, c *mqsc.Command) bool {
	inquiry, now := c.Verb == mqsc.Display, e.switches()
	if !by.before.Commands && !now.Commands || inquiry && !now.Inquiries {
		return false
	}
	of, queueType := typeOf(mqsc.Family(c.Noun)), ""
	if kinds := c.Kinds(); len(kinds) > 0 && kinds[0].Family() != "" && kinds[0].Family() != mqsc.Family(c.Noun) {
		of, queueType = typeOf(kinds[0].Family()), queueTypes[mqsc.Kind(c.Noun)]
	}
	title := cmp.Or(verbWords[c.Verb], capitalized(string(c.Verb))) + " " + of.name
	e.putCommand(by, title, c.Name, c.Summary(), !inquiry, fields{}.text(of.nameKey, c.Name).text("queueType", queueType))
	return true
}

// FilesApplied is CommandRan for siding apply.
func (e *Events) FilesApplied(by Signature, files []string) {
	if by.before.Commands || e.switches().Commands {
		e.putCommand(by, "Apply Files", "", fmt.Sprintf("siding apply %.4000s", strings.Join(files, " ")), true, fields{})
	}
}

// putCommand remembers only a command that changes something, or a console that shows the recent events would fill them.
func (e *Events) putCommand(by Signature, title, object, text string, changes bool, data fields) {
	ev := event{Summary: Summary{Reason: commandRan, Object: object, User: by.User}, correlation: by.correlation}
	if changes {
		ev.Sentence = fmt.Sprintf("%s ran %s.", by.Author, text)
	}
	ev.data = func() fields {
		return fields{}.object("commandContext", by.fields(e.config.Name).text("command", title)).object("commandData", data.text("mqscCommand", text))
	}
	e.raise(ev)
	e.putAll()
}
