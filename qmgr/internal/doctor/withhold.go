package doctor

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/qmgr/internal/auth"
)

// ShownTo returns a member's findings as another may have them, whose channel gives it a user. That user needs DSP on
// the queue manager, and for a finding about a queue's messages DSP on the queue too. Of the rest it learns only how
// many there are and how bad, which is enough for the doctor's exit code.
func ShownTo(user string, policy *auth.Policy, findings []Finding) (shown []Finding) {
	seesManager := policy.Allows(user, auth.Display, auth.Manager, "")
	var withheld []Finding
	for _, f := range findings {
		switch {
		case seesManager && (f.queue == "" || policy.Allows(user, auth.Display, auth.Queue, f.queue)):
			shown = append(shown, f)
		case !f.Acknowledged:
			withheld = append(withheld, f)
		}
	}
	if withheld = Collate(withheld); len(withheld) == 0 {
		return shown
	}
	problems := slices.IndexFunc(withheld, func(f Finding) bool { return f.Severity != Problem })
	if problems < 0 {
		problems = len(withheld)
	}
	worst := withheld[0]
	f := unexamined(worst.Manager, worst.Severity,
		fmt.Sprintf("has findings that the channel's user, %s, may not see (problems: %d; warnings: %d)", user, problems, len(withheld)-problems))
	if seesManager {
		f.Advice = "Give that user DSP on the queues that they are about, or ask it directly: siding doctor " + worst.Manager
	} else {
		f.Advice = "Let the members that have that user see its findings, or ask it directly: siding doctor " + worst.Manager
		f.Run(worst.Manager, "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('%s') AUTHADD(DSP)", user)
	}
	return append(shown, f)
}
