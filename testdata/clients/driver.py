"""Drives Qpid Proton for the client stories.

Each line of input is a JSON request, and is answered by a line of JSON.
cmd/siding/clients_test.go describes the requests.
"""
import json
import sys
import uuid

import proton
from proton import Delivery, Described, Link, Message, SSLDomain, Terminus, symbol
from proton.handlers import TransactionHandler
from proton.reactor import Container, Copy, DurableSubscription, Filter, LinkOption, Selector
from proton.utils import BlockingConnection

PATIENCE = 40
connections, links, transactions = {}, {}, {}
# The credit that each receiver of a connection is given in advance.
prefetches = {}
# The connections on which a drain is repeated, after so many seconds, until it is answered.
redraining, REDRAIN_AFTER = set(), 2
# The reply-to of the latest message received.
latest_reply_to = None

EVERY_TYPE = [
    None, True, proton.ubyte(200), proton.ushort(60000), proton.uint(2**31), proton.ulong(2**63),
    proton.byte(-8), proton.short(-16), proton.int32(-32), -2**62, proton.float32(0.5), 0.25,
    proton.decimal32(7), proton.decimal64(8), proton.decimal128(b"0123456789abcdef"), proton.char("é"),
    proton.timestamp(1700000000000), uuid.UUID(int=5), b"\x00\xff", "größe", symbol("symbol"),
    {"key": [1, 2]}, proton.Array(proton.UNDESCRIBED, proton.Data.INT, proton.int32(1)),
    proton.Described(symbol("x:y"), "z"),
]


class Capabilities(LinkOption):
    def __init__(self, names):
        self.names = [symbol(name) for name in names.split(",")]

    def apply(self, link):
        terminus = link.target if link.is_sender else link.source
        terminus.capabilities.put_object(proton.Array(proton.UNDESCRIBED, proton.Data.SYMBOL, *self.names))


class DynamicTarget(LinkOption):
    def apply(self, link):
        link.target.dynamic = True


class ConsumerPriority(LinkOption):
    def __init__(self, priority):
        self.priority = proton.int32(int(priority))

    def apply(self, link):
        link.properties = {symbol("priority"): self.priority}


class SettleSecond(LinkOption):
    def apply(self, link):
        link.rcv_settle_mode = Link.RCV_SECOND


class Unit(TransactionHandler):
    """A transaction, and what was last heard of it."""

    def __init__(self, connection):
        self.connection, self.state = connection, None
        self.transaction = connection.container.declare_transaction(connection.conn, handler=self)

    def on_transaction_declared(self, event):
        self.state = "declared"

    def on_transaction_committed(self, event):
        self.state = "committed"

    def on_transaction_aborted(self, event):
        self.state = "rolled back"

    def on_transaction_commit_failed(self, event):
        self.state = event.delivery.remote.condition

    on_transaction_declare_failed = on_transaction_commit_failed

    def outcome(self):
        self.connection.wait(lambda: self.state is not None)
        state, self.state = self.state, None
        if not isinstance(state, str):
            raise RuntimeError(f"{state.name}: {state.description}")
        return state


def connect(name, r):
    container, options = Container(), {}
    container.container_id = r.get("container", name + str(uuid.uuid4()))
    if "ca" in r:
        domain = options["ssl_domain"] = SSLDomain(SSLDomain.MODE_CLIENT)
        domain.set_trusted_ca_db(r["ca"])
        domain.set_peer_authentication(SSLDomain.VERIFY_PEER_NAME)
        options["sni"] = "localhost"
        if "cert" in r:
            domain.set_credentials(r["cert"], r["key"], None)
    if "user" in r:
        options.update(user=r["user"], password=r["password"], allowed_mechs="PLAIN", allow_insecure_mechs=True)
    else:
        options["allowed_mechs"] = "EXTERNAL" if "cert" in r else "ANONYMOUS"
    url = f"{'amqps' if 'ca' in r else 'amqp'}://127.0.0.1:{r['port']}"
    connections[name] = BlockingConnection(url, timeout=PATIENCE, container=container, **options)
    prefetches[connections[name]] = int(r.get("prefetch", 0))
    if "redrain" in r:
        redraining.add(connections[name])


