package admin

import (
	"cmp"
	"fmt"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/auth"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// showEntityRights runs DISPLAY ENTAUTH.
func (a *Admin) showEntityRights(who caller, c *mqsc.Command, emit func(mqsc.Message) error) (mqsc.Outcome, error) {
	if err := who.AllowAdmin(); err != nil {
		return report(c, err, emit)
	}
	entity := auth.Entity{Name: cmp.Or(c.Option("GROUP"), c.Option("PRINCIPAL")), Group: c.Option("GROUP") != ""}
	of, name := qmgr.ObjectType(c.Option("OBJTYPE")), c.Option("OBJNAME")
	if of == auth.Manager {
		name = ""
	} else if name == "" {
		return report(c, refuse(reason.BadValue, "OBJTYPE(%s) needs OBJNAME", of), emit)
	}
	v := values{"ENTITY": entity.Name, "ENTTYPE": pick(entity.Group, "GROUP", "PRINCIPAL"), "OBJTYPE": string(of), "AUTHLIST": a.manager.Rights(entity, of, name)}
	outcome, err := show(who, c, []mqsc.Object{{Kind: mqsc.KindEntAuth, Name: cmp.Or(name, a.manager.Name()), Values: v}}, emit)
	if meant := a.inOtherCase(entity.Name); meant != "" {
		outcome.Notices = []string{fmt.Sprintf("%s is not %s. MQSC folds unquoted names to upper case, so write '%[2]s'.", entity.Name, meant)}
	}
	return outcome, err
}
