package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// control runs the commands that act on live state and not on definitions.
func (a *Admin) control(ctx context.Context, c *mqsc.Command) (notices []string, err error) {
	m := a.manager
	if notice := c.Inert(); notice != "" {
		if len(c.Kinds()) > 0 {
			_, err = a.existing(c)
		}
		return []string{notice}, err
	}
	switch c.Action() {
	case "PING QMGR":
		err = m.Err()
	case "SUSPEND QMGR":
		err = a.suspend(c, true)
	case "RESUME QMGR":
		return a.resume(c)
	case "DRAIN QMGR":
		return a.drain(c)
	case "RELEASE CLUSQMGR":
		return a.release(c)
	case "MOVE QLOCAL":
		return a.move(c)
	case "REPLAY QLOCAL":
		return a.replay(ctx, c)
	case "REFRESH QMGR":
		if c.Option("TYPE") == "CONFIGEV" {
			return a.refreshEvents(c)
		}
	case "REFRESH SECURITY":
		// Every other change of security applies as it is made.
		if c.Option("TYPE") == "SSL" {
			err = m.RefreshCertificates()
		}
	case "CLEAR QLOCAL":
		if _, err = a.existing(c); err == nil {
			err = m.ClearQueue(c.Name)
		}
	case "CLEAR ROLLBACK":
		err = m.ClearRollback(c.Name)
	case "CLEAR TOPICSTR":
		err = m.ClearRetained(c.Name)
	case "START CHANNEL":
		// An inert channel is started too, so that a later STOP CHANNEL finds something to stop.
		if channel, ok := m.Object(mqsc.FamilyChannel, c.Name); ok && channel.Kind.Inert() != "" {
			notices = []string{fmt.Sprintf("START CHANNEL(%s) has no effect: %s.", c.Name, channel.Kind.Inert())}
		}
		err = m.StartChannel(c.Name)
	case "STOP CHANNEL":
		err = a.stopChannel(c)
	case "PING CHANNEL":
		err = m.PingChannel(ctx, c.Name)
	case "RESET CHANNEL":
		err = m.ResetChannel(c.Name)
	case "RESOLVE CHANNEL":
		return a.resolveChannel(c)
	case "START LISTENER":
		err = m.StartListener(c.Name)
	case "STOP LISTENER":
		err = m.StopListener(c.Name)
	case "STOP CONN":
		err = m.StopConnection(c.Name)
	case "REFRESH CLUSTER":
		err = m.RefreshCluster(c.Name, c.Flag("REPOS"))
	case "RESET CLUSTER":
		err = m.RemoveMember(c.Name, c.Option("QMNAME"), c.Option("QMID"))
	default:
		err = fmt.Errorf("this queue manager cannot run %s", c.Action())
	}
	return notices, err
}

// suspend acts on one cluster, or on all of a namelist's or none.
func (a *Admin) suspend(c *mqsc.Command, suspended bool) error {
	clusters := []string{c.Option("CLUSTER")}
	if name := c.Option("CLUSNL"); name != "" {
		list, ok := a.manager.Object(mqsc.FamilyNamelist, name)
		if !ok {
			return missingObject{name, "CLUSNL"}
		}
		clusters = strings.FieldsFunc(list.Text("NAMES"), func(r rune) bool { return r == ',' })
		members := a.manager.Members()
		for _, cluster := range clusters {
			if !slices.ContainsFunc(members, func(m qmgr.MemberStatus) bool { return m.Definition == "CLUSRCVR" && m.Cluster == cluster }) {
				return refuse(reason.BadValue, "%s names cluster %s, in which %s has no CLUSRCVR", name, cluster, a.manager.Name())
			}
		}
	}
	for _, cluster := range clusters {
		if err := a.manager.Suspend(cluster, suspended, suspended && c.Option("MODE") == "FORCE"); err != nil {
			return err
		}
	}
	return nil
}

// stopChannel treats CONNAME and QMNAME as conditions. A channel stops as a whole,
// so it refuses when that would also stop a connection that they leave out.
func (a *Admin) stopChannel(c *mqsc.Command) error {
	if conname, peer := c.Option("CONNAME"), c.Option("QMNAME"); conname != "" || peer != "" {
		chosen, others := 0, 0
		for _, status := range a.manager.Channels() {
			switch {
			case status.Name != c.Name:
			case (conname == "" || conname == status.Conname) && (peer == "" || peer == status.Peer):
				chosen++
			default:
				others++
			}
		}
		if chosen == 0 {
			return refuse(reason.ChannelInactive, "no connection of %s has that CONNAME and QMNAME; see DISPLAY CHSTATUS(%[1]s)", c.Name)
		}
		if others > 0 {
			return refuse(reason.BadValue, "%s has other connections too, and stops only as a whole; leave out CONNAME and QMNAME", c.Name)
		}
	}
	return a.manager.StopChannel(c.Name, qmgr.StopOptions{Force: c.Option("MODE") != "QUIESCE", Inactive: c.Option("STATUS") == "INACTIVE"})
}

func (a *Admin) resolveChannel(c *mqsc.Command) ([]string, error) {
	commit := c.Option("ACTION") == "COMMIT"
	count, err := a.manager.ResolveChannel(c.Name, commit)
	if err != nil {
		return nil, err
	}
	fate := "to be sent again"
	if commit {
		fate = "discarded as delivered"
	}
	return []string{fmt.Sprintf("CHANNEL(%s): messages %s: %d.", c.Name, fate, count)}, nil
}
