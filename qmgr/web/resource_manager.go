package web

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/siding-mq/siding/mqsc"
)

const installationName = "Siding"

// managerList is the answer to GET /admin/qmgr, as far as a replica gives it and a Client reads it.
type managerList struct {
	Managers []managerEntry `json:"qmgr"`
}

type managerEntry struct {
	Name  string `json:"name"`
	State string `json:"state"`
}

// fixedField has one value in every Siding. It is shown for a record that has QMNAME.
func fixedField[T string | bool](path string, value T) resourceField {
	return converted(path, "QMNAME", func(string) any { return value })
}

var (
	managerFields = resourceFields{
		alwaysShown(textField("name", "QMNAME")),
		alwaysShown(fixedField("state", "running")),
		fixedField("extended.installationName", installationName),
		fixedField("extended.isDefaultQmgr", false),
		fixedField("extended.permitStandby", "notPermitted"),
	}
	managerStatusFields = resourceFields{
		wordField("status.channelInitiatorState", "CHINIT", nil),
		numberField("status.connectionCount", "CONNS"),
		fixedField("status.ldapConnectionState", "disconnected"),
		fixedField("status.publishSubscribeState", "running"),
		timeField("status.started", "STARTDA", "STARTTI"),
	}
	installationFields = resourceFields{
		alwaysShown(fixedField("name", installationName)),
		alwaysShown(fixedField("platform", "unix")),
		alwaysShown(fixedField("version", dottedVersion(mqsc.Object{Kind: mqsc.KindQMgr}.Int("VERSION")))),
		fixedField("extended.description", "Siding; version is the level of IBM MQ whose MQSC it follows"),
		fixedField("extended.primary", true),
	}

	managerStates = []string{
		"running", "ended", "endedImmediately", "endedPreemptively", "endedUnexpectedly", "starting", "quiescing", "endingImmediately",
		"endingPreemptively", "beingDeleted", "stateNotAvailable", "runningAsStandby", "runningElsewhere",
	}
)

// dottedVersion spells a VERSION such as 09040200 as 9.4.2.0.
func dottedVersion(v int) string {
	return fmt.Sprintf("%d.%d.%d.%d", v/1_000_000, v/10_000%100, v/100%100, v%100)
}

// listManagers needs a right only for the status, since a Client learns the name here.
func (c *call) listManagers() error {
	fields, err := c.chosen("attributes", managerFields)
	if err != nil {
		return err
	}
	status, err := c.chosen("status", managerStatusFields)
	if err != nil {
		return err
	}
	entries := []jsonObject{fields.of(displayed{"QMNAME": c.manager.Name()})}
	if len(status) > 0 {
		err := c.eachRecord(mqsc.Parts{Noun: "QMSTATUS"}, status, func(r displayed) error {
			maps.Copy(entries[0], status.of(r))
			return nil
		})
		if err != nil {
			return err
		}
	}
	switch state := c.query.Get("state"); {
	case state == "" || state == "running":
	case slices.Contains(managerStates, state):
		entries = []jsonObject{}
	default:
		return failf(http.StatusBadRequest, "state is %.60q, which is no state of a queue manager, such as running", state)
	}
	return c.writeJSON(http.StatusOK, jsonObject{"qmgr": entries})
}

func (c *call) listInstallations() error {
	fields, err := c.chosen("attributes", installationFields)
	if err != nil {
		return err
	}
	list := resourceList{call: c, name: "installation"}
	if name := c.request.PathValue(list.name); name == "" || name == installationName {
		if err := list.add(fields.of(displayed{"QMNAME": c.manager.Name()})); err != nil {
			return err
		}
	}
	return list.end()
}
