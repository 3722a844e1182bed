package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// maxFileErrors bounds what is said about the files of one Configuration.
const maxFileErrors = 50

// draft is a new queue manager as it would be after some files' commands.
type draft struct {
	*overlay
	admin *Admin
	// starts are the files' START commands for channels and listeners.
	starts          []*mqsc.Command
	commands        int
	errors, notices []string
}

func newDraft(real observer) *draft {
	o := newOverlay(unused{real})
	for _, supplied := range mqsc.SystemObjects() {
		o.objects[objectKey{supplied.Kind.Family(), supplied.Name}] = supplied
	}
	return &draft{overlay: o, admin: &Admin{manager: o, log: slog.New(slog.DiscardHandler), defining: new(sync.Mutex)}}
}

// unused is a queue manager with no object, message or client. It has the name and the users of a real one.
type unused struct{ observer }

func (unused) Object(mqsc.Family, string) (mqsc.Object, bool) { return mqsc.Object{}, false }
func (unused) Objects(mqsc.Family) []mqsc.Object              { return nil }
func (unused) QueueStatus(string) (qmgr.QueueStatus, bool)    { return qmgr.QueueStatus{}, false }
func (unused) Connections() []qmgr.ConnectionStatus           { return nil }
func (unused) Listeners() []qmgr.ListenerStatus               { return nil }
func (unused) PortProblem() error                             { return nil }

// CheckDelete keeps the refusal for an object that no queue manager can do without.
func (u unused) CheckDelete(family mqsc.Family, name string, purge bool) error {
	if err := u.observer.CheckDelete(family, name, purge); reason.Of(err) == reason.BadValue {
		return err
	}
	return nil
}

// CheckDefine keeps the refusals that the definition alone is the cause of.
func (u unused) CheckDefine(o mqsc.Object) error {
	if err := u.CheckRedefine(o); reason.Of(err) != reason.InUse {
		return err
	}
	return nil
}

// runFiles notes each fault of the files in errors. It returns an error only if ctx ends.
func (d *draft) runFiles(ctx context.Context, files []File) error {
	size := 0
	for _, file := range files {
		size += len(file.Content)
	}
	if size > MaxConfigurationBytes {
		d.errors = []string{fmt.Sprintf("the files together are longer than the limit of %d MiB", MaxConfigurationBytes>>20)}
		return nil
	}
	for _, file := range files {
		d.runFile(ctx, file)
	}
	if d.commands == 0 && len(d.errors) == 0 {
		// A template that failed to render must not pass for a wish to have nothing.
		d.errors = []string{"the files hold no command"}
	}
	if len(d.errors) == 0 {
		if err := catalog.CheckTogether(d.Name(), d); err != nil {
			d.errors = []string{err.Error()}
		}
	}
	return ctx.Err()
}

func (d *draft) runFile(ctx context.Context, file File) {
	endedAt := 0
	for reader := mqsc.NewReader(bytes.NewReader(file.Content)); ctx.Err() == nil && len(d.errors) < maxFileErrors; {
		statement, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			d.errors = append(d.errors, fmt.Sprintf("%s: %v", file.Name, err))
			return
		}
		if _, asksForHelp := statement.Help(); asksForHelp || statement.IsEmpty() {
			continue
		}
		if statement.IsEnd() {
			endedAt = statement.Line
			continue
		}
		if endedAt != 0 {
			// What was meant to be defined here would pass for a stray.
			d.errors = append(d.errors, fmt.Sprintf("%s:%d: there are commands after this END, which siding mqsc would not run; remove it", file.Name, endedAt))
			return
		}
		d.runStatement(ctx, file.Name, statement)
		if len(d.objects) > maxConfigured {
			d.errors = append(d.errors, fmt.Sprintf("%s:%d: the files define more than the limit of %d objects", file.Name, statement.Line, maxConfigured))
			return
		}
	}
}

func (d *draft) runStatement(ctx context.Context, file string, statement mqsc.Statement) {
	d.commands++
	place := fmt.Sprintf("%s:%d: ", file, statement.Line)
	command, err := statement.Parse()
	if fault, ok := errors.AsType[*mqsc.SyntaxError](err); ok {
		if mqsc.HoldsSecret(statement.Text) {
			// The error could quote the secret, and a pipeline keeps what it prints.
			d.errors = append(d.errors, place+"a command that holds a secret has a syntax error; see it with siding mqsc -v -f")
			return
		}
		for _, each := range fault.All() {
			d.errors = append(d.errors, fmt.Sprintf("%s:%d:%d: %s", file, each.Line, each.Column, each.Problem))
		}
		return
	}
	if statement.Ignored != "" {
		// What was meant to be defined there would pass for a stray.
		d.errors = append(d.errors, place+"there is more after the ; so start each command on a line of its own")
		return
	}
	notices, failure := d.runCommand(ctx, command)
	if failure != "" {
		d.errors = append(d.errors, place+titleOf(command)+": "+failure)
	}
	for _, notice := range append(notices, statement.Remarks()...) {
		d.notices = append(d.notices, place+notice)
	}
}

func (d *draft) runCommand(ctx context.Context, c *mqsc.Command) (notices []string, failure string) {
	controls := (c.Verb == "START" || c.Verb == "STOP") && (c.Noun == "CHANNEL" || c.Noun == "LISTENER")
	defines := slices.Contains([]mqsc.Verb{mqsc.Define, mqsc.Alter, mqsc.Delete, mqsc.Set}, c.Verb)
	notRun := []string{titleOf(c) + " defines nothing, so it is not run; siding mqsc runs it."}
	if !controls && !defines {
		return notRun, ""
	}
	outcome, reply := d.admin.runQuietly(ctx, "", c)
	d.changes = nil
	if controls || c.Verb == mqsc.Delete {
		d.starts = slices.DeleteFunc(d.starts, func(start *mqsc.Command) bool { return start.Noun == c.Noun && start.Name == c.Name })
	}
	code := reason.Code(outcome.Reason)
	switch removes := c.Verb == mqsc.Delete || c.Option("ACTION") == "REMOVE"; {
	case c.Verb == "STOP":
		return notRun, ""
	case c.Verb == "START" && (code == 0 || code == reason.ListenerActive):
		if channel, _ := d.Object(mqsc.FamilyChannel, c.Name); c.Noun == "LISTENER" || channel.Kind.Inert() == "" {
			d.starts = append(d.starts, c)
		}
	case removes && (code == reason.UnknownObject || code == notFound(c)):
		// Scripts clear the ground before they define, and here it is clear already.
	case code != 0:
		return nil, reply
	}
	return outcome.Notices, ""
}

// runQuietly runs a command of a file, and returns the last message of its reply on one line.
func (a *Admin) runQuietly(ctx context.Context, file string, c *mqsc.Command) (outcome mqsc.Outcome, reply string) {
	var last mqsc.Message
	// run returns an error only if emit does, and this emit never does.
	outcome, _ = a.run(ctx, owner{file}, c, func(message mqsc.Message) error {
		last = message
		return nil
	})
	return outcome, strings.Join(append([]string{last.ID + ":", last.Text}, last.Detail...), " ")
}

// titleOf returns a command as far as its name.
func titleOf(c *mqsc.Command) string {
	if c.Name == "" {
		return c.Action()
	}
	return c.Action() + "(" + mqsc.Quoted(c.Name) + ")"
}
