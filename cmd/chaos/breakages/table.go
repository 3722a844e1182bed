package main

var (
	simulation = check{"./qmgr/simulation", "TestHistories"}
	replicated = check{"./qmgr/simulation", "TestReplicatedHistories -replicated 100"}
	chaos      = check{"./cmd/chaos", "TestAFewFaultsBreakNoPromise"}
	slowDisk   = check{"./cmd/chaos", "TestNothingIsConfirmedBeforeItIsSynced/a_put"}
	syncOrder  = check{"./cmd/chaos", "TestNamesAreSyncedBeforeAnythingRestsOnThem"}
)

func powerCut(when string) check { return check{"./qmgr/internal/store/local", "TestAPowerCut" + when} }

func instances(test string) check { return check{"./qmgr/internal/replica", test} }

// What the checks say of each breach.
const (
	lost       = `lost: message \d+ was deleted.*`
	premature  = `premature: message .*`
	doubled    = `doubled: message .*`
	outOfOrder = `out of order: message .*`
	outranked  = `outranked: message .*`
	misrouted  = `misrouted: message .*`
	torn       = `torn: message .*`
	stuck      = `stuck: QM\d has \d+ (waiting|messages on \w+)`
	// A receiver that has had a message twice, or has forgotten one, may show it first by its lane's number.
	doubledOrRollback = doubled + `|stuck: the log says "rollback found`
	tooSoon           = `it took .*, though a sync takes over .*`
	// After a power cut a store may lack commits, or know that it does.
	commitsLost    = `does not hold what was confirmed|were (confirmed|synced) and cannot be read`
	droppedTooSoon = `a segment was dropped before Badger's folder was synced`
)

