package qmgr_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/internal/reason"
)

const (
	priceTopic        = "DEFINE TOPIC(PRICE) TOPICSTR('price')"
	publicationsQueue = "SYSTEM.INTER.QMGR.PUBS"
)

func sub(name, topic, more string) string {
	return fmt.Sprintf("DEFINE SUB(%s) TOPICSTR('%s') DEST(%[1]s) %[3]s", name, topic, more)
}

// subs defines, for each name and topic string, a private queue and a SUB that leads to it.
func (n *node) subs(namesAndTopics ...string) {
	n.t.Helper()
	for pair := range slices.Chunk(namesAndTopics, 2) {
		n.run("DEFINE QLOCAL("+pair[0]+") CLUSTER(' ')", sub(pair[0], pair[1], ""))
	}
}

func (n *node) tryPublish(topic string, count int, p parcel) ([]uint64, error) {
	producer, err := n.connectAsOwner().OpenProducerTo(topic, qmgr.Multicast)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	return n.send(producer, count, p)
}

func (n *node) published(topic string, count int, p parcel) []uint64 {
	n.t.Helper()
	sent, err := n.tryPublish(topic, count, p)
	must(n.t, err)
	return sent
}

// subscribe makes a subscription and leaves its consumer open.
func (n *node) subscribe(as *qmgr.Connection, s qmgr.Subscription) *consumer {
	n.t.Helper()
	subscriber, err := as.Subscribe(s)
	must(n.t, err)
	c := &consumer{subscriber.Consumer, n}
	n.consumers = append(n.consumers, c)
	return c
}

func (n *node) durable(name, topic string) *consumer {
	n.t.Helper()
	return n.subscribe(n.connectAsOwner(), qmgr.Subscription{Address: topic, Name: name, Durable: true})
}

func (n *node) retain(topic string, p parcel) []uint64 {
	n.t.Helper()
	producer, err := n.connectAsOwner().OpenProducerTo(topic, qmgr.Multicast)
	must(n.t, err)
	defer producer.Close()
	serial, m := p.message(n.t)
	m.Retain = true
	safe := make(chan error, 1)
	must(n.t, producer.Put(n.t.Context(), m, func(err error) { safe <- err }))
	must(n.t, <-safe)
	return []uint64{serial}
}

// holds waits until a queue has these messages and no other, and takes them.
func (n *node) holds(queue string, sent ...[]uint64) {
	n.t.Helper()
	all := slices.Concat(sent...)
	n.awaitDepth(queue, len(all))
	c := n.attach(queue, "")
	c.receives(all)
	c.close()
}

func (n *node) shows(command string, texts ...string) {
	n.t.Helper()
	eventually(n.t, func() error {
		_, reply := n.execute(command)
		for _, text := range texts {
			if !strings.Contains(reply, text) {
				return fmt.Errorf("%s lacks %q:\n%s", command, text, reply)
			}
		}
		return nil
	})
}

func (n *node) awaitSubscribers(topic string, want int) {
	n.t.Helper()
	eventually(n.t, func() error { return differs("subscribers of "+topic, len(n.Topics(topic)[0].Subscriptions), want) })
}

func (n *node) sentTo(other *node) (messages int) {
	for _, s := range n.Channels() {
		if s.Name == "TO."+other.config.Name {
			messages += int(s.Messages)
		}
	}
	return messages
}

