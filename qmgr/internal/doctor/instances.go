package doctor

import (
	"fmt"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/explain"
	"github.com/siding-mq/siding/qmgr/internal/replica"
)

const showInstances = "DISPLAY QMSTATUS TYPE(NATIVEHA)"

// ExamineReplica runs the checks that an instance can while no queue manager is open there. It needs no lock.
func ExamineReplica(name string, group *replica.Status) []Finding {
	findings := Patient{View: &explain.View{Name: name}, Group: group}.run((*examination).instances)
	if group.Active != "" {
		f := unexamined(name, Warning, fmt.Sprintf("was asked on its replica %s, which can examine only the instances", group.Self))
		f.Advice = fmt.Sprintf("For the rest, run this on the active instance, %s: siding doctor %s", group.Active, name)
		findings = append(findings, f)
	}
	return Collate(findings)
}

// instances finds what keeps a replicated queue manager from serving, or from outliving one more host.
func (e *examination) instances() {
	group := e.Group
	if group == nil {
		return
	}
	var behind []string
	for _, instance := range group.Instances {
		if !instance.InSync {
			behind = append(behind, instance.Name)
		}
		e.instance(instance)
	}
	switch {
	case group.Active == "":
		f := e.find("majority", Problem, "No instance of %s is active, so it confirms nothing: %s.", e.name, strings.TrimSuffix(group.Waiting, "."))
		f.Advice = "A majority must be running, in touch, and have their stores. If most of the stores are lost for good, see: siding instance recover --help"
		f.Run(e.name, showInstances)
	case group.InSync() <= group.Majority():
		f := e.find("spare", Problem, "%s has no spare instance: %d of %d are in sync, so it stops if one more fails.", e.name, group.InSync(), len(group.Instances))
		f.Advice = "Stop no other instance until this is in sync again: " + strings.Join(behind, ", ") + "."
		f.Run(e.name, showInstances)
	}
}

func (e *examination) instance(i replica.InstanceStatus) {
	lagging := func(advice, format string, args ...any) {
		e.find("replica", Warning, "Instance %s of %s %s.", i.Name, e.name, fmt.Sprintf(format, args...)).Advice = advice
	}
	switch {
	case i.Problem != "":
		f := e.find("instance", Problem, "Instances %s and %s of %s refuse each other: %s.", e.Group.Self, i.Name, e.name, strings.TrimSuffix(i.Problem, "."))
		f.Advice = "Give every instance the same queue manager's name, --instances and cluster.key."
	case i.InSync, e.Group.Active == "":
	case i.Condition == replica.Disconnected:
		lagging("Start it, or mend the network. If its host is lost, start an empty instance under its name.", "does not answer at %s", i.Address)
	case i.Condition == replica.Partitioned:
		lagging("Mend the network between them.", "is cut off from the active instance, %s", e.Group.Active)
	case i.Condition == replica.DiskFull:
		lagging("Free some space there; it then catches up by itself.", "has a full disk")
	case i.Condition == replica.Rebasing:
		lagging("Wait for it with: siding instance list --wait "+e.name, "is being refilled, and has %d of %d MiB", i.Refill.DoneBytes>>20, i.Refill.TotalBytes>>20)
	default:
		lagging("If it does not catch up, look at its disk and its network.", "lags, by about %d KiB of the log", (i.BacklogBytes+1023)>>10)
	}
}
