// Package demo is siding demo. It runs a cluster of real processes in a temporary home, as a
// user would, and checks every count that it shows. It leaves nothing behind.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const transmitQueue = "SYSTEM.CLUSTER.TRANSMIT.QUEUE"

// Play runs the scenes, and narrates them to out. With serve it then keeps the cluster busy until ctx ends.
func Play(ctx context.Context, out io.Writer, serve bool) (err error) {
	began := time.Now()
	s, err := newStage(ctx, out, serve)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()

	for _, scene := range []func(*stage){buildCluster, rankParks, priorityFailsOver, weightsSplit, backlogFollows, replicaTakesOver} {
		scene(s)
	}
	s.say("\nEvery count was right, in %.1f s.", time.Since(began).Seconds())
	if serve && s.err == nil {
		return s.serve()
	}
	return s.err
}

func buildCluster(s *stage) {
	s.say("== A cluster of three. QM1 is its full repository.\n")
	for _, name := range []string{"QM1", "QM2", "QM3"} {
		s.start(name)
	}
	s.mqsc("QM1", "ALTER QMGR REPOS(DEMO) PEERTMO(2)", s.channel("CLUSRCVR", "QM1"))
	for _, name := range []string{"QM2", "QM3"} {
		s.mqsc(name, s.channel("CLUSRCVR", name), s.channel("CLUSSDR", "QM1"), "DEFINE QLOCAL(ORDERS) CLUSTER(DEMO)")
	}
	s.await("QM1", "DISPLAY QCLUSTER(ORDERS) CLUSQMGR", "CLUSQMGR(QM2)", "CLUSQMGR(QM3)")
}

func rankParks(s *stage) {
	s.say("\n== Rank is a fence: while the top-ranked member is down, its messages wait.\n")
	s.mqsc("QM2", "ALTER CHANNEL(TO.QM2) CHLTYPE(CLUSRCVR) CLWLRANK(9)")
	s.await("QM1", "DISPLAY CLUSQMGR(QM2) CLWLRANK", "CLWLRANK(9)")
	s.kill("QM2")
	s.put("QM1", "ORDERS", 1000)
	s.await("QM1", "DISPLAY CHSTATUS(TO.QM2)", "STATUS(RETRYING)")
	s.depth("QM1", transmitQueue, 1000)
	s.depth("QM3", "ORDERS", 0)

	s.say("\nThey outlive a crash of the sender, and arrive when QM2 returns.\n")
	s.kill("QM1")
	s.start("QM1")
	s.start("QM2")
	s.depth("QM2", "ORDERS", 1000)
	s.depth("QM1", transmitQueue, 0)
	s.get("QM2", "ORDERS", 1000)
}

func priorityFailsOver(s *stage) {
	s.say("\n== Priority is a preference: while the preferred member is down, the next stands in.\n")
	s.mqsc("QM2", "ALTER CHANNEL(TO.QM2) CHLTYPE(CLUSRCVR) CLWLRANK(0) CLWLPRTY(9)")
	s.await("QM1", "DISPLAY CLUSQMGR(QM2) CLWLRANK CLWLPRTY", "CLWLRANK(0)", "CLWLPRTY(9)")
	s.put("QM1", "ORDERS", 100)
	s.depth("QM2", "ORDERS", 100)
	s.depth("QM1", transmitQueue, 0)
	s.kill("QM2")
	s.await("QM1", "DISPLAY CHSTATUS(TO.QM2)", "STATUS(RETRYING)")
	s.put("QM1", "ORDERS", 100)
	s.depth("QM3", "ORDERS", 100)

	s.say("\nTraffic returns when QM2 does.\n")
	s.start("QM2")
	s.await("QM1", "DISPLAY CHSTATUS(TO.QM2)", "STATUS(RUNNING)")
	s.put("QM1", "ORDERS", 100)
	s.depth("QM2", "ORDERS", 200)
	s.depth("QM3", "ORDERS", 100)
}

func weightsSplit(s *stage) {
	s.say("\n== Weights share the load among equals, exactly.\n")
	shares := []struct {
		name   string
		weight int
	}{{"QM1", 20}, {"QM2", 50}, {"QM3", 30}}
	for _, m := range shares {
		s.mqsc(m.name,
			fmt.Sprintf("ALTER CHANNEL(TO.%s) CHLTYPE(CLUSRCVR) CLWLPRTY(0) CLWLWGHT(%d)", m.name, m.weight),
			"DEFINE QLOCAL(WORK) CLUSTER(DEMO) DEFBIND(NOTFIXED) CLWLUSEQ(ANY)")
	}
	s.await("QM1", "DISPLAY QCLUSTER(WORK) CLUSQMGR", "CLUSQMGR(QM1)", "CLUSQMGR(QM2)", "CLUSQMGR(QM3)")
	s.put("QM1", "WORK", 100)
	for _, m := range shares {
		s.depth(m.name, "WORK", m.weight)
	}
}

func backlogFollows(s *stage) {
	s.say("\n== A backlog follows its consumer: messages wait where they were put, until one attaches.\n")
	for _, name := range []string{"QM1", "QM2", "QM3"} {
		s.mqsc(name, "DEFINE QLOCAL(JOBS) CLUSTER(DEMO) CLWLMODE(ON_DEMAND) REDISTDL(0)")
	}
	s.await("QM1", "DISPLAY QCLUSTER(JOBS) CLUSQMGR", "CLUSQMGR(QM2)", "CLUSQMGR(QM3)")
	s.put("QM1", "JOBS", 1000)
	s.depth("QM1", "JOBS", 1000)
	s.get("QM3", "JOBS", 1000, "--count", "1000", "--wait", "10s")
	s.await("QM1", "DISPLAY QSTATUS(JOBS) REDISTOUT", "CURDEPTH(0)", "REDISTOUT(1000)")
	s.await("QM2", "DISPLAY QSTATUS(JOBS) REDISTIN", "REDISTIN(0)")
}