func TestTopicsOnOneQueueManager(t *testing.T) {
	tell(t, []scenario{
		{"each matching subscription gets its own copy", 1, with(priceTopic), func(_ *testing.T, c mesh) {
			n := c[0]
			n.subs("ALL", "price/#", "FRUIT", "price/+/apple", "NEWS", "news.*.#")
			n.run("DEFINE SUB(AGAIN) TOPICOBJ(PRICE) TOPICSTR('fruit/apple') DEST(FRUIT) SELECTOR('color = ''red''')")
			client := n.durable("d", "price/fruit/*")
			root, apple, redApple := n.put("price", 1, plain), n.put("price/fruit/apple", 1, plain), n.put("price/fruit/apple", 1, red)
			news := n.published("news.eu.fr", 1, plain)
			n.holds("ALL", root, apple, redApple)
			n.holds("FRUIT", apple, redApple, redApple)
			n.holds("NEWS", news)
			client.receives(slices.Concat(apple, redApple))
			n.shows("DISPLAY SBSTATUS(AGAIN)", "NUMMSGS(1)", "TOPICSTR(price/fruit/apple)")
			n.shows("DISPLAY SUB(*) DURABLE(YES) WHERE(TOPICSTR LK 'price/fruit*')", "SUB(AGAIN)", "SUB(SUB.D..d)")
			n.shows("DISPLAY SUB(AGAIN) DISTYPE(DEFINED) SUBTYPE(ADMIN)", "TOPICSTR(fruit/apple)", "DURABLE(YES)")
			n.shows("DISPLAY TPSTATUS('price/+/apple')", "SUBCOUNT(4)", "PMSGDLV(ALLDUR)")
		}},
		{"wildcards neither make a topic of a name nor see a queue's messages", 1, with(queueQ), func(_ *testing.T, c mesh) {
			n := c[0]
			everything := n.durable("all", "#")
			n.refuses("TYPO", plain, reason.UnknownObject)
			n.run("DEFINE SUB(SAME) TOPICSTR(Q) DEST(Q)")
			n.holds("Q", n.put("Q", 1, plain))
			everything.findsNothing()
			published := n.published("Q", 1, plain)
			n.holds("Q", published)
			everything.receives(published)
		}},
		{"a topic string may be any text", 2, nil, func(_ *testing.T, c mesh) {
			const odd = "météo/c++ & more/100%"
			exact, wild := c[1].durable("a", odd), c[1].durable("b", "météo/+/#")
			c[0].awaitSubscribers(odd, 2)
			sent := c[0].published(odd, 2, plain)
			exact.receives(sent)
			wild.receives(sent)
			if _, err := c[0].tryPublish(strings.Repeat("a/", 300), 1, plain); reason.Of(err) != reason.BadTopicString {
				c[0].t.Errorf("a topic of 301 levels gave %v", err)
			}
		}},
		{"settings are inherited, and a child may enable again", 1, with(priceTopic + " PUB(DISABLED) SUB(DISABLED) DURSUB(NO) CAPEXPRY(1)"), inheritedSettings},
		{"WILDCARD(BLOCK) hides a subtree from wider wildcards", 1, with("DEFINE TOPIC(SECRET) TOPICSTR('price/secret') WILDCARD(BLOCK)"), func(_ *testing.T, c mesh) {
			n := c[0]
			n.subs("WIDE", "price/#", "NARROW", "price/secret/#")
			wide := n.durable("wide", "#")
			n.holds("NARROW", n.put("price/secret/x", 1, plain))
			open := n.published("price/secretive", 1, plain)
			n.holds("WIDE", open)
			wide.receives(open)
			n.shows("DISPLAY ROUTE('price/secret/x')", "DEST of SUB(NARROW)", "WILDCARD(BLOCK)")
		}},
		{"the alias of a topic publishes", 1, with(priceTopic, "DEFINE QALIAS(A) TARGTYPE(TOPIC) TARGET(PRICE)"), func(_ *testing.T, c mesh) {
			n := c[0]
			n.put("A", 1, plain)
			n.expectDiscards(discards{"no_subscriber": 1})
			n.subs("S", "price")
			n.holds("S", n.put("A", 2, plain))
			n.fails("ALTER SUB(S) DEST(A)", reason.BadValue, "copied for ever")
		}},
		{"a managed subscription has a queue while it lasts", 1, with("DEFINE SUB(M) TOPICSTR('t') DESTCLAS(MANAGED)"), func(t *testing.T, c mesh) {
			n := c[0]
			n.holds("SUB.M.M", n.put("t", 2, plain))
			n.put("t", 3, plain)
			n.run("DELETE SUB(M)")
			must(t, differs("the queue is there", n.has("SUB.M.M"), false))
			n.expectDiscards(discards{"unsubscribed": 3})
		}},
		{"a subscription waits for its TOPICOBJ", 1, with(queueQ, "DEFINE SUB(S) TOPICOBJ(PRICE) DEST(Q)"), func(_ *testing.T, c mesh) {
			n := c[0]
			n.shows("DISPLAY HEALTH SCOPE(QMGR)", "its TOPICOBJ, PRICE, is not a TOPIC")
			n.run(priceTopic)
			n.holds("Q", n.put("price", 1, plain))
			n.run("ALTER QLOCAL(Q) MAXDEPTH(0)")
			n.shows("DISPLAY HEALTH SCOPE(QMGR)", "SUB(S)", "queue is full")
			n.fails("DEFINE TOPIC(OTHER) TOPICSTR('price')", reason.InUse, "TOPIC(PRICE) has that TOPICSTR")
		}},
		{"a copy that fails follows PMSGDLV, NPMSGDLV and USEDLQ", 1, with(priceTopic), failedCopies},
		{"the last retained publication goes to each new subscription", 1, nil, retainedPublications},
		{"a wildcard shows only what its user may read", 2, nil, wildcardRights},
	})
}

