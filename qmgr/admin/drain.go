package admin

import (
	"fmt"
	"slices"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

// drain starts a drain. With neither option it leaves the clients of a drain in force as they are.
func (a *Admin) drain(c *mqsc.Command) (notices []string, err error) {
	clients, to := c.Option("CLIENTS"), c.Option("CONNAME")
	if clients == "STAY" && to != "" {
		return nil, refuse(reason.BadValue, "CONNAME says where the clients move to, so it does not go with CLIENTS(STAY)")
	}
	if !a.manager.Draining() {
		if queues := len(a.manager.RanksPassed()); queues > 0 {
			a.log.Warn("the drain sends messages past a rank", "queues", queues)
			notices = append(notices, fmt.Sprintf("DRAIN QMGR: queues whose messages now go past a rank: %d. DISPLAY DRAINSTAT(*) RANKS lists them.", queues))
		}
	}
	if err := a.manager.Drain(true); err != nil {
		return nil, err
	}
	if clients != "" || to != "" {
		return notices, a.manager.MoveClients(qmgr.ClientMove{On: clients != "STAY", To: to})
	}
	if move, _ := a.manager.ClientMove(); !move.On {
		if consuming := a.consumingClients(); consuming > 0 {
			notices = append(notices, fmt.Sprintf("DRAIN QMGR: applications that go on consuming here, while the messages go elsewhere: %d. CLIENTS(MOVE), or siding drain --clients, sends them to other members.", consuming))
		}
	}
	return notices, nil
}

func (a *Admin) consumingClients() (count int) {
	for _, c := range a.manager.Connections() {
		if c.Door == qmgr.DoorAMQP && slices.ContainsFunc(c.Handles, func(h qmgr.HandleStatus) bool { return h.Use == qmgr.ForGet }) {
			count++
		}
	}
	return count
}

func (a *Admin) remainders(c *mqsc.Command) []mqsc.Object {
	list := a.manager.Remainders
	if c.Flag("RANKS") {
		list = a.manager.RanksPassed
	}
	var records []mqsc.Object
	for _, r := range list() {
		v := values{"MSGS": number(r.Messages), "STATUS": string(r.Prospect), "WHY": r.Why}
		records = append(records, mqsc.Object{Kind: mqsc.KindDrainStat, Name: r.Queue, Values: v})
	}
	return records
}

// withDrain adds a drain's part of the queue manager's status.
func (v values) withDrain(m observer) values {
	move, _ := m.ClientMove()
	v["DRAINING"], v["CLIENTS"] = pick(m.Draining(), "YES", "NO"), pick(move.On, "MOVE", "STAY")
	return v.withNonBlank(values{"CONNAME": move.To})
}

func (o *overlay) Drain(draining bool) error {
	if draining || o.Draining() {
		return o.act()
	}
	return nil
}

func (o *overlay) MoveClients(qmgr.ClientMove) error { return o.act() }
