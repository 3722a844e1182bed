package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// overlay is a queue manager as it would be after a plan's commands. It holds
// what they changed, and reads the rest from the real one.
type overlay struct {
	observer
	// objects holds a zero Object for one that is deleted.
	objects map[objectKey]mqsc.Object
	emptied map[string]bool
	// listening says which listeners were started, and which stopped.
	listening map[string]bool

	// changes are those of the present command. acted means that it would act on live state.
	changes []mqsc.Change
	acted   bool
}

type objectKey struct {
	family mqsc.Family
	name   string
}

func newOverlay(real observer) *overlay {
	return &overlay{observer: real, objects: map[objectKey]mqsc.Object{}, emptied: map[string]bool{}, listening: map[string]bool{}}
}

func (o *overlay) Object(family mqsc.Family, name string) (mqsc.Object, bool) {
	if object, changed := o.objects[objectKey{family, name}]; changed {
		return object, object.Kind != ""
	}
	return o.observer.Object(family, name)
}

func (o *overlay) Objects(family mqsc.Family) []mqsc.Object {
	objects := slices.DeleteFunc(o.observer.Objects(family), func(object mqsc.Object) bool {
		_, changed := o.objects[objectKey{family, object.Name}]
		return changed
	})
	for key, object := range o.objects {
		if key.family == family && object.Kind != "" {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(x, y mqsc.Object) int { return cmp.Compare(x.Name, y.Name) })
	return objects
}

func (o *overlay) QueueStatus(name string) (qmgr.QueueStatus, bool) {
	status, _ := o.observer.QueueStatus(name)
	if o.emptied[name] {
		status.Depth = 0
	}
	queue, _ := o.Object(mqsc.FamilyQueue, name)
	return status, queue.Kind == mqsc.KindQLocal
}

func (o *overlay) Listeners() []qmgr.ListenerStatus {
	running := slices.DeleteFunc(o.observer.Listeners(), func(l qmgr.ListenerStatus) bool {
		_, changed := o.listening[l.Name]
		return changed
	})
	for name, started := range o.listening {
		if started {
			listener, _ := o.Object(mqsc.FamilyListener, name)
			running = append(running, qmgr.ListenerStatus{Name: name, Address: listener.Text("IPADDR"), Port: listener.Int("PORT")})
		}
	}
	return running
}

func (o *overlay) Define(object mqsc.Object) error {
	key := objectKey{object.Kind.Family(), object.Name}
	// The real queue still has the messages that the plan has cleared, so ignore a refusal for
	// being in use. It cannot be open, or the plan could not have cleared it.
	if err := o.CheckDefine(object); err != nil && (reason.Of(err) != reason.InUse || !o.emptied[key.name]) {
		return err
	}
	change := mqsc.Change{Effect: mqsc.Alters, Subject: string(object.Kind), Name: object.Name}
	old, exists := o.Object(key.family, key.name)
	if exists && old.Kind != object.Kind {
		o.changes = append(o.changes, mqsc.Change{Effect: mqsc.Deletes, Subject: string(old.Kind), Name: old.Name})
		exists = false
	}
	if !exists {
		change.Effect, old = mqsc.Creates, mqsc.Object{Kind: object.Kind}
	}
	change.Attributes = mqsc.Differences(old, object)
	if !exists || len(change.Attributes) > 0 {
		o.changes = append(o.changes, change)
	}
	o.objects[key] = object
	return nil
}

func (o *overlay) Delete(family mqsc.Family, name string, purge bool) error {
	old, exists := o.Object(family, name)
	if !exists {
		return refuse(reason.UnknownObject, "")
	}
	change := mqsc.Change{Effect: mqsc.Deletes, Subject: string(old.Kind), Name: name}
	if family == mqsc.FamilyListener {
		if o.listens(name) {
			return refuse(reason.InUse, "stop it first with STOP LISTENER")
		}
	} else if err := o.CheckDelete(family, name, purge || o.emptied[name]); err != nil && reason.Of(err) != reason.UnknownObject {
		return err
	}
	if family == mqsc.FamilyQueue {
		change.Discarded = o.markEmptied(name)
	}
	o.objects[objectKey{family, name}], o.changes = mqsc.Object{}, append(o.changes, change)
	return nil
}

func (o *overlay) ReplaceRecords(remove, add []mqsc.Object) (err error) {
	for _, record := range remove {
		err = errors.Join(err, o.Delete(record.Kind.Family(), record.Name, false))
	}
	for _, record := range add {
		err = errors.Join(err, o.Define(record))
	}
	return err
}

func (o *overlay) ClearRetained(string) error {
	o.acted = true
	return nil
}

func (o *overlay) ClearQueue(name string) error {
	status, exists := o.QueueStatus(name)
	switch {
	case !exists:
		return refuse(reason.UnknownObject, "")
	case status.Consumers+status.Producers > 0:
		return refuse(reason.InUse, "an application has it open; DISPLAY QSTATUS shows how many")
	}
	if count := o.markEmptied(name); count > 0 {
		o.changes = append(o.changes, mqsc.Change{Effect: mqsc.Clears, Subject: string(mqsc.KindQLocal), Name: name, Discarded: count})
	}
	return nil
}

// markEmptied records that the plan has emptied a queue, and returns how many messages were on it.
func (o *overlay) markEmptied(name string) int {
	status, _ := o.QueueStatus(name)
	o.emptied[name] = true
	return status.Depth
}

func (o *overlay) listens(name string) bool {
	return slices.ContainsFunc(o.Listeners(), func(l qmgr.ListenerStatus) bool { return l.Name == name })
}

func (o *overlay) StartListener(name string) error {
	return o.listen(name, true, reason.ListenerActive)
}
func (o *overlay) StopListener(name string) error {
	return o.listen(name, false, reason.ListenerInactive)
}

func (o *overlay) listen(name string, start bool, already reason.Code) error {
	if _, exists := o.Object(mqsc.FamilyListener, name); !exists {
		return refuse(reason.UnknownObject, "")
	}
	if o.listens(name) == start {
		return refuse(already, "")
	}
	o.listening[name] = start
	return o.act()
}

// act stands in for a call whose result depends on other queue managers, and so cannot be foreseen.
func (o *overlay) act() error {
	o.acted = true
	return nil
}

// actOnChannel does so for a channel, which is either defined or an automatic sender.
func (o *overlay) actOnChannel(name string) error {
	_, defined := o.Object(mqsc.FamilyChannel, name)
	if !defined && !slices.ContainsFunc(o.Members(), func(m qmgr.MemberStatus) bool { return m.Receiver.Name == name }) {
		return refuse(reason.UnknownChannel, "")
	}
	return o.act()
}

func (o *overlay) StartChannel(name string) error                    { return o.actOnChannel(name) }
func (o *overlay) StopChannel(name string, _ qmgr.StopOptions) error { return o.actOnChannel(name) }
func (o *overlay) PingChannel(_ context.Context, name string) error  { return o.actOnChannel(name) }
func (o *overlay) ResetChannel(name string) error                    { return o.actOnChannel(name) }
func (o *overlay) ResolveChannel(name string, _ bool) (int, error)   { return 0, o.actOnChannel(name) }
func (o *overlay) Suspend(string, bool, bool) error                  { return o.act() }
func (o *overlay) RefreshCluster(string, bool) error                 { return o.act() }
func (o *overlay) RemoveMember(_, _, _ string) error                 { return o.act() }
func (o *overlay) ClearRollback(string) error                        { return o.act() }
func (o *overlay) StopConnection(string) error                       { return o.act() }
func (o *overlay) RefreshCertificates() error                        { return o.act() }