func inheritedSettings(t *testing.T, c mesh) {
	n := c[0]
	n.refuses("price/fruit", plain, reason.PutInhibited)
	subscribing := func(s qmgr.Subscription) reason.Code {
		_, err := n.connectAsOwner().Subscribe(s)
		return reason.Of(err)
	}
	must(t, differs("subscribing", subscribing(qmgr.Subscription{Address: "price/+"}), reason.SubscribeInhibited))
	n.run("DEFINE TOPIC(FRUIT) TOPICSTR('price/fruit') PUB(ENABLED) SUB(ENABLED) DEFPRTY(7)")
	must(t, differs("subscribing durably", subscribing(qmgr.Subscription{Address: "price/fruit", Name: "d", Durable: true}), reason.NotDurable))
	n.subs("S", "price/fruit/#")
	n.put("price/fruit/apple", 1, plain)
	n.expectDiscards(discards{"expired": 1})
	n.run("ALTER TOPIC(FRUIT) CAPEXPRY(NOLIMIT)")
	n.put("price/fruit/apple", 1, plain)
	d := n.attach("S", "").take(1)[0]
	must(t, differs("priority and expiry", fmt.Sprint(d.Priority, d.Expiry.IsZero()), "7 true"))
}

func failedCopies(t *testing.T, c mesh) {
	n, fleeting := c[0], parcel{nonPersistent: true}
	n.subs("GOOD", "price", "FULL", "price")
	n.run("ALTER QLOCAL(FULL) MAXDEPTH(0)")
	sent := n.put("price", 1, plain)
	n.holds("GOOD", sent)
	n.awaitDepth(deadQueue, 1)
	n.run("ALTER QLOCAL(FULL) MAXDEPTH(1)", "REPLAY QLOCAL("+deadQueue+")")
	n.holds("FULL", sent)

	n.run("ALTER QLOCAL(FULL) MAXDEPTH(0)", "ALTER TOPIC(PRICE) USEDLQ(NO)")
	n.refuses("price", plain, reason.PublicationFailed)
	n.holds("GOOD", n.put("price", 1, fleeting))
	n.run("ALTER TOPIC(PRICE) PMSGDLV(ALLAVAIL) NPMSGDLV(ALL)")
	n.refuses("price", fleeting, reason.PublicationFailed)
	n.holds("GOOD", n.put("price", 1, plain))
	n.expectDiscards(discards{"subscriber_missed": 2})

	// Where no TOPIC says, a full multicast queue refuses the put as any full queue does.
	n.run("DEFINE QLOCAL(M) ADDRESS(T) ROUTING(MULTICAST) MAXDEPTH(0)")
	n.refuses("T", fleeting, reason.QueueFull)
	must(t, differs("dead letters", n.status(deadQueue).Depth, 0))
}

