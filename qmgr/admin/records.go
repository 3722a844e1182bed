package admin

import (
	"errors"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// editRecords runs SET, and DELETE AUTHREC. Every record is worked out before any is stored.
func (a *Admin) editRecords(command *mqsc.Command) (notices []string, err error) {
	a.defining.Lock()
	defer a.defining.Unlock()
	edit, err := command.Edit(a.manager)
	switch {
	case errors.Is(err, mqsc.ErrRecordExists):
		return nil, refuse(reason.RuleExists, "%v", err)
	case errors.Is(err, mqsc.ErrRecordNotFound):
		return nil, refuse(notFound(command), "%v", err)
	case err != nil:
		return nil, refuse(reason.BadValue, "%v", err)
	}
	for i, record := range edit.Store {
		edit.Store[i] = record.With(values{}.at("ALTDATE", "ALTTIME", time.Now()))
		notices = append(append(notices, command.Notices(record)...), auth.Doubts(record)...)
	}
	if err := a.manager.ReplaceRecords(edit.Remove, edit.Store); err != nil {
		return nil, err
	}
	return notices, nil
}

// notFound is the reason that a command gives when nothing has the name that it asks for.
func notFound(command *mqsc.Command) reason.Code {
	switch command.Noun {
	case "CHSTATUS":
		return reason.NoStatus
	case "CHLAUTH":
		return reason.RuleNotFound
	case "AUTHREC":
		return reason.UnknownProfile
	}
	return reason.UnknownObject
}

// records returns the CHLAUTH or AUTHREC records that DISPLAY asks for, each named by its profile.
func (a *Admin) records(command *mqsc.Command) []mqsc.Object {
	var records []mqsc.Object
	for _, record := range a.manager.Objects(command.Kinds()[0].Family()) {
		if command.WantsRecord(record) {
			record.Name = record.Profile()
			records = append(records, record)
		}
	}
	return records
}
