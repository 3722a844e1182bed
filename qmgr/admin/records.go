package admin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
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
		old, _ := a.manager.Object(record.Kind.Family(), record.Name)
		if err := checkPatterns(old, record); err != nil {
			return nil, err
		}
		edit.Store[i] = record.With(values{}.at("ALTDATE", "ALTTIME", time.Now()))
		notices = append(append(notices, command.Notices(record)...), auth.Doubts(record)...)
		notices = append(notices, a.wrongCaseNotices(record.Text("ENTITY"))...)
	}
	if err := a.manager.ReplaceRecords(edit.Remove, edit.Store); err != nil {
		return nil, err
	}
	return notices, nil
}

// checkPatterns refuses a change that adds a pattern which can never match. One that is stored already bars no other change.
func checkPatterns(old, next mqsc.Object) error {
	stored := auth.Flaws(old)
	for _, flaw := range auth.Flaws(next) {
		if !slices.Contains(stored, flaw) {
			return refuse(reason.BadValue, "%s", flaw)
		}
	}
	return nil
}

// wrongCaseNotices warns when a command gives or takes a right under a name
// that differs only in case from a user's or a group's.
func (a *Admin) wrongCaseNotices(entity string) []string {
	meant := a.inOtherCase(entity)
	if meant == "" {
		return nil
	}
	return []string{fmt.Sprintf("%s is not %s, whose rights are unchanged. MQSC folds unquoted names to upper case, so write '%[2]s'.", entity, meant)}
}

// inOtherCase returns the user or group whose name differs only in case from one that is nobody's, or "".
func (a *Admin) inOtherCase(entity string) string {
	var names []string
	for _, user := range a.manager.Users() {
		names = append(append(names, user.Name), user.Groups...)
	}
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, entity) })
	if i < 0 || slices.Contains(names, entity) {
		return ""
	}
	return names[i]
}

// notFound is the reason that a command gives when nothing has the name that it asks for.
func notFound(command *mqsc.Command) reason.Code {
	switch command.Noun {
	case "CHSTATUS", "XMITSTAT":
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