func retainedPublications(t *testing.T, c mesh) {
	n := c[0]
	n.retain("a/1", plain)
	first, second, fleeting := n.retain("a/1", plain), n.retain("a/2", red), n.retain("a/3", parcel{nonPersistent: true})
	n.published("a/1", 1, plain)
	n.retain("b", plain)
	n.subs("EARLY", "a/#")
	n.run("ALTER SUB(EARLY) PUBPRTY(1)")
	n.holds("EARLY", first, second, fleeting)
	n.restart()
	n.durable("d", "a/+").receives(slices.Concat(first, second))
	n.subscribe(n.connectAsOwner(), qmgr.Subscription{Address: "a/#", Selector: isRed}).receives(second)
	n.run("CLEAR TOPICSTR('a/#') CLRTYPE(RETAINED)")
	n.restart()
	n.shows("DISPLAY TPSTATUS('b')", "RETAINED(YES)")
	n.durable("late", "a/#").findsNothing()

	// More than one step's worth, which were put in a unit of work.
	var all []uint64
	unit, owner := n.Begin(), n.connectAsOwner()
	for i := range 600 {
		producer, err := owner.OpenProducerTo(fmt.Sprintf("many/%03d", i), qmgr.Multicast)
		must(t, err)
		serial, m := plain.message(t)
		m.Retain = true
		must(t, producer.PutIn(t.Context(), unit, m))
		producer.Close()
		all = append(all, serial)
	}
	n.shows("DISPLAY TPSTATUS('many/001')", "RETAINED(NO)")
	must(t, unit.Commit())
	n.durable("many", "many/#").receives(all)
}

func wildcardRights(t *testing.T, c mesh) {
	n := c[1]
	must(t, n.ChangeUser(qmgr.UserChange{Action: qmgr.AddUser, Name: "app", Password: "pw"}))
	grant := func(profile, rights string) string {
		return "SET AUTHREC PROFILE('" + profile + "') OBJTYPE(TOPIC) PRINCIPAL('app') AUTHADD(" + rights + ")"
	}
	n.run("DEFINE CHANNEL(APP) CHLTYPE(AMQP)", "SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT)", priceTopic, grant("PRICE", "SUB"), grant("**", "SUB"), grant("news.secret.**", "NONE"))
	app, err := n.Connect(t.Context(), qmgr.Login{Door: qmgr.DoorAMQP, Channel: "APP", Address: "127.0.0.1:1", User: "app", Password: "pw"}, nil)
	must(t, err)
	t.Cleanup(app.Close)
	news := n.subscribe(app, qmgr.Subscription{Address: "news.#"})
	c[0].awaitSubscribers("news.open", 1)
	for _, publisher := range c {
		publisher.published("news.secret.plans", 1, plain)
		news.receives(publisher.published("news.open", 1, plain))
	}
	n.shows("DISPLAY ROUTE('news.secret.plans')", "its user, app, may not subscribe")

	// A grant on a TOPIC covers what is below it, and only that.
	n.run("DELETE AUTHREC PROFILE('**') OBJTYPE(TOPIC) PRINCIPAL('app')")
	n.subscribe(app, qmgr.Subscription{Address: "price/+/apple"}).receives(n.published("price/fruit/apple", 1, plain))
	n.shows("DISPLAY ENTAUTH PRINCIPAL('app') OBJTYPE(TOPIC) OBJNAME('price/fruit')", "AUTHLIST(SUB)")
	prices := n.subscribe(app, qmgr.Subscription{Address: "price/#"})
	n.run("DEFINE TOPIC(PAY) TOPICSTR('price/pay') SUB(DISABLED)")
	n.published("price/pay/board", 1, plain)
	prices.receives(n.published("price/pear", 1, plain))
	_, err = app.Subscribe(qmgr.Subscription{Address: "#"})
	must(t, differs("subscribing above the grant", reason.Of(err), reason.NotAuthorized))
	_, err = app.OpenProducerTo("price/fruit", qmgr.Multicast)
	if reason.Of(err) != reason.NotAuthorized || !strings.Contains(err.Error(), "PROFILE('PRICE') OBJTYPE(TOPIC) PRINCIPAL('app') AUTHADD(PUB)") {
		t.Errorf("publishing with only SUB gave %v", err)
	}
}

