package brokerxml

import "strings"

// harmlessSettings lists, for each parent, the elements and attributes that tune how Artemis does its
// work. Whatever their values, no client can tell that they are left out.
var harmlessSettings = map[string][]string{
	"core": strings.Fields(`name internal-naming-prefix resolve-protocols log-delegate-factory-class-name password-codec mask-password
		scheduled-thread-pool-max-size thread-pool-max-size async-connection-execution-enabled graceful-shutdown-timeout

		journal-directory journal-type journal-datasync journal-buffer-timeout journal-buffer-size journal-device-block-size
		journal-sync-transactional journal-sync-non-transactional journal-file-size journal-min-files journal-pool-files
		journal-compact-percentage journal-compact-min-files journal-max-io journal-file-open-timeout journal-lock-acquisition-timeout
		create-journal-dir log-journal-write-rate bindings-directory create-bindings-dir node-manager-lock-directory max-redelivery-records
		paging-directory page-max-concurrent-io read-whole-page page-sync-timeout large-messages-directory large-message-sync

		security-invalidation-interval authentication-cache-size authorization-cache-size
		connection-ttl-check-interval transaction-timeout-scan-period message-expiry-thread-priority address-queue-scan-period disk-scan-period
		server-dump-interval memory-warning-threshold memory-measure-interval
		critical-analyzer critical-analyzer-timeout critical-analyzer-check-period critical-analyzer-policy
		network-check-period network-check-timeout network-check-NIC network-check-ping-command network-check-ping6-command

		jmx-domain jmx-use-broker-name message-counter-sample-period message-counter-max-day-history suppress-session-notifications
		view-permission-method-match-pattern management-message-rbac management-rbac-prefix
		mqtt-session-scan-interval mqtt-session-state-persistence-timeout
		mirror-ack-manager-queue-attempts mirror-ack-manager-page-attempts mirror-ack-manager-retry-delay
		mirror-ack-manager-warn-unacked mirror-page-transaction`),

	"address-setting": strings.Fields(`page-size-bytes page-max-cache-size max-read-page-messages max-read-page-bytes
		prefetch-page-messages prefetch-page-bytes initial-queue-buffer-size default-consumer-window-size
		message-counter-history-day-limit management-browse-page-size management-message-attribute-size-limit enable-metrics
		slow-consumer-threshold-measurement-unit slow-consumer-check-period slow-consumer-policy config-delete-diverts
		auto-delete-addresses auto-delete-addresses-delay auto-delete-addresses-skip-usage-check auto-delete-jms-topics
		auto-delete-queues-skip-usage-check`),

	"cluster-connection": strings.Fields(`check-period connection-ttl min-large-message-size call-timeout call-failover-timeout
		retry-interval retry-interval-multiplier max-retry-interval use-duplicate-detection confirmation-window-size producer-window-size
		notification-interval notification-attempts topology-scanner-attempts client-id`),

	"queue": {"user"},
	"jms":   {"jmx-domain"},
}

// harmlessOptions are the same among the options in the URL of an acceptor or a cluster connection.
var harmlessOptions = strings.Fields(`tcpSendBufferSize tcpReceiveBufferSize tcpNoDelay useEpoll useKQueue remotingThreads nioRemotingThreads
	writeBufferLowWaterMark writeBufferHighWaterMark batchDelay directDeliver backlog sslProvider
	amqpCredits amqpLowCredits amqpMinLargeMessageSize supportAdvisory suppressInternalManagementObjects

	clientFailureCheckPeriod connectionTTL minLargeMessageSize callTimeout callFailoverTimeout retryInterval retryIntervalMultiplier
	maxRetryInterval duplicateDetection confirmationWindowSize producerWindowSize clusterNotificationInterval clusterNotificationAttempts`)
