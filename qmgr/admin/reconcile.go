package admin

import (
	"context"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/access"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const (
	// MaxConfigurationBytes bounds the files of a Configuration together.
	MaxConfigurationBytes = 16 << 20
	// maxConfigured bounds the objects that the files define, and so the time for which their commit holds the lock.
	maxConfigured = 50_000
)

// Configuration is all that a queue manager should have defined, and what may be done to get there.
type Configuration struct {
	Files []File `json:"files"`
	// Check changes nothing. Prune deletes what the files lack. Force is ALTER's FORCE.
	Check bool `json:"check,omitempty"`
	Prune bool `json:"prune,omitempty"`
	Force bool `json:"force,omitempty"`
}

// File is an MQSC script as it was saved.
type File struct {
	Name    string `json:"name"`
	Content []byte `json:"content"`
}

// Reconciliation says how a queue manager differed from a Configuration, and what was done about it.
type Reconciliation struct {
	// Errors are the faults of the files. If there is one, nothing was compared.
	Errors []string `json:"errors,omitempty"`
	// Changes are those that make it equal to the files, apart from deleting the Strays, which needs Prune.
	Changes []mqsc.Change `json:"changes,omitempty"`
	Strays  []mqsc.Change `json:"strays,omitempty"`
	// Refusals say why the changes cannot be made now. If there is one, none is made.
	Refusals []string `json:"refusals,omitempty"`
	// Applied means that the definitions were committed.
	Applied bool `json:"applied"`
	// NotStarted says which START commands failed after that.
	NotStarted []string `json:"notStarted,omitempty"`
	Notices    []string `json:"notices,omitempty"`
}

// Reconcile gives the queue manager the definitions that a new one would have after the files' commands, in one
// commit or not at all. Only an admin may call it, since even a check shows every rule and right.
func (a *Admin) Reconcile(ctx context.Context, c *qmgr.Connection, config Configuration) (Reconciliation, error) {
	return a.reconcile(ctx, c, config)
}

func (a *Admin) reconcile(ctx context.Context, who caller, config Configuration) (Reconciliation, error) {
	log, editor := a.logFor(who), a.served.By(who.Author())
	if err := who.AllowAdmin(); err != nil {
		log.Warn("command not authorized", "command", "siding apply")
		editor.Refused(access.Commanding, "siding apply", err)
		return Reconciliation{}, err
	}
	wanted := newDraft(a.served)
	if err := wanted.runFiles(ctx, config.Files); err != nil {
		return Reconciliation{}, err
	}
	if len(wanted.errors) > 0 {
		return Reconciliation{Errors: wanted.errors}, nil
	}

	a.defining.Lock()
	defer a.defining.Unlock()
	d := a.compare(wanted, config)
	starts := a.dueStarts(wanted.starts, d.define)
	r := Reconciliation{Changes: d.changes, Strays: d.strays, Refusals: d.refusals, Notices: wanted.notices}
	if config.Check || len(r.Refusals) > 0 {
		for _, start := range starts {
			r.Changes = append(r.Changes, runOf(start))
		}
		return r, a.served.Err()
	}
	if err := ctx.Err(); err != nil {
		return Reconciliation{}, err
	}
	if err := editor.Redefine(d.remove, d.define); a.served.Err() != nil {
		return Reconciliation{}, reason.InDoubt(a.served.Err())
	} else if err != nil {
		// A message or an application has come since the comparison.
		r.Refusals = []string{err.Error()}
		return r, nil
	}
	r.Applied = true
	editor.FilesApplied(namesOfFiles(config.Files))
	for _, change := range r.Changes {
		log.Info("definition applied", "change", change.OneLine())
	}
	if err := a.served.ClearStartupFailures(); err != nil {
		return Reconciliation{}, reason.InDoubt(err)
	}
	for _, start := range starts {
		if _, err := a.changeAs(ctx, who, start); err != nil && !nothingToDo(start, err) {
			r.NotStarted = append(r.NotStarted, err.Error())
		} else {
			r.Changes = append(r.Changes, runOf(start))
		}
	}
	if problem := a.served.PortProblem(); problem != nil {
		r.Notices = append(r.Notices, "no channel can come in yet: "+problem.Error())
	}
	return r, nil
}

func namesOfFiles(files []File) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

func runOf(c *mqsc.Command) mqsc.Change {
	return mqsc.Change{Effect: mqsc.Runs, Subject: c.Action(), Name: c.Name}
}

// dueStarts returns the START commands that have something to do. A sender that is only idle is no difference.
func (a *Admin) dueStarts(starts []*mqsc.Command, defined []mqsc.Object) []*mqsc.Command {
	channels, listeners := a.manager.Channels(), a.manager.Listeners()
	return slices.DeleteFunc(starts, func(start *mqsc.Command) bool {
		if start.Noun == "LISTENER" {
			return slices.ContainsFunc(listeners, func(l qmgr.ListenerStatus) bool { return l.Name == start.Name })
		}
		if i := slices.IndexFunc(channels, func(c qmgr.ChannelStatus) bool { return c.Name == start.Name }); i >= 0 {
			return channels[i].State != "STOPPED"
		}
		channel, _ := a.manager.Object(mqsc.FamilyChannel, start.Name)
		changes := slices.ContainsFunc(defined, func(o mqsc.Object) bool { return o.Kind.Family() == mqsc.FamilyChannel && o.Name == start.Name })
		return channel.Kind != mqsc.KindAMQP && !changes
	})
}
