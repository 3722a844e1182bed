package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	artemisBootstrap = `<broker xmlns="http://activemq.apache.org/schema">
<jaas-security domain="unused"/>
<server configuration="file:${artemis.instance}/etc/broker.xml"/>
</broker>`
	artemisManagement = `<management-context xmlns="http://activemq.apache.org/schema"/>`
	artemisLogging    = `rootLogger = INFO, console
logger.audit.name = org.apache.activemq.audit
logger.audit.level = OFF
appender.console.type = Console
appender.console.name = console
`
	// The journal's files are kept for reuse, and its buffer is big enough for the largest message,
	// which would otherwise take a file and a sync of its own.
	artemisSettings = `<configuration xmlns="urn:activemq"><core xmlns="urn:activemq:core">
<name>%[1]s</name>
<security-enabled>false</security-enabled>
<jmx-management-enabled>false</jmx-management-enabled>
<max-disk-usage>-1</max-disk-usage>
<journal-type>%[3]s</journal-type>
<journal-buffer-timeout>%[4]d</journal-buffer-timeout>
<journal-datasync>true</journal-datasync>
<journal-sync-non-transactional>true</journal-sync-non-transactional>
<journal-buffer-size>4M</journal-buffer-size>
<journal-file-size>32M</journal-file-size>
<journal-min-files>4</journal-min-files>
<journal-pool-files>-1</journal-pool-files>
<journal-compact-min-files>30</journal-compact-min-files>
<acceptors><acceptor name="all">tcp://%[2]s?protocols=AMQP,CORE;tcpSendBufferSize=1048576;tcpReceiveBufferSize=1048576;amqpCredits=2000;amqpLowCredits=1000;amqpMinLargeMessageSize=2097152</acceptor></acceptors>
<address-settings><address-setting match="#"><auto-create-queues>false</auto-create-queues><default-address-routing-type>ANYCAST</default-address-routing-type></address-setting></address-settings>
<addresses><address name="Q"><anycast>%[5]s</anycast></address><address name="T"><multicast/></address></addresses>
%[6]s
</core></configuration>`
	artemisQueue = `<queue name="Q"/>`
	// A broker refuses an AMQP producer unless it has the queue itself. This one takes nothing, so every message crosses the bridge.
	artemisEmptyQueue = `<queue name="Q"><filter string="FALSE"/></queue>`
	// Duplicate detection is what makes the bridge deliver once, as a channel does.
	artemisCluster = `<connectors><connector name="self">tcp://%s</connector><connector name="other">tcp://%s</connector></connectors>
<cluster-connections><cluster-connection name="hop">
<connector-ref>self</connector-ref>
<use-duplicate-detection>true</use-duplicate-detection>
<message-load-balancing>ON_DEMAND</message-load-balancing>
<max-hops>1</max-hops>
<producer-window-size>-1</producer-window-size>
<static-connectors><connector-ref>other</connector-ref></static-connectors>
</cluster-connection></cluster-connections>`
)

// journal holds the two settings of Artemis whose best values depend on the disk and the work.
type journal struct {
	kind string
	// bufferTimeout is the least time between two writes. With none, each record is written and synced alone.
	bufferTimeout time.Duration
}

func (j journal) String() string { return j.kind + ":" + j.bufferTimeout.String() }

// parseJournals reads a list such as "ASYNCIO:100us,NIO:0".
func parseJournals(list string) (journals []journal, err error) {
	for item := range strings.SplitSeq(list, ",") {
		kind, text, _ := strings.Cut(item, ":")
		timeout, err := time.ParseDuration(text)
		if err != nil || timeout < 0 || kind != "ASYNCIO" && kind != "NIO" {
			return nil, fmt.Errorf("%q is not ASYNCIO or NIO with a buffer timeout, such as NIO:100us", item)
		}
		journals = append(journals, journal{kind, timeout})
	}
	return journals, nil
}

// journalsFor gives the settings to try on some traffic: the user's, or else those that were quickest where docs/performance.md was measured.
func (b *bench) journalsFor(t traffic) []journal {
	switch {
	case b.artemis == "":
		return nil
	case b.journals != nil:
		return b.journals
	case t.inFlight == 1:
		return []journal{{"NIO", 100 * time.Microsecond}}
	case t.bytes >= 1<<20:
		return []journal{{"ASYNCIO", 500 * time.Microsecond}}
	}
	return []journal{{"ASYNCIO", 100 * time.Microsecond}}
}

// artemisNode is a broker with the anycast address Q, and the multicast address T.
type artemisNode struct {
	*process
	queue amqpQueue
}

