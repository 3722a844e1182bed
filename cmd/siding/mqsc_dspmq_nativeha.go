package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr/daemon"
)

// instancesIfRunning returns nil for a queue manager that is not replicated, or whose instance here has ended or is starting.
func instancesIfRunning(ctx context.Context, folder daemon.Folder, status daemon.Status) (instanceRecords, error) {
	if status != daemon.Running && status != daemon.Replica || !folder.IsInstance() {
		return nil, nil
	}
	all, err := readInstances(ctx, folder)
	if errors.Is(err, daemon.ErrNotRunning) {
		return nil, nil
	}
	return all, err
}

// groupSection is what -o nativeha adds to a queue manager's line.
func (o dspmqOptions) groupSection(folder daemon.Folder, all instanceRecords) string {
	local, role, groupRole, quorum := all.local(), "Not configured", "Not configured", ""
	switch {
	case all != nil:
		role, groupRole, quorum = word(local["ROLE"]), "Live", all.quorum()
	case folder.IsInstance():
		role, groupRole = "Unknown", "Unknown"
	}
	return fmt.Sprintf("%s INSTANCE(%s) %s QUORUM(%s) GRPLSN(%s) GRPNAME() %s",
		o.state("ROLE", role), local["INSTANCE"], o.state("INSYNC", word(local["INSYNC"])), quorum, local["GRPLSN"], o.state("GRPROLE", groupRole))
}

// instanceLine is what -o nativeha -x gives for one instance.
func (o dspmqOptions) instanceLine(r record) string {
	state := func(attr mqsc.Attr) string { return o.state(string(attr), word(r[attr])) }
	host, _, _ := strings.Cut(r["REPLADDR"], "(")
	// The instances tell each other their state many times a second, so that of one that is connected is of this moment.
	updated, _ := time.Parse(time.RFC3339, r["SYNCTIME"]) // blank gives zero
	if r["CONNINST"] == "YES" {
		updated = time.Now()
	}
	date, clock := "", ""
	if !updated.IsZero() {
		date, clock = updated.Local().Format(time.DateOnly), updated.Local().Format("15.04.05")
	}
	return fmt.Sprintf(" INSTANCE(%s) %s REPLADDR(%s) %s %s BACKLOG(%s) %s ACKLSN(%s) %s SYNCTIME(%s) ALTDATE(%s) ALTTIME(%s)",
		r["INSTANCE"], state("ROLE"), host, state("CONNACTV"), state("INSYNC"), r["BACKLOG"], state("CONNINST"), r["ACKLSN"], state("HASTATUS"), r["SYNCTIME"], date, clock)
}