func TestTopicsAcrossACluster(t *testing.T) {
	tell(t, []scenario{
		{"a publication crosses once, and waits for a member that is down", 2, with(strict), crossesOnce},
		{"SUBs hear other members only under a cluster topic", 2, nil, func(_ *testing.T, c mesh) {
			c[0].subs("S", "price/#")
			c[1].subs("S", "#")
			c[0].holds("S", c[0].published("price/1", 1, plain))
			c[0].run(priceTopic + " CLUSTER(C) DEFPRTY(3)")
			c[1].shows("DISPLAY TCLUSTER(PRICE)", "CLUSQMGR(N0)", "CLSTATE(ACTIVE)")
			c[1].shows("DISPLAY TPSTATUS('price/2')", "DEFPRTY(3)", "SUBCOUNT(2)")
			c[0].awaitSubscribers("price/2", 2)
			c[0].published("other", 1, plain)
			for _, publisher := range c {
				sent := publisher.put("price/2", 2, plain)
				c[0].holds("S", sent)
				c[1].holds("S", sent)
			}
			c[0].run("ALTER TOPIC(PRICE) PUBSCOPE(QMGR)")
			c[0].holds("S", c[0].put("price/3", 1, plain))
			c[0].shows("DISPLAY ROUTE('price/3')", "PUBSCOPE(QMGR)")
			c.only(1).expectToStay("S", 0)
		}},
		{"a DEST that is a cluster queue is routed by weight and rank", 3, with(strict), func(_ *testing.T, c mesh) {
			c[1].run(queueQ+" DEFBIND(OPEN)", "ALTER CHANNEL(TO.N1) CHLTYPE(CLUSRCVR) CLWLWGHT(75)")
			c[2].run(queueQ+" DEFBIND(OPEN)", "ALTER CHANNEL(TO.N2) CHLTYPE(CLUSRCVR) CLWLWGHT(25)")
			c[0].run("DEFINE SUB(S) TOPICSTR('t') DEST(Q)")
			c.settle()
			c[0].put("t", 100, plain)
			c.expect("Q", 0, 75, 25)
			c[2].run("ALTER QLOCAL(Q) CLWLRANK(9)")
			c.settle()
			c[0].put("t", 10, plain)
			c.expect("Q", 0, 75, 35)
		}},
		{"one full subscription holds up no other, and loses nothing", 2, nil, func(_ *testing.T, c mesh) {
			slow, quick := c[1].durable("slow", "t"), c[1].durable("quick", "t")
			c[1].run("ALTER QLOCAL('SUB.D..slow') MAXDEPTH(20)")
			c.settle()
			sent := c[0].published("t", 50, plain)
			quick.receives(sent)
			c[1].waits("SUB.D..slow@ FULL 30 0")
			for part := range slices.Chunk(sent, 10) {
				slow.receives(part)
				sent = append(sent, c[0].published("t", 1, plain)...)
			}
			slow.receives(sent[50:])
		}},
		{"a copy that crosses alone does not overtake those that wait for room", 2, with(strict), func(_ *testing.T, c mesh) {
			slow, leaves := c[1].durable("slow", "t"), c[1].durable("leaves", "t")
			c[1].run("ALTER QLOCAL('SUB.D..slow') MAXDEPTH(10)")
			c.settle()
			sent := c[0].published("t", 60, plain)
			leaves.receives(sent)
			leaves.close()
			c[1].run("DELETE QLOCAL('SUB.D..leaves')")
			c[0].awaitSubscribers("t", 1)
			c[0].waits()
			sent = append(sent, c[0].published("t", 10, plain)...)
			for part := range slices.Chunk(sent, 5) {
				slow.receives(part)
			}
		}},
		{"a subscription gets nothing of an earlier one of its name", 2, nil, func(_ *testing.T, c mesh) {
			c[1].durable("replaced", "t").close()
			stays := c[1].durable("stays", "t")
			c.settle()
			c[0].run("STOP CHANNEL(TO.N1)")
			sent := c[0].published("t", 3, plain)
			c[1].run("DELETE QLOCAL('SUB.D..replaced')")
			successor := c[1].durable("replaced", "t")
			c[0].run("START CHANNEL(TO.N1)")
			stays.receives(sent)
			successor.findsNothing()
			c[1].expectDiscards(discards{"unsubscribed": 3})
		}},
		{"a subscriber's copies stay in order as others come", 2, nil, func(t *testing.T, c mesh) {
			first := c[1].durable("first", "t")
			c.settle()
			c[0].run("STOP CHANNEL(TO.N1)")
			alone := c[0].published("t", 200, plain)
			second := c[1].durable("second", "t")
			c[0].awaitSubscribers("t", 2)
			together := c[0].published("t", 5, plain)
			c[0].run("START CHANNEL(TO.N1)")
			first.receives(slices.Concat(alone, together))
			second.receives(together)
			must(t, differs("dead letters", c[1].status(deadQueue).Depth, 0))
		}},
		{"what waits for a member that is removed becomes a dead letter", 2, nil, func(_ *testing.T, c mesh) {
			c[1].durable("d", "lasting/#")
			c[1].subscribe(c[1].connectAsOwner(), qmgr.Subscription{Address: "brief/#"})
			c.settle()
			c[0].run("STOP CHANNEL(TO.N1)")
			sent := c[0].published("lasting", 2, plain)
			c[0].published("brief", 3, plain)
			c[0].published("lasting", 1, parcel{ttl: time.Millisecond})
			c[0].expectDiscards(discards{"expired": 1})
			c[1].stop()
			c[0].run("RESET CLUSTER(C) QMNAME(N1) ACTION(FORCEREMOVE)")
			c[0].expectDiscards(discards{"expired": 1, "temporary_ended": 3})
			c[0].restart()
			c[0].attach(deadQueue, "_AMQ_ORIG_ADDRESS = 'lasting'").receives(sent)
		}},
	})
}