// startArtemis starts a broker, given the XML of its queues and of its cluster.
func (b *bench) startArtemis(address string, j journal, queues, cluster string) (*artemisNode, error) {
	script, err := filepath.EvalSymlinks(b.artemis)
	if err != nil {
		return nil, err
	}
	home, name := filepath.Dir(filepath.Dir(script)), "artemis"+strconv.Itoa(len(b.running))
	instance := filepath.Join(b.dir, name)
	err = os.MkdirAll(filepath.Join(instance, "etc"), 0o700)
	for file, text := range map[string]string{
		"bootstrap.xml": artemisBootstrap, "management.xml": artemisManagement, "log4j2.properties": artemisLogging,
		"broker.xml": fmt.Sprintf(artemisSettings, name, address, j.kind, j.bufferTimeout.Nanoseconds(), queues, cluster),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(instance, "etc", file), []byte(text), 0o600))
	}
	if err != nil {
		return nil, err
	}
	n := &artemisNode{queue: amqpQueue{address, "Q"}}
	n.process, err = b.start(name, nil, "java", "-Xms2G", "-Xmx2G", "-XX:+UseParallelGC", "-XX:-UsePerfData",
		"-Dartemis.home="+home, "-Dartemis.instance="+instance, "-Djava.io.tmpdir="+instance,
		"-Djava.library.path="+filepath.Join(home, "bin/lib/linux-x86_64"),
		"-classpath", filepath.Join(home, "lib/artemis-boot.jar"), "org.apache.activemq.artemis.boot.Artemis", "run")
	if err != nil {
		return nil, err
	}
	if err := b.await(n.process, func() error { return b.canPut(n.queue) }); err != nil {
		return nil, err
	}
	// Without libaio it falls back to NIO, and the table would name a journal that was not used.
	log, err := os.ReadFile(n.log)
	if j.kind == "ASYNCIO" && !strings.Contains(string(log), "Using AIO Journal") {
		fmt.Println("Artemis cannot use libaio here, so its ASYNCIO journal is in fact NIO")
	}
	return n, err
}

// artemisAlone is a contender that is one broker.
func (b *bench) artemisAlone(j journal, t traffic) (*contender, error) {
	address, _ := freeAddress()
	n, err := b.startArtemis(address, j, artemisQueue, "")
	if err != nil {
		return nil, err
	}
	connect := b.throughAMQP(n.queue, n.queue)
	return b.driving("Artemis "+j.String()+", go-amqp", t, connect, n.process), b.warmUp(t, connect)
}

// artemisBridged is a contender that is a cluster of two, in which only the far broker's queue takes messages.
func (b *bench) artemisBridged(j journal, t traffic) (*contender, error) {
	nearAddress, _ := freeAddress()
	farAddress, _ := freeAddress()
	far, err := b.startArtemis(farAddress, j, artemisQueue, fmt.Sprintf(artemisCluster, farAddress, nearAddress))
	if err != nil {
		return nil, err
	}
	near, err := b.startArtemis(nearAddress, j, artemisEmptyQueue, fmt.Sprintf(artemisCluster, nearAddress, farAddress))
	if err != nil {
		return nil, err
	}
	connect := b.throughAMQP(near.queue, far.queue)
	if err := b.awaitBridge(near, connect); err != nil {
		return nil, err
	}
	return b.driving("Artemis bridge "+j.String()+", go-amqp", t, connect, near.process, far.process), b.warmUp(t, connect)
}

// awaitBridge puts numbered messages until the latest one arrives, and so leaves none behind.
// The near broker discards those that come before it has heard of the far one's queue.
func (b *bench) awaitBridge(near *artemisNode, connect func(traffic) (client, error)) error {
	c, err := connect(usual)
	if err != nil {
		return err
	}
	defer c.close()
	var latest uint64
	return b.await(near.process, func() error {
		latest++
		if _, err := c.put(b.ctx, binary.BigEndian.AppendUint64(nil, latest)); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(b.ctx, time.Second)
		defer cancel()
		for {
			body, err := c.get(ctx)
			if err != nil || binary.BigEndian.Uint64(body) == latest {
				return err
			}
		}
	})
}

// warmUp has the JVM compile the broker before it is measured. Small messages with many in flight
// get it there soonest, and the traffic to be measured then grows the journal to its size.
func (b *bench) warmUp(t traffic, connect func(traffic) (client, error)) error {
	// Its cost for each message goes on falling until about 200,000. A run with short turns is only a trial, and gets fewer.
	compiling := usual
	compiling.count = min(200_000, 1+int(b.turn/(10*time.Microsecond)))
	for _, each := range []traffic{compiling, t, t} {
		if _, err := b.drive(each, connect); err != nil {
			return fmt.Errorf("warming Artemis up: %w", err)
		}
	}
	return nil
}
