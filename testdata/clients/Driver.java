// Drives Qpid JMS, and Spring's JmsTemplate over it, for the client stories.
//
// A JVM is slow to start, so one serves every story. Each story connects to the Unix socket that
// the argument names, and sends lines of JSON requests; each is answered by a line of JSON.
// cmd/siding/clients_test.go describes the requests. The JVM ends when its input does.

import jakarta.jms.*;
import java.io.*;
import java.net.*;
import java.nio.channels.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.*;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.*;
import org.apache.qpid.jms.JmsConnection;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.apache.qpid.jms.message.JmsMessage;
import org.apache.qpid.jms.provider.amqp.AmqpProvider;
import org.apache.qpid.proton.engine.EndpointState;
import org.apache.qpid.proton.engine.Receiver;
import org.json.JSONObject;
import org.springframework.jms.core.JmsTemplate;

public class Driver {
    static final long PATIENCE_MILLIS = 40_000;
    static final long REDRAIN_MILLIS = 2_000;
    static final ScheduledExecutorService TIMER = Executors.newSingleThreadScheduledExecutor();
    static final int INDIVIDUAL_ACKNOWLEDGE = 101;
    // The values of Qpid's JMS_AMQP_ACK_TYPE.
    static final Map<String, Integer> OUTCOMES = Map.of("accept", 1, "reject", 2, "release", 3, "fail", 4, "elsewhere", 5);
    static final List<Object> EVERY_TYPE = List.of(true, (byte) -8, (short) -16, -32, -1L << 62, 0.5f, 0.25, '\u00e9', "gr\u00f6\u00dfe");

    /** A connection, with its one session. */
    record Client(Connection connection, Session session) {}

    /** A producer, consumer or browser, and what closing it also ends. */
    record Link(Session session, AutoCloseable end, Destination temporary, String durableName) {}

    /** Threads that send numbers with failover, as an application that knows nothing of duplicates would. */
    static class Flood {
        final int stretch;
        final AtomicInteger last = new AtomicInteger();
        /** The sends that may begin, which keeps a story that is slow from having many. */
        final Semaphore allowed = new Semaphore(0);
        final Semaphore confirmed = new Semaphore(0);
        final List<FutureTask<Void>> senders = new ArrayList<>();
        volatile boolean ending;

        Flood(JSONObject r) {
            stretch = r.optInt("stretch", 100);
            allowed.release(10 * stretch);
            var url = failoverURL(r);
            for (int i = 0; i < r.getInt("threads"); i++) {
                var sender = new FutureTask<Void>(() -> send(url, r.getString("address"), r.has("transacted")), null);
                senders.add(sender);
                new Thread(sender).start();
            }
        }

        void send(String url, String address, boolean transacted) {
            try (var context = new JmsConnectionFactory(url).createContext(transacted ? JMSContext.SESSION_TRANSACTED : JMSContext.AUTO_ACKNOWLEDGE)) {
                var producer = context.createProducer();
                for (allowed.acquireUninterruptibly(); !ending; allowed.acquireUninterruptibly()) {
                    var number = Integer.toString(last.incrementAndGet());
                    do {
                        producer.send(context.createQueue(address), number);
                    } while (transacted && !committed(context));
                    confirmed.release();
                }
            }
        }

        static boolean committed(JMSContext context) {
            try {
                context.commit();
                return true;
            } catch (TransactionRolledBackRuntimeException e) {
                return false;
            }
        }

        void progress() throws Exception {
            confirmed.drainPermits();
            allowed.release(10 * stretch);
            if (!confirmed.tryAcquire(stretch, PATIENCE_MILLIS, TimeUnit.MILLISECONDS)) {
                throw new TimeoutException("the sends have stopped");
            }
        }

        /** Returns the last number, or throws what a sender did. */
        String ebb() throws Exception {
            ending = true;
            allowed.release(senders.size());
            for (var sender : senders) {
                sender.get(PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
            }
            return last.toString();
        }
    }