var breakages = []breakage{
	{
		name:  "a receiver confirms before its commit",
		files: "xmitq/inlet.go", old: "t.inlet.store.After(", new: "func(now func()) { now() }(",
		check: simulation, symptom: lost,
	},
	{
		name:  "a receiver forgets a lane's number",
		files: "xmitq/inlet.go", old: "in.store.SaveProgress(in.id, Progress{Settled: in.position})", new: "",
		check: simulation, symptom: doubledOrRollback,
	},
	{
		name:  "a receiver goes on reading a lane's old stream",
		files: "xmitq/inlet.go", old: "!t.Current() || t.refused", new: "t.refused",
		check: check{"./xmitq", "TestANewStreamShutsOutTheOld"}, symptom: `the old stream stored \d+ more messages`,
	},
	{
		name:  "a receiver gives no credit",
		files: "xmitq/inlet.go", old: "t.taken+uint64(min(room, MaxInDoubt))", new: "0",
		check: simulation, symptom: stuck,
	},
	{
		name:  "a sender sends before its commit",
		files: "xmitq/stream.go", old: "l.store.After(", new: "func(now func()) { now() }(",
		check: simulation, symptom: premature,
	},
	{
		name:  "a sender forgets a message's number",
		files: "xmitq/stream.go", old: "ref, Position{l.progress.Epoch, number})", new: "ref, Position{})",
		check: simulation, symptom: premature,
	},
	{
		name:  "a sender reroutes a message in doubt",
		files: "xmitq/stream.go", old: "kept = append(kept, m)", new: "l.Waiting.Add(m.Ref)",
		check: simulation, symptom: doubledOrRollback,
	},
	{
		name:  "a sender trusts a number from another epoch",
		files: "xmitq/stream.go", old: "stated.Epoch == l.progress.Epoch && ", new: "",
		check: check{"./xmitq", "TestOpenSettlesAgainstTheStatedPosition/unknown_epoch"}, symptom: `waiting \[\], 0 in doubt, 0 unresolved`,
	},
	{
		name:  "a sender takes messages back to the end of the line",
		files: "xmitq/lane.go", old: "l.Waiting.Add(m.Ref)", new: "m.Order += 1 << 32; l.Waiting.Add(m.Ref)",
		check: simulation, symptom: outOfOrder,
	},
	{
		name:  "a rank counts only while its channel is up",
		files: "cluster/steps.go", old: "int8(c.ChannelRank)", new: "int8(c.ChannelRank) * point(c.State == Available)",
		check: simulation, symptom: outranked,
	},
	{
		name:  "routing forgets a group's instance at a restart",
		files: "qmgr/internal/route/*.go", old: "groupTable.Save(t.config.Store, string(group), g)", new: "",
		check: simulation, symptom: misrouted,
	},
	{
		name:  "a member does not tell its peers of its consumers",
		files: "qmgr/internal/peer/*.go", old: "r.records.Advertise(demand)", new: "",
		check: simulation, symptom: stuck,
	},
	{
		name:  "a receiver confirms what its queue refused",
		files: "qmgr/internal/transmit/*.go", old: "refusal = s.add(target, message, now)", new: "_ = s.add(target, message, now)",
		check: simulation, symptom: lost,
	},
	{
		name:  "a publication's note names only its last subscriber",
		files: "qmgr/internal/transmit/*.go", old: "AppendUint64(s.Note, ", new: "AppendUint64(newNote(c.Topic), ",
		check: simulation, symptom: `torn: message \d+ is missing from the commit that has the rest of its publication`,
	},
	{
		name:  "a STREAMQ gets no copy of what comes over a channel",
		files: "qmgr/internal/transmit/*.go", old: `if q.Definition.Stream != "" && !message`, new: "if false && !message",
		check: simulation, symptom: `torn: message \d+ has reached its queue with no copy for the STREAMQ`,
	},
	{
		name:  "waiting messages are not routed again",
		files: "qmgr/internal/rebalance/*.go", old: "config.Routes.Outcome(r, nil).Displaces(v.lane.To())", new: "v.lane.To().Held() && config.Routes.Outcome(r, nil).Displaces(v.lane.To())",
		check: simulation, symptom: outranked,
	},
	{
		name:  "the status does not say that messages wait for RESOLVE CHANNEL",
		files: "qmgr/internal/explain/*.go", old: "case l.Unresolved() > 0, ", new: "case ",
		check: simulation, symptom: `stuck: the status explains .*`,
	},
	{
		name:  "a right on a queue's name stands for one on its address",
		files: "qmgr/internal/access/*.go", old: "refusal = c.needOnQueue(auth.Put, address)", new: "",
		check: check{"./qmgr/internal/access", "TestWhichGrantAllowsWhichPut"}, symptom: `put to ADDRESS::LOCAL: refusal <nil>`,
	},
	{
		name:  "a unit of work commits its gets before its puts",
		files: "qmgr/unit.go", old: "u.m.store.Atomically(func() {", new: "for _, get := range u.gets { get.End(commit) }; u.gets = nil; _ = u.m.store.Wait(); u.m.store.Atomically(func() {",
		check: simulation, symptom: torn,
	},
	{
		name:  "a put is confirmed before its commit",
		files: "qmgr/*.go", old: "m.store.Confirm(done)", new: "done(nil); m.store.Commit()",
		check: slowDisk, symptom: tooSoon,
	},
	{
		name:  "a commit is not synced",
		files: "qmgr/internal/wal/log.go", old: "err := durable.SyncData(l.tail.file)", new: "err := error(nil)",
		check: slowDisk, symptom: tooSoon,
	},
	{
		name:  "a commit is not synced, and the power is cut",
		files: "qmgr/internal/wal/*.go", old: "err := durable.SyncData(l.tail.file)", new: "err := error(nil)",
		check: powerCut("DuringACommit"), symptom: commitsLost,
	},
	{
		name:  "a commit is not synced, and a member's power is cut",
		files: "qmgr/internal/wal/*.go", old: "err := durable.SyncData(l.tail.file)", new: "err := error(nil)",
		check: chaos, symptom: commitsLost + `|no such object \(2085\)|lost: message .*|` + doubled,
	},
	{
		name:  "a start does not sync the log that a kill left",
		files: "qmgr/internal/wal/*.go", old: "return l.tail.allocate()", new: "return durable.Allocate(l.tail.file, SegmentBytes)",
		check: powerCut("AfterAKillTakesNothingBack"), symptom: commitsLost,
	},
	{
		name:  "a segment's new name is not synced",
		files: "qmgr/internal/wal/*.go", old: "err := durable.SyncPath(l.dir)", new: "err := func(any) error { return nil }(durable.SyncPath)",
		check: powerCut("AsSegmentsAreDroppedAndUsedAgain"), symptom: commitsLost,
	},
	{
		name:  "a checkpoint's transactions are not synced",
		files: "qmgr/internal/store/badgerdb/*.go", old: "WithSyncWrites(true)", new: "WithSyncWrites(false)",
		check: powerCut("DuringACheckpoint"), symptom: commitsLost,
	},
	{
		name:  "a checkpoint that was cut short is not done again",
		files: "qmgr/internal/store/badgerdb/*.go", old: "t.header.encode()",
		// The header then says neither what the checkpoint was for nor which ids it may have written.
		new:   "func() Header { if t.header.Saved < t.header.Target { return db.header }; return t.header }().encode()",
		check: powerCut("DuringACheckpoint"), symptom: `lacks \[\], and should not have \[.`,
	},
	{
		name:  "FORMAT is not synced before it replaces the old one",
		files: "qmgr/internal/durable/*.go", old: "err := SyncPath(draft)", new: "err := error(nil)",
		check: powerCut("DuringAnUpgrade"), symptom: `FORMAT does not name a format`,
	},
	{
		name:  "a checkpoint does not sync Badger's folder",
		files: "qmgr/internal/store/badgerdb/*.go", old: "err := durable.SyncPath(db.config.Dir)", new: "err := error(nil)",
		check: syncOrder, symptom: droppedTooSoon,
	},
	{
		name:  "a segment is dropped before its checkpoint is synced",
		files: "qmgr/internal/store/local/*.go", old: "e.do(SyncBadger, e.db.Sync)", new: "e.do(SyncBadger, func() error { _ = e.wal.Drop(frozen.index); return e.db.Sync() })",
		check: syncOrder, symptom: droppedTooSoon,
	},
	{
		name:  "a new cluster key's name is not synced",
		files: "channel/*.go", old: ", syncFolder(filepath.Dir(file))", new: "",
		check: syncOrder, symptom: `a commit came before the folder of cluster.key was synced`,
	},
	{
		name:  "an acknowledgement never reaches the disk",
		files: "qmgr/internal/queue/*.go", old: "q.set.store.DeleteMessage(ref)", new: "",
		check: chaos, symptom: doubled,
	},
	{
		name:  "a channel's confirmation does not wait for the sync",
		files: "xmitq/inlet.go", old: "t.inlet.store.After(", new: "func(now func()) { now() }(",
		check: check{"./cmd/chaos", "TestNothingIsConfirmedBeforeItIsSynced/a_channel's_confirmation"}, symptom: tooSoon,
	},
	{
		name:  "an active instance confirms before a majority has the commit",
		files: "qmgr/internal/replica/*.go", old: "t.lead.log.applied >= proposed", new: "t.lead.log.synced >= proposed",
		check: replicated, symptom: `premature: .*confirmed before the group had committed it`,
	},
	{
		name:  "a wiped instance votes under its old id",
		files: "qmgr/internal/replica/*.go", old: "l.state.ID = newRaftID()", new: "l.state.ID = raftID(n.seat.Self[0])",
		check: instances("TestAnInstanceThatHasLostItsStoreAndOneThatLagsElectNobody"), symptom: `the lagging instance was served`,
	},
	{
		name:  "a wiped instance votes before it is refilled",
		files: "qmgr/internal/replica/*.go", old: "a.CaughtUp && m.Former == 0 && !m.Votes", new: "m.Former == 0 && !m.Votes",
		check: replicated, symptom: `premature: .*votes before it has been refilled`,
	},
	{
		name:  "a deposed instance answers without asking a majority",
		files: "qmgr/internal/replica/*.go", old: "asked = t.lead.ask()", new: "",
		check: replicated, symptom: `stale: .*passed a barrier.*`,
	},
	{
		name:  "a deposed instance goes on delivering",
		files: "qmgr/internal/replica/*.go", old: "t.lead.confirmed + leaseTime", new: "t.lead.confirmed + time.Hour",
		check: instances("TestADeliveryWaitsOnceNoMajorityHasLatelyAnswered"), symptom: `the check before a delivery gave <nil>`,
	},
}
