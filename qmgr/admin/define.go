package admin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

func (a *Admin) define(command *mqsc.Command) ([]string, error) {
	a.defining.Lock()
	defer a.defining.Unlock()
	kind := command.Kinds()[0]
	old, exists := a.manager.Object(kind.Family(), command.Name)
	switch {
	case exists && command.Displaces(old):
		old = mqsc.Object{}
	case exists && old.Kind != kind:
		return nil, refuse(reason.WrongType, "%s is a %s; delete it before you define it as a %s", old.Name, old.Kind, kind)
	case exists && !command.Flag("REPLACE"):
		return nil, refuse(reason.AlreadyExists, "to change %s, use ALTER, or DEFINE with REPLACE", old.Name)
	}
	like := command.Option("LIKE")
	base, found := a.manager.Object(kind.Family(), cmp.Or(like, kind.Template()))
	switch {
	case like != "" && !found:
		return nil, missingObject{like, "LIKE"}
	case like != "" && base.Kind != kind:
		return nil, refuse(reason.WrongType, "LIKE must name a %s, and %s is a %s", kind, like, base.Kind)
	case base.Kind != kind:
		// The template was deleted, so the table's defaults apply.
		base = mqsc.Object{Kind: kind}
	}
	return a.store(command, base, old)
}

func (a *Admin) alter(command *mqsc.Command) ([]string, error) {
	a.defining.Lock()
	defer a.defining.Unlock()
	old, err := a.existing(command)
	if err != nil {
		return nil, err
	}
	return a.store(command, old, old)
}

func (a *Admin) delete(command *mqsc.Command) error {
	a.defining.Lock()
	defer a.defining.Unlock()
	old, err := a.existing(command)
	if err != nil {
		return err
	}
	return a.manager.Delete(old.Kind.Family(), old.Name, command.Flag("PURGE"))
}

// existing returns the object that a command names.
func (a *Admin) existing(command *mqsc.Command) (mqsc.Object, error) {
	kinds := command.Kinds()
	if kind := mqsc.Kind(command.Option("CHLTYPE")); kind != "" {
		kinds = []mqsc.Kind{kind}
	} else if command.Option("CHLTABLE") == "CLNTTBL" {
		kinds = []mqsc.Kind{mqsc.KindClntConn}
	}
	object, ok := a.manager.Object(kinds[0].Family(), command.Name)
	switch {
	case !ok && command.Noun == "SUB" && strings.HasPrefix(command.Name, "SUB."):
		return object, refuse(reason.UnknownObject, "a client's subscription is a queue; use ALTER QLOCAL, or DELETE QLOCAL with PURGE")
	case !ok:
		return object, refuse(reason.UnknownObject, "")
	case command.Displaces(object):
		return mqsc.Object{Kind: kinds[0], Name: object.Name}, nil
	case !slices.Contains(kinds, object.Kind):
		return object, refuse(reason.WrongType, "%s is a %s, not a %s", object.Name, object.Kind, kinds[0])
	}
	return object, nil
}

// store writes what the command makes of base, in place of old, which is zero for a new object.
func (a *Admin) store(command *mqsc.Command, base, old mqsc.Object) ([]string, error) {
	object, err := command.Build(base)
	if err != nil {
		return nil, refuse(reason.BadValue, "%v", err)
	}
	if err := checkPatterns(old, object); err != nil {
		return nil, err
	}
	if !command.Flag("FORCE") {
		if err := a.checkWithoutForce(old, object); err != nil {
			return nil, err
		}
	}
	if err := a.manager.Define(dated(object, old)); err != nil {
		return nil, err
	}
	notices := slices.Concat(command.Notices(object), auth.Doubts(object), a.doubtsOfCopying(old, object))
	if object.Kind == mqsc.KindClusRcvr {
		if problem := a.manager.PortProblem(); problem != nil {
			notices = append(notices, "no channel can come in yet: "+problem.Error())
		}
	}
	return notices, nil
}

// dated returns an object with the dates that it has once it replaces old, which is zero for a new object.
func dated(object, old mqsc.Object) mqsc.Object {
	now := time.Now()
	dates := values{}.at("ALTDATE", "ALTTIME", now)
	if old.Kind == "" {
		dates.at("CRDATE", "CRTIME", now)
	} else if old.Text("CRDATE") != "" {
		dates["CRDATE"], dates["CRTIME"] = old.Text("CRDATE"), old.Text("CRTIME")
	}
	return object.With(dates)
}