def disconnect(name, r):
    connections.pop(name).close()


def link_options(r):
    return [Capabilities(r["capabilities"])] if "capabilities" in r else []


def attached(name, link, terminus):
    # A refusal is an attach with no terminus, and then a detach, which raises.
    link.connection.wait(lambda: terminus.type != Terminus.UNSPECIFIED)
    links[name] = link
    return terminus.address


def sender(name, r):
    options = link_options(r) + ([DynamicTarget()] if "dynamic" in r else [])
    link = connections[r["on"]].create_sender(r.get("address"), name=name, options=options)
    return attached(name, link, link.remote_target)


def receiver(name, r):
    options = link_options(r)
    if "selector" in r:
        options.append(Selector(r["selector"]))
    if "browse" in r:
        options.append(Copy())
    if "durable" in r:
        options.append(DurableSubscription())
    if "nolocal" in r:
        options.append(Filter({symbol("no-local"): Described(symbol("apache.org:no-local-filter:list"), [])}))
    if "priority" in r:
        options.append(ConsumerPriority(r["priority"]))
    if "second" in r:
        options.append(SettleSecond())
    link = connections[r["on"]].create_receiver(
        r.get("address"), credit=0, dynamic="dynamic" in r, name=r.get("name", name), options=options)
    address = attached(name, link, link.remote_source)
    prefetch(link)
    return address


def prefetch(link):
    if prefetches[link.connection]:
        link.flow(prefetches[link.connection])
        flush(link.connection)


def credit(name, r):
    flush(links[name].connection)
    return "some" if links[name].credit else "none"


def settlemode(name, r):
    return "second" if links[name].remote_rcv_settle_mode == Link.RCV_SECOND else "first"


def detach(name, r):
    link = links.pop(name)
    link.link.detach()
    flush(link.connection)


def close(name, r):
    links.pop(name).close()


def prefixed(r, prefix):
    return {key.removeprefix(prefix): value for key, value in r.items() if key.startswith(prefix)}


def annotation_value(text):
    kind, _, number = text.partition(":")
    return {"byte": proton.byte, "long": int}[kind](int(number)) if number else text


def compose(r):
    message = Message(
        body=EVERY_TYPE if "typed" in r else r["body"], durable=True, priority=int(r.get("priority", 4)),
        ttl=int(r.get("ttl", 0)) / 1000, address=r.get("to"), reply_to=r.get("reply"), group_id=r.get("group"))
    message.correlation_id, message.subject = r.get("correlation"), r.get("subject")
    if "sequence" in r:
        message.group_sequence = int(r["sequence"]) % 2**32
    if "replylink" in r:
        message.reply_to = links[r["replylink"]].remote_source.address
    if "answering" in r:
        message.address = latest_reply_to
    properties = prefixed(r, "property.") | {key: proton.int32(int(value)) for key, value in prefixed(r, "int.").items()}
    properties |= {key: int(value) for key, value in prefixed(r, "long.").items()}
    if "colour" in r:
        properties["colour"] = r["colour"]
    annotations = {symbol(key): annotation_value(value) for key, value in prefixed(r, "@").items()}
    if "delay" in r:
        annotations[symbol("x-opt-delivery-delay")] = int(r["delay"])
    message.properties, message.annotations = properties or None, annotations or None
    if "hop" in r:
        message.instructions = {symbol("x-opt-hop"): r["hop"]}
    return message


def send(name, r):
    link, message = links[name], compose(r)
    if "in" in r:
        delivery = transactions[r["in"]].transaction.send(link.link, message)
        link.connection.wait(lambda: delivery.settled)
        outcome = delivery.remote.data[1]
        if outcome.descriptor != Delivery.ACCEPTED:
            raise RuntimeError(repr(outcome))
        return
    delivery = link.send(message, error_states=[])
    if delivery.remote_state != Delivery.ACCEPTED:
        raise RuntimeError(f"{delivery.remote.condition.name}: {delivery.remote.condition.description}")


