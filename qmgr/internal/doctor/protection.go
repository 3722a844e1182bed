package doctor

import (
	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/pace"
	"slices"
)

const (
	checkUnprotected Check = "unprotected"
	checkClosed      Check = "closed"
)

// protections finds the settings that ask for a protection which Siding does not give.
// The command that made such a setting drew a notice, but only whoever ran it saw that.
func (e *examination) protections() {
	// Many objects may share one setting, so those with the same text make one finding.
	byText := map[string][]mqsc.Lapse{}
	for o := range pace.InSteps(e.Lock, slices.Values(e.definitionsInUse())) {
		for _, lapse := range o.Lapses() {
			byText[lapse.Text] = append(byText[lapse.Text], lapse)
		}
	}
	for text, lapses := range byText {
		var subjects []string
		var commands []explain.Command
		for _, lapse := range lapses {
			subjects = append(subjects, lapse.Subject)
			commands = append(commands, explain.Command{Manager: e.name, Text: lapse.Undo})
		}
		check, severity, advice := checkUnprotected, Problem, "Get that protection in another way, or decide to do without it. Then withdraw the setting, so that nobody relies on it."
		switch lapses[0].Harm {
		case mqsc.Closed:
			check, advice = checkClosed, "If you can do without that setting, withdraw it."
		case mqsc.Weakened:
			severity = Warning
		}
		f := e.find(check, severity, "On %s, %s: %s", e.name, explain.Few(subjects), text)
		f.Advice, f.Commands = advice, commands
	}
}

// definitionsInUse returns those that can hold a protection. It leaves out
// the default objects, which only lend their values, and each AUTHINFO that CONNAUTH does not name.
func (e *examination) definitionsInUse() (objects []mqsc.Object) {
	for _, family := range []mqsc.Family{mqsc.FamilyQMgr, mqsc.FamilyQueue, mqsc.FamilyChannel, mqsc.KindTopic.Family(), mqsc.FamilyPolicy} {
		for o := range e.definitions(family) {
			if !o.IsTemplate() {
				objects = append(objects, o)
			}
		}
	}
	settings, _ := e.Catalog.Object(mqsc.FamilyQMgr, "")
	if logins, exists := e.Catalog.Object(mqsc.FamilyAuthInfo, settings.Text("CONNAUTH")); exists {
		objects = append(objects, logins)
	}
	return objects
}

// logins finds a CONNAUTH that cannot be followed, which shuts out every client.
func (e *examination) logins() {
	if err := e.Policy.LoginProblem(); err != nil {
		f := e.find(checkClosed, Problem, "No client can log in to %s: %v.", e.name, err)
		f.Advice = "Have Siding check its own users, and add them with siding user."
		f.Run(e.name, "ALTER QMGR CONNAUTH(%s)", mqsc.KindIDPWOS.Template())
	}
}
