package event

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/access"
)

// Record runs f, which changes definitions and has the parts follow, and makes one unit of all
// that it writes and of the configuration events. F must not release the lock. The caller commits.
func (e *Events) Record(by Signature, f func()) {
	outer, raised := e.editing, e.raised
	e.editing = &by
	e.config.Store.Atomically(func() {
		f()
		e.editing = outer
		if outer == nil && e.raised > raised {
			e.putAll()
		}
	})
}

// signature returns that of the change under way. Outside Record, the queue manager itself is its author.
func (e *Events) signature() Signature {
	if e.editing == nil {
		return e.Sign(Author{})
	}
	if e.editing.correlation == "" {
		e.editing.correlation = newCorrelation()
	}
	return *e.editing
}

// DefinitionChanged raises the events of a change that is about to be made. A zero object is one that does not exist.
func (e *Events) DefinitionChanged(before, after mqsc.Object) {
	turnsOn := after.Kind == mqsc.KindQMgr && after.Text("CONFIGEV") == "ENABLED"
	wasOn := e.switches().Configuration || e.editing != nil && e.editing.before.Configuration
	if !wasOn && !turnsOn || isTemporary(before) || isTemporary(after) {
		return
	}
	by := e.signature()
	if before.Kind != after.Kind {
		if before.Kind != "" {
			e.raiseOfObject(by, objectDeleted, "", e.describe(before), "deleted", nil)
		}
		if after.Kind != "" {
			e.raiseOfObject(by, objectCreated, "", e.describe(after), "created", nil)
		}
		return
	}
	if before.Kind != "" {
		e.raiseChange(by, e.describe(before), e.describe(after), mqsc.Differences(before, after))
	}
}

func isTemporary(o mqsc.Object) bool {
	return o.Kind == mqsc.KindQLocal && o.Text("DEFTYPE") == "TEMPDYN"
}

// UserChanged is DefinitionChanged for a user. A zero one has no name.
func (e *Events) UserChanged(before, after access.User, newPassword bool) {
	if !e.switches().Configuration {
		return
	}
	by := e.signature()
	switch {
	case before.Name == "":
		e.raiseOfObject(by, objectCreated, "", describeUser(after), "created", nil)
	case after.Name == "":
		e.raiseOfObject(by, objectDeleted, "", describeUser(before), "deleted", nil)
	case newPassword:
		hidden := mqsc.Field{Name: "PASSWORD", Value: "********"}
		e.raiseChange(by, describeUser(before), describeUser(after), []mqsc.Difference{{From: hidden, To: hidden}})
	default:
		e.raiseChange(by, describeUser(before), describeUser(after), []mqsc.Difference{{From: groupsOf(before), To: groupsOf(after)}})
	}
}

func (e *Events) raiseChange(by Signature, before, after subject, differences []mqsc.Difference) {
	e.raiseOfObject(by, objectChanged, "Before Change", before, "", differences)
	e.raiseOfObject(by, objectChanged, "After Change", after, "changed", differences)
}

// raiseOfObject raises one configuration event. It is remembered only if it has a verb for its sentence.
func (e *Events) raiseOfObject(by Signature, why Reason, state string, s subject, verb string, differences []mqsc.Difference) {
	ev := event{Summary: Summary{Reason: why, Object: s.name, User: by.User}, correlation: by.correlation, state: state}
	changed, changes := []string{}, []string{}
	for _, d := range differences {
		changed, changes = append(changed, string(d.To.Name)), append(changes, fmt.Sprintf("%s to %s", d.From, d.To))
	}
	if verb != "" {
		ev.Sentence = strings.TrimSuffix(fmt.Sprintf("%s %s %s(%s): %s", by.Author, verb, s.kind, s.name, strings.Join(changes, ", ")), ": ") + "."
	}
	ev.data = func() fields {
		data := s.addTo(by.fields(e.config.Name))
		if state != "" {
			data["changedAttributes"] = encode(changed)
		}
		return data
	}
	e.raise(ev)
}

// Selection is the objects that REFRESH QMGR TYPE(CONFIGEV) asks for.
type Selection struct {
	// Type is a kind or a family, or ALL. Name may end in *, and if it is blank fits all.
	Type, Name string
	// Unchanged is how long ago an object's last change must be, at least.
	Unchanged time.Duration
}

func (s Selection) includes(o mqsc.Object, name string) bool {
	prefix, generic := strings.CutSuffix(cmp.Or(s.Name, "*"), "*")
	// An object that has never been changed has no date, which gives the zero time.
	altered, _ := time.ParseInLocation(time.DateOnly+"15.04.05", o.Text("ALTDATE")+o.Text("ALTTIME"), time.Local)
	return (s.Type == "ALL" || s.Type == string(o.Kind) || s.Type == string(o.Kind.Family())) &&
		(name == prefix || generic && strings.HasPrefix(name, prefix)) && (s.Unchanged == 0 || time.Since(altered) >= s.Unchanged) && !isTemporary(o)
}

// Refreshed is what Refresh has done.
type Refreshed struct {
	// Disabled means that CONFIGEV is off, so that it has done nothing.
	Disabled      bool
	Objects, Lost int
}

// Refresh puts an event with each selected object's definition. It releases the lock now and then. The caller commits.
func (e *Events) Refresh(by Signature, s Selection) (done Refreshed, err error) {
	if !e.switches().Configuration {
		return Refreshed{Disabled: true}, nil
	}
	c, seen := &e.config, 0
	for _, family := range c.Catalog.Families() {
		for listed := range c.Catalog.Snapshot(family) {
			// It may have changed while others had the lock, and its event must not seem to undo that.
			if o, exists := c.Catalog.Object(family, listed.Name); exists && s.includes(o, e.describe(o).name) {
				e.raiseOfObject(by, objectRefreshed, "", e.describe(o), "", nil)
				e.putAll()
				done.Objects++
				done.Lost += min(1, e.outlets[Configuration].lost)
			}
			seen++
			if seen%stepEvents == 0 {
				if err := c.Store.Rest(); err != nil {
					return done, err
				}
			}
		}
	}
	return done, nil
}