def drain(link, more_credit):
    def drained():
        return link.credit == 0 and not link.queued

    link.drain(more_credit)
    while link.connection in redraining and not drained():
        try:
            link.connection.wait(drained, timeout=REDRAIN_AFTER)
        except proton.Timeout:
            link.drain(0)
    link.connection.wait(drained)
    link.link.drain_mode = False


def fetch(link, r):
    """Returns once the link has a message, or with "now" or "wait" once it is not to have one."""
    prefetching = prefetches[link.connection] > 0
    if prefetching and link.fetcher.has_message:
        return
    if "now" in r:
        drain(link, 0 if prefetching else 1)
        prefetch(link)
        return
    if not prefetching and not ("wait" in r and link.credit):
        link.flow(int(r.get("credit", 1)))
    try:
        link.connection.wait(lambda: link.fetcher.has_message, timeout=int(r.get("wait", 1000 * PATIENCE)) / 1000)
    except proton.Timeout:
        if "wait" not in r:
            raise


def receive(name, r):
    global latest_reply_to
    link = links[name]
    fetch(link, r)
    if not link.fetcher.has_message:
        return "empty"
    message, delivery = link.fetcher.incoming.popleft()
    latest_reply_to = message.reply_to
    if "in" in r:
        transactions[r["in"]].transaction.accept(delivery)
    else:
        settle(delivery, r.get("outcome", "accept"))
    flush(link.connection)
    body = "typed" if repr(message.body) == repr(EVERY_TYPE) else message.body
    if isinstance(body, bytes):
        body = body.decode()
    if "show" in r:
        return " ".join([str(body)] + [f"{field}={show(message, field)}" for field in r["show"].split(",") if field])
    return (f"{body} count={message.delivery_count} priority={message.priority} "
            f"group={message.group_id or ''} reply={message.reply_to or ''}")


def show(message, field):
    name = field.removesuffix("?")
    fields = {
        "count": message.delivery_count, "priority": message.priority, "durable": message.durable,
        "group": message.group_id, "sequence": message.group_sequence, "to": message.address, "reply": message.reply_to,
        "correlation": message.correlation_id, "subject": message.subject, "expiry": message.expiry_time or message.ttl or None,
        "hop": (message.instructions or {}).get("x-opt-hop"),
    }
    annotations = {"@" + key: value for key, value in (message.annotations or {}).items()}
    value = (dict(message.properties or {}) | annotations | fields).get(name)
    if name != field:
        value = value is not None
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return int(value) if isinstance(value, int) else value


def settle(delivery, outcome):
    if outcome == "hold":
        return
    delivery.local.failed = outcome == "fail"
    delivery.local.undeliverable = outcome == "elsewhere"
    states = {"accept": Delivery.ACCEPTED, "release": Delivery.RELEASED, "reject": Delivery.REJECTED}
    delivery.update(states.get(outcome, Delivery.MODIFIED))
    delivery.settle()


def flush(connection):
    """Returns once the queue manager has read all that was sent: it answers frames in order."""
    session = connection.conn.session()
    session.open()
    connection.wait(lambda: session.state & proton.Endpoint.REMOTE_ACTIVE)
    session.close()
    connection.wait(lambda: session.state & proton.Endpoint.REMOTE_CLOSED)


def begin(name, r):
    transactions[name] = Unit(connections[r["on"]])
    return transactions[name].outcome()


def commit(name, r):
    transactions[name].transaction.commit()
    return transactions[name].outcome()


def rollback(name, r):
    transactions[name].transaction.abort()
    return transactions[name].outcome()


VERBS = {f.__name__: f for f in (
    connect, disconnect, sender, receiver, credit, settlemode, detach, close, send, receive, begin, commit, rollback)}

for line in sys.stdin:
    request = json.loads(line)
    try:
        answer = {"Text": VERBS[request["Verb"]](request["Name"], request["With"]) or ""}
    except (proton.ProtonException, RuntimeError) as error:
        answer = {"Error": str(error) or repr(error)}
    print(json.dumps(answer), flush=True)
