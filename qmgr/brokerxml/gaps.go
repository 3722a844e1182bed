package brokerxml

// unknownAdvice is for what is neither read, nor harmless, nor among the gaps.
const unknownAdvice = "Siding does not know it there; check its spelling and its place, and whether your applications depend on it"

// gaps are the settings that change what Artemis does, and that Siding does not act on. A name stands for an element,
// an attribute or a URL's option, and also for the same with default- in front.
var gaps = []struct {
	names string
	// sameAsSiding is the value with which Artemis behaves as Siding does, so that the setting is harmless.
	// Where it is blank, only an empty element is.
	sameAsSiding string
	advice       string
}{
	// Availability and storage.
	{"ha-policy", "", "this queue manager has no backup; run it as three instances with siding run --instance, as docs/replication.md shows, and do not import a backup's file"},
	{"network-check-list network-check-URL-list", "", "a queue manager that is cut off keeps running; replicate it, and only the side with a majority does"},
	{"persistence-enabled", "true", "persistent messages are stored and outlast a restart; send them as non-persistent if they must not"},
	{"store", "", "messages are kept in the queue manager's folder, never in a database; put that on a disk that lasts, and use siding backup"},
	{"journal-retention-directory", "", "a consumed message cannot be replayed; give the address a multicast queue that keeps a copy"},
	{"persist-delivery-count-before-delivery", "false", "a message that was being delivered at a crash may come again with the same count; have consumers check its id"},
	{"max-disk-usage min-disk-free", "-1", "puts are refused only when the disk is nearly full; to stop them sooner, set <max-size-bytes> with the policy FAIL or BLOCK"},
	{"global-max-size global-max-messages global-max-size-percent-of-jvm-max-memory", "-1",
		"no limit on all addresses together sets off <address-full-policy>; if a policy is not PAGE, give it <max-size-bytes> or <max-size-messages>"},
	{"graceful-shutdown-enabled", "false", "a stop does not wait for clients to leave; drain the member first, as docs/maintenance.md shows"},
	{"configuration-file-refresh-period", "-1", "the file is read only at a start; restart after a change, or make it in MQSC"},
	{"system-property-prefix", "", "no setting comes from a Java property; write such settings in the file"},

	// Links to other brokers.
	{"bridges", "", "nothing is forwarded; define a QREMOTE and a sender channel to the other queue manager, as docs/channels.md shows"},
	{"federations", "", "nothing is fetched from other brokers; put the queue managers in one cluster, with ON_DEMAND and a <redistribution-delay>"},
	{"broker-connections", "", "Siding connects to no AMQP broker; replace a mirror with replication, and the rest with channels or a client that relays"},
	{"connection-routers router", "", "clients are not redirected; give each the addresses of the members that it should use"},
	{"grouping-handler", "", "a group is pinned by the member where it is put, with no arbiter; send all of a group through one member"},
	{"broadcast-groups discovery-groups", "", "Siding does not discover members; use <static-connectors>, and give clients a list of addresses"},
	{"allow-direct-connections-only", "false", "every member connects to every other; see that each can reach all the others"},
	{"initial-connect-attempts reconnect-attempts initialConnectAttempts reconnectAttempts", "-1", "a member is tried for ever; remove one that will not return with RESET CLUSTER"},
	{"forward-when-no-consumers", "false", "<message-load-balancing> is given too, and replaces it; remove one of them"},
	{"scale-down-connector", "", "messages do not move at a stop; drain the member first, as docs/maintenance.md shows"},

	// Security.
	{"security-enabled", "true", "a client on the network always needs a user and rights; to admit one without a password, give the channel an MCAUSER and grant that rights"},
	{"cluster-user cluster-password", "", "members trust each other by cluster.key; copy that file to each host"},
	{"security-setting-plugin", "", "its rights are not read; write them as <security-setting> elements, or grant them with SET AUTHREC"},
	{"role-mapping", "", "a group is not mapped to others; put its users in each with siding user join"},
	{"securityDomain saslMechanisms saslLoginConfigScope", "", "a client logs in with a password or a certificate; add each with siding user add"},
	{"populate-validated-user", "false", "JMSXUserID is what the producer sent; set MSGCTX(JMS) on the consumers' channel to make it the true user"},
	{"reject-empty-validated-user", "false", "a message needs no user id; set CHCKUSER(REQUIRED) on the channel"},
	{"resource-limit-settings", "", "a user's connections and queues are not limited; set MAXINST on the channel"},
	{"keyStorePath keyStorePassword keyStoreType keyStoreProvider keyStoreAlias trustStorePath trustStorePassword trustStoreType trustStoreProvider", "",
		"key stores are not read; put server.crt, server.key and client-ca.crt in the queue manager's tls folder"},
	{"enabledProtocols enabledCipherSuites", "", "TLS 1.2 and later are offered; see that this meets your policy"},
	{"crlPath", "", "copy the list to the queue manager's tls folder, under a name that ends in .crl"},

	// Code that runs in the broker, and management.
	{"broker-plugins remoting-incoming-interceptors remoting-outgoing-interceptors connector-services", "", "no Java code runs in Siding; move what it does into the clients"},
	{"metrics metrics-plugin", "", "metrics have other names; scrape /metrics, as docs/monitoring.md shows"},
	{"jmx-management-enabled message-counter-enabled", "false", "there is no JMX; use MQSC or /metrics"},
	{"management-address management-notification-address", "", "no address takes management messages or sends notifications; use MQSC, over HTTP if need be"},

	// Connections.
	{"connection-ttl-override connectionTtl", "-1", "a silent client is ended after the channel's AMQPKA; set amqpIdleTimeout on the acceptor"},
	{"amqpIdleTimeout", "", "a silent client is ended after 60 seconds; write a number of milliseconds from 1 to 99999999"},
	{"connectionsAllowed", "-1", "write a number from 1 to 999999999"},
	{"anycastPrefix multicastPrefix", "", "write up to 64 characters, and give each ${property} a value"},
	{"autoStart", "true", "the port is opened; use STOP CHANNEL, or remove the acceptor"},
	{"amqpDuplicateDetection", "true", "duplicates are dropped whatever port they come by; set <id-cache-size> to 0 for their addresses"},
	{"transaction-timeout", "", "a transaction has no time limit; end the connection of one that hangs with STOP CONN"},
	{"amqp-use-core-subscription-naming", "false", "a subscription's queue is not named as a Core client's was; let subscribers make theirs anew"},

	// Addresses.
	{"literal-match-markers", "", "a match between the markers is not read; write the address's plain name"},
	{"temporary-queue-namespace", "", "a temporary queue's name starts with AMQ.; write its settings and rights for that"},
	{"queue-routing-type", "MULTICAST", "<default-address-routing-type> alone decides what a new name becomes; set that"},
	{"auto-create-jms-queues", "true", "the file has <auto-create-queues>, which replaces it; write that"},
	{"auto-create-jms-topics", "true", "write <auto-create-addresses>, which replaces it"},
	{"auto-delete-jms-queues", "true", "write <auto-delete-queues>, which replaces it"},
	{"auto-delete-created-queues", "false", "a declared queue stays; set AUTODEL(YES) on each that should not"},
	{"config-delete-queues config-delete-addresses", "OFF", "a queue that leaves the file stays, with its messages; remove it with DELETE QLOCAL"},
	{"retroactive-message-count", "0", "a new subscriber gets no earlier messages; declare its queue before they are sent"},
	{"enable-ingress-timestamp", "false", "there is no x-opt-ingress-time; read the annotation x-opt-siding-put-time"},
	{"page-limit-bytes page-limit-messages max-size-bytes-reject-threshold", "-1", "set <max-size-bytes> or <max-size-messages> instead, with the policy FAIL or DROP"},
	{"page-full-policy", "", "write it as <address-full-policy>, with <max-size-bytes> or <max-size-messages>"},

	// Queues.
	{"enabled", "true", "what it turns off stays on; remove that from the file"},
	{"purge-on-no-consumers", "false", "the queue keeps messages while it has no consumer; use a subscription that is not durable, or set <expiry-delay>"},
	{"non-destructive", "false", "a consumer removes what it gets; have it browse instead"},
	{"ring-size", "-1", "old messages do not make way for new ones; use a last-value queue, <expiry-delay> or <max-size-messages>"},
	{"max-consumers", "-1", `any number may consume; write max-consumers="1" on each queue that must have only one`},
	{"consumers-before-dispatch", "0", "delivery starts with the first consumer, which may get every group; start the consumers before the producers"},
	{"delay-before-dispatch", "-1", "delivery starts with the first consumer; start the consumers before the producers"},
	{"group-rebalance group-rebalance-pause-dispatch", "false", "a group stays with its consumer when another attaches; have producers close their groups with sequence -1"},
	{"group-first-key", "", "the first message of a group is not marked; have consumers note the groups that they have seen"},
	{"min-expiry-delay max-expiry-delay", "-1", "a message's own time to live stands; set it in the producer, and <expiry-delay> for messages with none"},
	{"message-expiry-scan-period", "30000", "a message expires when its time is up, without waiting for a scan or a consumer; give it a longer time to live if it must stay"},
	{"redelivery-collision-avoidance-factor", "0.0", "delays do not vary, so messages that fail together return together; see that consumers can take that"},
	{"slow-consumer-threshold", "-1", "a slow consumer is neither reported nor ended; watch MSGAGE in DISPLAY QSTATUS, and end it with STOP CONN"},
}