    /** A service with failover and the default prefetch, which gets each message and puts it to another queue in one transaction. */
    static class Forwarder {
        final FutureTask<Void> task;
        volatile boolean ending;

        Forwarder(JSONObject r) {
            task = new FutureTask<>(() -> {
                try (var context = new JmsConnectionFactory(failoverURL(r)).createContext(JMSContext.SESSION_TRANSACTED)) {
                    var consumer = context.createConsumer(context.createQueue(r.getString("address")));
                    while (!ending) {
                        var message = consumer.receive(50);
                        if (message != null) {
                            context.createProducer().send(context.createQueue(r.getString("to")), message);
                            Flood.committed(context); // if not, the message comes again
                        }
                    }
                }
            }, null);
            new Thread(task).start();
        }

        /** Throws what the service did. */
        void retire() throws Exception {
            ending = true;
            task.get(PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    static String failoverURL(JSONObject r) {
        var servers = new ArrayList<String>();
        for (var host : r.optString("hosts", "127.0.0.1").split(",")) {
            for (var port : r.getString("port").split(",")) {
                servers.add("amqp://" + host + ":" + port);
            }
        }
        return "failover:(" + String.join(",", servers) + ")?failover.maxReconnectDelay=50&failover.warnAfterReconnectAttempts=-1";
    }

    final Map<String, Forwarder> forwarders = new HashMap<>();
    final Map<String, Flood> floods = new HashMap<>();
    final Map<String, Client> clients = new HashMap<>();
    final Map<String, Link> links = new HashMap<>();
    final Map<String, Enumeration<?>> browsing = new HashMap<>();
    final Map<String, JmsTemplate> templates = new HashMap<>();
    /** The JMSReplyTo of the latest message received. */
    Destination latestReplyTo;
    /** The connections on which a drain is repeated until it is answered. */
    final List<AmqpProvider> redraining = new CopyOnWriteArrayList<>();

    public static void main(String[] args) throws IOException {
        var listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(args[0]));
        new Thread(() -> {
            try {
                while (true) {
                    var story = listener.accept();
                    new Thread(() -> new Driver().serve(story)).start();
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }).start();
        System.out.println("ready");
        System.in.readAllBytes();
        System.exit(0);
    }

    void serve(SocketChannel story) {
        var requests = new BufferedReader(Channels.newReader(story, StandardCharsets.UTF_8));
        try (var answers = new PrintWriter(Channels.newWriter(story, StandardCharsets.UTF_8), true)) {
            requests.lines().map(JSONObject::new).forEach(request -> answers.println(answer(request)));
        }
    }

    JSONObject answer(JSONObject request) {
        var repeating = TIMER.scheduleWithFixedDelay(() -> redraining.forEach(Driver::redrain), REDRAIN_MILLIS, REDRAIN_MILLIS, TimeUnit.MILLISECONDS);
        try {
            return new JSONObject().put("Text", act(request.getString("Verb"), request.getString("Name"), request.getJSONObject("With")));
        } catch (Exception e) {
            // The other libraries give the AMQP condition first.
            var text = e.toString().replaceFirst("(?s)(.*) \\[condition = (\\S+)\\].*", "$2: $1");
            return new JSONObject().put("Error", text);
        } finally {
            repeating.cancel(false);
        }
    }

    static void redrain(AmqpProvider provider) {
        var active = EnumSet.of(EndpointState.ACTIVE);
        provider.scheduleExecuteAndPump(() -> {
            for (var link = provider.getProtonConnection().linkHead(active, active); link != null; link = link.next(active, active)) {
                if (link instanceof Receiver receiver && receiver.draining()) {
                    receiver.drain(0);
                }
            }
        });
    }

    static AmqpProvider provider(Connection connection) throws ReflectiveOperationException {
        var field = JmsConnection.class.getDeclaredField("provider");
        field.setAccessible(true);
        return (AmqpProvider) field.get(connection);
    }

    String act(String verb, String name, JSONObject r) throws Exception {
        switch (verb) {
            case "connect" -> connect(name, r);
            case "disconnect" -> disconnect(clients.remove(name).connection);
            case "vanish" -> vanish();
            case "commit" -> clients.get(name).session.commit();
            case "rollback" -> clients.get(name).session.rollback();
            case "recover" -> clients.get(name).session.recover();
            case "template" -> template(name, r);
            case "detach" -> links.remove(name).end.close();
            case "close" -> close(links.remove(name));
            case "send" -> send(name, r);
            case "flood" -> floods.put(name, new Flood(r));
            case "forward" -> forwarders.put(name, new Forwarder(r));
            case "retire" -> forwarders.remove(name).retire();
            case "progress" -> floods.get(name).progress();
            case "ebb" -> {
                return floods.remove(name).ebb();
            }
            case "sender", "receiver" -> {
                return attach(verb, name, r);
            }
            case "receive" -> {
                return describe(receive(name, r), r);
            }
            default -> throw new IllegalArgumentException("Qpid JMS cannot " + verb);
        }
        return "";
    }

    static JmsConnectionFactory factory(JSONObject r, String options) throws Exception {
        var url = (r.has("ca") ? "amqps" : "amqp") + "://127.0.0.1:" + r.getString("port") + "?" + options;
        var factory = new JmsConnectionFactory(r.optString("user", null), r.optString("password", null), url);
        if (r.has("container")) {
            factory.setClientID(r.getString("container"));
        }
        if (r.has("ca")) {
            factory.setSslContext(tls(r));
        }
        return factory;
    }

    void connect(String name, JSONObject r) throws Exception {
        // Without prefetch, each receive asks for one message, as the other drivers do.
        var options = "jms.prefetchPolicy.all=" + r.optInt("prefetch") + "&jms.validateSelector=false";
        if (r.optInt("prefetch") > 0) {
            // A wait that runs out must not drain, which would change whose turn it is.
            options += "&jms.receiveLocalOnly=true";
        }
        var connection = factory(r, r.optString("options", options)).createConnection();
        try {
            connection.start();
        } catch (JMSException e) {
            connection.close();
            throw e;
        }
        var mode = r.has("transacted") ? Session.SESSION_TRANSACTED : r.has("clientack") ? Session.CLIENT_ACKNOWLEDGE : INDIVIDUAL_ACKNOWLEDGE;
        clients.put(name, new Client(connection, connection.createSession(mode)));
        if (r.has("redrain")) {
            redraining.add(provider(connection));
        }
    }

    void disconnect(Connection connection) throws Exception {
        redraining.remove(provider(connection));
        connection.close();
    }

    void template(String name, JSONObject r) throws Exception {
        var template = new JmsTemplate(factory(r, r.optString("options")));
        template.setDefaultDestinationName(r.getString("address"));
        templates.put(name, template);
    }

    /** Cuts every connection's socket, as the death of the process would. */
    void vanish() throws Exception {
        for (var client : clients.values()) {
            provider(client.connection).getTransport().close();
        }
    }

    static SSLContext tls(JSONObject r) throws Exception {
        var store = KeyStore.getInstance("JKS");
        store.load(null, null);
        store.setCertificateEntry("ca", certificate(r.getString("ca")));
        var password = new char[0];
        if (r.has("cert")) {
            var der = Base64.getMimeDecoder().decode(Files.readString(Path.of(r.getString("key"))).replaceAll("-----.*-----", ""));
            var own = certificate(r.getString("cert"));
            var key = KeyFactory.getInstance(own.getPublicKey().getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(der));
            store.setKeyEntry("own", key, password, new Certificate[] {own});
        }
        var keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(store, password);
        var trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(store);
        var context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        return context;
    }

    static Certificate certificate(String file) throws Exception {
        return CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(Files.readAllBytes(Path.of(file))));
    }

    String attach(String verb, String name, JSONObject r) throws JMSException {
        var session = clients.get(r.getString("on")).session;
        var capabilities = List.of(r.optString("capabilities").split(","));
        Destination destination = null;
        if (r.has("dynamic")) {
            destination = capabilities.contains("temporary-topic") ? session.createTemporaryTopic() : session.createTemporaryQueue();
        } else if (r.has("address")) {
            var address = r.getString("address");
            destination = capabilities.contains("topic") ? session.createTopic(address) : session.createQueue(address);
        }
        // Qpid JMS itself adds the "|" and what follows it.
        var subscription = r.optString("name", name).split("\\|")[0];
        var selector = r.optString("selector", null);
        AutoCloseable end;
        if (verb.equals("sender")) {
            end = session.createProducer(destination);
        } else if (r.has("browse")) {
            var browser = session.createBrowser((jakarta.jms.Queue) destination, selector);
            browsing.put(name, browser.getEnumeration());
            end = browser;
        } else if (capabilities.contains("shared") && r.has("durable")) {
            end = session.createSharedDurableConsumer((Topic) destination, subscription, selector);
        } else if (capabilities.contains("shared")) {
            end = session.createSharedConsumer((Topic) destination, subscription, selector);
        } else if (r.has("durable")) {
            end = session.createDurableConsumer((Topic) destination, subscription, selector, r.has("nolocal"));
        } else {
            end = session.createConsumer(destination, selector, r.has("nolocal"));
        }
        links.put(name, new Link(session, end, r.has("dynamic") ? destination : null, r.has("durable") ? subscription : null));
        return Objects.toString(destination, "");
    }

    static void close(Link link) throws Exception {
        link.end.close();
        if (link.temporary instanceof TemporaryQueue queue) {
            queue.delete();
        }
        if (link.durableName != null) {
            link.session.unsubscribe(link.durableName);
        }
    }

    void send(String name, JSONObject r) throws JMSException {
        if (templates.containsKey(name)) {
            templates.get(name).send(session -> compose(session, r));
            return;
        }
        var link = links.get(name);
        var producer = (MessageProducer) link.end;
        producer.setDeliveryMode(r.has("nonpersistent") ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT);
        producer.setPriority(r.optInt("priority", Message.DEFAULT_PRIORITY));
        producer.setTimeToLive(r.optLong("ttl"));
        producer.setDeliveryDelay(r.optLong("delay"));
        if (r.has("answering")) {
            producer.send(latestReplyTo, compose(link.session, r));
        } else if (r.has("to")) {
            producer.send(link.session.createQueue(r.getString("to")), compose(link.session, r));
        } else {
            producer.send(compose(link.session, r));
        }
    }

    static Message withBody(Session session, String kind, String text) throws JMSException {
        switch (kind) {
            case "bytes" -> {
                var message = session.createBytesMessage();
                message.writeBytes(text.getBytes(StandardCharsets.UTF_8));
                return message;
            }
            case "map" -> {
                var message = session.createMapMessage();
                message.setString("text", text);
                return message;
            }
            case "stream" -> {
                var message = session.createStreamMessage();
                message.writeString(text);
                return message;
            }
            case "object" -> {
                return session.createObjectMessage(text);
            }
            case "plain" -> {
                return session.createMessage();
            }
            default -> {
                return session.createTextMessage(text);
            }
        }
    }

    Message compose(Session session, JSONObject r) throws JMSException {
        var text = r.optString("body").repeat(r.optInt("copies", 1));
        var message = r.has("typed") ? session.createObjectMessage(new ArrayList<>(EVERY_TYPE)) : withBody(session, r.optString("kind"), text);
        message.setJMSCorrelationID(r.optString("correlation", null));
        message.setJMSType(r.optString("subject", null));
        if (r.has("sequence")) {
            message.setIntProperty("JMSXGroupSeq", r.getInt("sequence"));
        }
        for (var key : r.keySet()) {
            if (key.startsWith("property.")) {
                message.setStringProperty(key.substring("property.".length()), r.getString(key));
            } else if (key.startsWith("int.")) {
                message.setIntProperty(key.substring("int.".length()), r.getInt(key));
            }
        }
        if (r.has("replylink")) {
            message.setJMSReplyTo(links.get(r.getString("replylink")).temporary);
        }
        if (r.has("reply")) {
            message.setJMSReplyTo(session.createQueue(r.getString("reply")));
        }
        for (var property : Map.of("group", "JMSXGroupID", "colour", "colour").entrySet()) {
            if (r.has(property.getKey())) {
                message.setStringProperty(property.getValue(), r.getString(property.getKey()));
            }
        }
        return message;
    }

    Message receive(String name, JSONObject r) throws JMSException {
        if (templates.containsKey(name)) {
            var template = templates.get(name);
            template.setReceiveTimeout(r.has("now") ? JmsTemplate.RECEIVE_TIMEOUT_NO_WAIT : PATIENCE_MILLIS);
            return template.receive();
        }
        var link = links.get(name);
        if (!(link.end instanceof MessageConsumer consumer)) {
            return browsing.get(name).hasMoreElements() ? (Message) browsing.get(name).nextElement() : null;
        }
        var message = r.has("now") ? consumer.receiveNoWait() : consumer.receive(r.optLong("wait", PATIENCE_MILLIS));
        if (message != null) {
            latestReplyTo = message.getJMSReplyTo();
        }
        var outcome = r.optString("outcome", "accept");
        if (message != null && !outcome.equals("hold") && !link.session.getTransacted()) {
            message.setIntProperty("JMS_AMQP_ACK_TYPE", OUTCOMES.get(outcome));
            message.acknowledge();
        }
        return message;
    }

    static String describe(Message message, JSONObject r) throws JMSException {
        if (message == null) {
            return "empty";
        }
        var body = message instanceof StreamMessage stream ? stream.readString() : message.getBody(Object.class);
        if (body instanceof byte[] bytes) {
            body = new String(bytes, StandardCharsets.UTF_8);
        }
        if (r.has("show")) {
            var shown = new StringBuilder(EVERY_TYPE.equals(body) ? "typed" : Objects.toString(body, "none"));
            for (var field : r.getString("show").split(",")) {
                if (field.endsWith("?")) {
                    shown.append(" " + field + "=" + (field(message, field.substring(0, field.length() - 1)) != null));
                } else if (!field.isEmpty()) {
                    shown.append(" " + field + "=" + Objects.toString(field(message, field), "none"));
                }
            }
            return shown.toString();
        }
        var text = "%s count=%d priority=%d group=%s reply=%s".formatted(
            EVERY_TYPE.equals(body) ? "typed" : body, message.getIntProperty("JMSXDeliveryCount") - 1, message.getJMSPriority(),
            Objects.toString(message.getStringProperty("JMSXGroupID"), ""), Objects.toString(message.getJMSReplyTo(), ""));
        if (r.has("property")) {
            text += " %s=%s".formatted(r.getString("property"), message.getObjectProperty(r.getString("property")));
        }
        if (r.has("annotation")) {
            text += " %s=%s".formatted(r.getString("annotation"), ((JmsMessage) message).getFacade().getTracingAnnotation(r.getString("annotation")));
        }
        return text;
    }

    static Object field(Message message, String name) throws JMSException {
        return switch (name) {
            case "kind" -> message.getClass().getSimpleName();
            case "count" -> message.getIntProperty("JMSXDeliveryCount") - 1;
            case "redelivered" -> message.getJMSRedelivered();
            case "priority" -> message.getJMSPriority();
            case "durable" -> message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT;
            case "group" -> message.getStringProperty("JMSXGroupID");
            case "sequence" -> message.getObjectProperty("JMSXGroupSeq");
            case "to" -> message.getJMSDestination();
            case "reply" -> message.getJMSReplyTo();
            case "correlation" -> message.getJMSCorrelationID();
            case "subject" -> message.getJMSType();
            case "expiry" -> message.getJMSExpiration() == 0 ? null : message.getJMSExpiration();
            default -> name.startsWith("@") ? ((JmsMessage) message).getFacade().getTracingAnnotation(name.substring(1)) : message.getObjectProperty(name);
        };
    }
}
