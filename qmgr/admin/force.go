package admin

import (
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// destinations are the attributes that decide where the messages of an open handle go.
var destinations = []mqsc.Attr{"TARGET", "TARGTYPE", "RNAME", "RQMNAME", "XMITQ"}

// checkWithoutForce refuses a change, made without FORCE, that would surprise an application which has the queue open.
func (a *Admin) checkWithoutForce(old, object mqsc.Object) error {
	if old.Kind.Family() != mqsc.FamilyQueue {
		return nil
	}
	if old.Text("SHARE") == "YES" && object.Text("SHARE") == "NO" {
		if status, _ := a.manager.QueueStatus(old.Name); status.Consumers > 0 {
			return refuse(reason.InUse, "%s has consumers; to set NOSHARE anyway, use ALTER with FORCE", old.Name)
		}
	}
	for _, attr := range destinations {
		if old.Text(attr) != object.Text(attr) && a.isOpen(old.Name) {
			return refuse(reason.InUse, "an application has %s open; to change %s anyway, use ALTER with FORCE", old.Name, attr)
		}
	}
	return nil
}

func (a *Admin) isOpen(name string) bool {
	return slices.ContainsFunc(a.manager.Connections(), func(c qmgr.ConnectionStatus) bool {
		return slices.ContainsFunc(c.Handles, func(h qmgr.HandleStatus) bool { return h.Name == name })
	})
}
