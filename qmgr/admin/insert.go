package admin

import (
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const maxChannelName = 20

// insertName puts this queue manager's name in place of +QMNAME+ in a channel's name.
// A CLUSSDR keeps the insert: there it stands for whichever repository answers.
func (a *Admin) insertName(c *mqsc.Command) error {
	if !strings.Contains(c.Name, mqsc.NameInsert) || !strings.HasSuffix(c.Action(), " CHANNEL") {
		return nil
	}
	_, literal := a.manager.Object(mqsc.FamilyChannel, c.Name)
	if kinds := c.Kinds(); len(kinds) == 1 && kinds[0].Family() == mqsc.FamilyChannel {
		literal = slices.Contains(kinds, mqsc.KindClusSdr)
	}
	if literal {
		return nil
	}
	c.Name = strings.ReplaceAll(c.Name, mqsc.NameInsert, a.manager.Name())
	if len(c.Name) > maxChannelName {
		return refuse(reason.BadValue, "the name comes to %s, and a channel's may have at most %d characters", c.Name, maxChannelName)
	}
	return nil
}
