package admin

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/catalog"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// drift is how a queue manager's definitions differ from a draft's.
type drift struct {
	admin  *Admin
	config Configuration

	remove, define  []mqsc.Object
	changes, strays []mqsc.Change
	refusals        []string
}

// compare lists each object after those that it may name, and the deletions the other way round.
func (a *Admin) compare(wanted *draft, config Configuration) *drift {
	d := &drift{admin: a, config: config}
	families := mqsc.Families()
	for _, family := range families {
		for _, object := range wanted.Objects(family) {
			old, _ := a.manager.Object(family, object.Name)
			d.compareObject(old, object)
		}
	}
	for _, family := range slices.Backward(families) {
		for _, old := range a.manager.Objects(family) {
			if _, kept := wanted.Object(family, old.Name); !kept && !catalog.MadeBySiding(old) {
				d.addStray(old)
			}
		}
	}
	return d
}

// compareObject takes a zero old for an object that does not exist.
func (d *drift) compareObject(old, object mqsc.Object) {
	if old.Kind != "" && old.Kind != object.Kind {
		if !d.config.Prune {
			d.refuse(old, "the files make it a %s, so it must be deleted first; add --prune", object.Kind)
		} else if catalog.MadeBySiding(old) {
			d.refuse(old, "Siding made it, and the files make it a %s; delete it with siding mqsc", object.Kind)
		}
		d.addStray(old)
		old = mqsc.Object{}
	}
	change := mqsc.Change{Effect: mqsc.Creates, Subject: string(object.Kind), Name: object.Name}
	if old.Kind == "" {
		change.Attributes = mqsc.Differences(mqsc.Object{Kind: object.Kind}, object)
	} else {
		object = withOwnState(object, old)
		change.Effect, change.Attributes = mqsc.Alters, mqsc.Differences(old, object)
		if len(change.Attributes) == 0 {
			return
		}
		if err := d.admin.manager.CheckRedefine(object); err != nil {
			d.refusals = append(d.refusals, err.Error())
		} else if !d.config.Force && d.admin.checkWithoutForce(old, object) != nil {
			d.refuse(old, "an application has it open, and would be surprised by the change; to make it anyway, add --force")
		}
	}
	d.define, d.changes = append(d.define, dated(object, old)), append(d.changes, change)
}

// withOwnState returns an object with the values that the queue manager, and no command, has given to the one that it replaces.
func withOwnState(object, old mqsc.Object) mqsc.Object {
	if old.Kind == mqsc.KindQLocal && old.Text("DEFTYPE") != object.Text("DEFTYPE") {
		object = object.With(values{"DEFTYPE": old.Text("DEFTYPE")})
	}
	return object.WithDepthEventsOf(old)
}

// addStray shows an object's attributes, since the danger of a rule or a right is in those.
func (d *drift) addStray(old mqsc.Object) {
	change := mqsc.Change{Effect: mqsc.Deletes, Subject: string(old.Kind), Name: old.Name, Attributes: mqsc.Differences(old, mqsc.Object{Kind: old.Kind})}
	if !d.config.Prune {
		d.strays = append(d.strays, change)
		return
	}
	d.remove, d.changes = append(d.remove, old), append(d.changes, change)
	d.checkDelete(old)
	if old.Kind != mqsc.KindSub {
		return
	}
	if queue, isManaged := d.admin.manager.Object(mqsc.FamilyQueue, catalog.ManagedQueue(old.Name)); isManaged {
		d.checkDelete(queue)
	}
}

func (d *drift) checkDelete(old mqsc.Object) {
	if err := d.admin.manager.CheckDelete(old.Kind.Family(), old.Name, false); reason.Of(err) == reason.NotEmpty {
		status, _ := d.admin.manager.QueueStatus(old.Name)
		d.refuse(old, "it holds messages, with CURDEPTH(%d), so it is not deleted; consume, move or clear them first", status.Depth)
	} else if err != nil {
		d.refusals = append(d.refusals, err.Error())
	}
}

func (d *drift) refuse(o mqsc.Object, format string, args ...any) {
	d.refusals = append(d.refusals, fmt.Sprintf("%s(%s): %s", o.Kind, o.Name, fmt.Sprintf(format, args...)))
}
