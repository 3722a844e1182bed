// These tests need the real Artemis, unpacked in the folder that $SIDING_TEST_ARTEMIS names, and the
// libraries of the client stories. artemis_story_test.go describes the stories. Run one with:
//
//	go test ./cmd/siding -run TestBesideArtemis/single/groups

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

var (
	singleBroker = topology{folder: "single", members: []string{"A"}}
	threeMembers = []string{"A", "B", "C"}
	topologies   = []topology{
		singleBroker,
		{"on_demand", threeMembers, "ON_DEMAND"},
		{"strict", threeMembers, "STRICT"},
		{"off", threeMembers, "OFF"},
		{"redistribution_only", threeMembers, "OFF_WITH_REDISTRIBUTION"},
	}
)

func artemisHome(t *testing.T) string {
	home := os.Getenv("SIDING_TEST_ARTEMIS")
	if home == "" {
		t.Skip("set SIDING_TEST_ARTEMIS to the folder of Artemis 2.40.0, as .ci/run does")
	}
	return home
}

func TestBesideArtemis(t *testing.T) {
	home, jvm := artemisHome(t), sharedJVM(t)
	newDriver := func(t *testing.T, library string) driver {
		switch library {
		case "jms":
			return dialJVM(failOn(t), jvm)
		case "proton":
			return startDriver(failOn(t), exec.Command(debianPython, filepath.Join(driverDir, "driver.py")))
		}
		t.Fatalf("a story is played with jms or proton, not %q", library)
		return nil
	}
	for _, top := range topologies {
		t.Run(top.folder, func(t *testing.T) {
			stories := readArtemisStories(t, top.folder)
			xml := top.brokerXML(t, stories)
			siding, _ := top.startSiding(t, xml)
			artemis := top.startArtemis(t, home, xml)
			for _, story := range stories {
				for _, library := range story.libraries {
					t.Run(story.name+"-"+library, func(t *testing.T) {
						t.Parallel()
						first := player{driver: newDriver(t, library), brokers: artemis, prefix: story.prefix(library)}
						defer first.driver.vanish()
						second := player{driver: newDriver(t, library), brokers: siding, prefix: story.prefix(library)}
						defer second.driver.vanish()
						var onArtemis, onSiding []observation
						var both sync.WaitGroup
						both.Go(func() { onArtemis = first.play(story.steps, func(s artemisStep) string { return s.onArtemis }) })
						both.Go(func() { onSiding = second.play(story.steps, func(s artemisStep) string { return s.onSiding }) })
						both.Wait()
						if report := story.compare(onArtemis, onSiding); report != "" {
							t.Error("\n" + report)
						}
					})
				}
			}
		})
	}
}

// compare returns a report of the steps at which the brokers did not do what the story says, or "".
func (s artemisStory) compare(onArtemis, onSiding []observation) string {
	var report strings.Builder
	for i, step := range s.steps[:min(len(onArtemis), len(onSiding))] {
		if fault := step.judge(onArtemis[i].seen, onSiding[i].seen); fault != "" {
			fmt.Fprintf(&report, "%s:%d: %s\n    %s\n    Artemis: %s\n    Siding:  %s\n", s.file, step.line, step.text, fault, onArtemis[i], onSiding[i])
		}
	}
	return report.String()
}

func (o observation) String() string {
	if o.detail == "" {
		return o.seen
	}
	return o.seen + "    (" + o.detail + ")"
}

// judge says what is wrong with what the clients saw of a step, or returns "".
func (s artemisStep) judge(onArtemis, onSiding string) string {
	switch {
	case onArtemis != cmp.Or(s.onArtemis, succeeded):
		return fmt.Sprintf("the story says that Artemis shows %q", cmp.Or(s.onArtemis, succeeded))
	case onSiding == cmp.Or(s.onSiding, succeeded):
		return ""
	case s.row == "":
		return "the brokers differ, and the story names no deliberate difference"
	case onSiding == onArtemis:
		return fmt.Sprintf("the difference %q no longer occurs", s.row)
	}
	return fmt.Sprintf("by the difference %q, Siding should show %q", s.row, s.onSiding)
}

func TestArtemisPerfClientRunsAgainstSiding(t *testing.T) {
	const messages = "2000"
	home, check := artemisHome(t), failOn(t)
	brokers, siding := singleBroker.startSiding(t, singleBroker.brokerXML(t, nil))
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	out, err := artemisCommand(ctx, home, nil, "perf", "client", "--protocol", "AMQP", "--url", "amqp://127.0.0.1:"+brokers.amqpPorts["A"],
		"--user", artemisUser, "--password", artemisPassword, "--persistent", "--max-pending", "100", "--message-count", messages, "queue://PERF").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, line := range []string{`result: +success`, `total sent: +` + messages, `total completed: +` + messages, `total received: +` + messages} {
		if !regexp.MustCompile(line + `\b`).Match(out) {
			t.Errorf("its summary lacks %#q:\n%s", line, out)
		}
	}
	status, err := siding.run("DISPLAY QSTATUS(PERF) MSGSIN MSGSOUT", "mqsc", "A")
	check(err)
	if !strings.Contains(status, "MSGSIN("+messages+")") || !strings.Contains(status, "MSGSOUT("+messages+")") {
		t.Errorf("the queue has not had %s messages in and out:\n%s", messages, status)
	}
}