func crossesOnce(t *testing.T, c mesh) {
	publisher, host := c[0], c[1]
	publisher.run(priceTopic + " CLUSTER(C)")
	host.subs("S", "price/#")
	names := []string{"S"}
	for i, topic := range []string{"price/1", "price/1", "price/+", "#"} {
		host.durable(fmt.Sprint("d", i), topic).close()
		names = append(names, fmt.Sprint("SUB.D..d", i))
	}
	host.run("DEFINE QLOCAL(REDS) ADDRESS('price/1') ROUTING(MULTICAST) FILTER('color = ''red''')")
	publisher.awaitSubscribers("price/1", 6)
	live := publisher.put("price/1", 10, red)
	for _, name := range append(names, "REDS") {
		host.holds(name, live)
	}
	eventually(t, func() error { return differs("messages that crossed", publisher.sentTo(host), 10) })

	publisher.waits()
	publisher.lose(host)
	parked := publisher.put("price/1", 20, blue)
	large := publisher.put("price/1", 1, parcel{padding: 100_000})
	unit := publisher.Begin()
	staged := publisher.stage(unit, "price/1", 5)
	must(t, unit.Commit())
	publisher.restart()
	must(t, differs("parked", publisher.status(transmitQueue).Depth, 26))
	host.start()
	for _, name := range names {
		host.holds(name, parked, large, staged)
	}
	host.holds("REDS")
	host.holds(publicationsQueue)
}
