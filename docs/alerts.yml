# Example alert rules for Prometheus. They expect the scrape job to be named siding.
groups:
  - name: siding
    rules:
      - alert: SidingDown
        expr: up{job="siding"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the monitor's login"

      - alert: SidingMessagesParked
        expr: sum by (qmgr, destination, queue, why) (siding_lane_parked_messages) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} messages for {{ $labels.queue }} are parked on {{ $labels.qmgr }}: {{ $labels.why }}"
          action: "siding doctor {{ $labels.qmgr }}"

      - alert: SidingMessagesUnresolved
        expr: siding_lane_unresolved_messages > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.qmgr }} cannot learn whether {{ $value }} messages reached {{ $labels.destination }}"
          action: "RESOLVE CHANNEL({{ $labels.channel }}) with ACTION(COMMIT) or ACTION(BACKOUT)"

      - alert: SidingChannelRetrying
        expr: siding_channel_state{state="RETRYING"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Channel {{ $labels.channel }} of {{ $labels.qmgr }} cannot run"
          action: "DISPLAY CHSTATUS({{ $labels.channel }}) LASTERR"

      - alert: SidingChannelStopped
        expr: siding_channel_state{state="STOPPED"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Channel {{ $labels.channel }} of {{ $labels.qmgr }} is stopped, and will not start by itself"
          action: "START CHANNEL({{ $labels.channel }})"

      - alert: SidingQueueNearlyFull
        expr: siding_queue_depth > 0.8 * siding_queue_max_depth
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} on {{ $labels.qmgr }} is over 80% of its MAXDEPTH"

      - alert: SidingBacklogNotMoving
        expr: >-
          siding_queue_oldest_age_seconds > 600 and rate(siding_queue_gets_total[10m]) == 0
          unless siding_dead_letters
        labels: {severity: warning}
        annotations:
          summary: "Nothing has been got from {{ $labels.queue }} on {{ $labels.qmgr }} for 10 minutes, and messages wait"
          action: "DISPLAY QSTATUS({{ $labels.queue }}) WHY EXPLAIN"

      - alert: SidingDeadLetters
        expr: siding_dead_letters > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qmgr }} has {{ $value }} dead letters"
          action: "siding dlq {{ $labels.qmgr }}"

      - alert: SidingMessagesLost
        expr: increase(siding_discarded_messages_total{reason=~"presettled_refused|channel_broke|put_disabled|address_full|event_refused"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qmgr }} is discarding messages: {{ $labels.reason }}"
          action: "DISPLAY QMSTATUS DISCWHY"

      - alert: SidingStartupFileFailed
        expr: siding_startup_failed_commands > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} commands of the start-up files of {{ $labels.qmgr }} failed"
          action: "siding doctor {{ $labels.qmgr }}"

      - alert: SidingRollback
        expr: siding_rollbacks_uncleared > 0
        labels: {severity: critical}
        annotations:
          summary: "Messages that {{ $labels.qmgr }} sent may be lost, since their receiver went back in time"
          action: "siding doctor {{ $labels.qmgr }}"

      - alert: SidingCertificateExpiring
        expr: siding_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} of {{ $labels.qmgr }} has under two weeks left"

      - alert: SidingLoginsFailing
        expr: increase(siding_logins_failed_total[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qmgr }} keeps refusing logins over {{ $labels.door }}; its log says whose"

      - alert: SidingMemberUnavailable
        expr: siding_cluster_member_available == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qmgr }} cannot send to {{ $labels.member }} in {{ $labels.cluster }}"
          action: "siding doctor {{ $labels.qmgr }}"

      - alert: SidingCommitsSlow
        expr: histogram_quantile(0.99, rate(siding_store_commit_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One commit in 100 on {{ $labels.qmgr }} takes over 250 ms, and persistent puts wait for it"

      - alert: SidingCommitStuck
        expr: siding_store_commit_running_seconds > 10
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.qmgr }} does not answer"

      - alert: SidingDiskLow
        expr: siding_disk_free_bytes - siding_disk_reserve_bytes < 0.1 * siding_disk_size_bytes
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.qmgr }} has under a tenth of its disk left for messages"

      - alert: SidingNoActiveInstance
        expr: max by (qmgr) (siding_group_active) == 0
        for: 15s
        labels: {severity: critical}
        annotations:
          summary: "No instance of {{ $labels.qmgr }} is active, so it confirms nothing"
          action: "siding instance list {{ $labels.qmgr }}"

      - alert: SidingNoSpareInstance
        expr: siding_group_in_sync_instances <= siding_group_majority_instances and siding_active == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.qmgr }} stops if one more of its instances fails"
          action: "siding doctor {{ $labels.qmgr }}"

      - alert: SidingReplicaLags
        expr: siding_instance_in_sync == 0 and ignoring (name) siding_active == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Instance {{ $labels.name }} of {{ $labels.qmgr }} is down or behind, and could not take over"
          action: "siding instance list {{ $labels.qmgr }}"

      - alert: SidingInstanceRefused
        expr: siding_instance_refused == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Instance {{ $labels.name }} of {{ $labels.qmgr }} and {{ $labels.instance }} refuse each other"
          action: "DISPLAY QMSTATUS TYPE(NATIVEHA) LASTERR"

      - alert: SidingElectionsRepeat
        expr: max by (qmgr) (siding_group_term) - max by (qmgr) (siding_group_term offset 15m) > 5
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.qmgr }} keeps changing its active instance, and its clients reconnect each time"
