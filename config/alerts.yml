# docs/operations.md says what to do about each alert.
#
# A counter can be above zero at its first scrape, where increase() sees nothing. The
# `unless ... offset` halves below cover that case.
groups:
  - name: cdc-sieve
    rules:
      - alert: SieveDown
        expr: up{job="cdc-sieve"} == 0 or absent(up{job="cdc-sieve"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: cdc-sieve does not answer scrapes

      - alert: SieveWaitingForBroker
        expr: sieve_waiting_for_broker == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot reach Kafka"

      - alert: SievePartitionHalted
        expr: max by (topic, partition) (sieve_partition_halted) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.topic }} has halted

      - alert: SieveOffsetsLost
        expr: |
          sum by (topic, partition) (
            increase(sieve_offsets_lost_total[1h]) > 0
            or (sieve_offsets_lost_total > 0 unless sieve_offsets_lost_total offset 1h)
          )
        labels:
          severity: critical
        annotations:
          summary: Records were lost from partition {{ $labels.partition }} of {{ $labels.topic }}

      - alert: SieveGroupShared
        expr: sieve_group_shared == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} shares its SIEVE_GROUP_ID with a deployment that has other outputs"

      - alert: SieveBlocked
        expr: sieve_problems{kind=~"broker_unusable|output_stalled|input_unreadable|offsets_unreadable|commit_failed"} > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} is held up by {{ $labels.kind }}"

      - alert: SieveOffsetsSkipped
        expr: |
          sum by (topic) (
            increase(sieve_offsets_skipped_total[1h]) > 0
            or (sieve_offsets_skipped_total > 0 unless sieve_offsets_skipped_total offset 1h)
          )
        labels:
          severity: warning
        annotations:
          summary: SIEVE_START_FROM=latest passed over records of {{ $labels.topic }}

      - alert: SieveGroupOutputsChanged
        expr: sieve_problems{kind="group_outputs_changed"} > 0
        labels:
          severity: warning
        annotations:
          summary: "The SIEVE_GROUP_ID of {{ $labels.instance }} went on with other outputs"

      - alert: SieveRulesUnused
        expr: min by (kind) (sieve_problems{kind=~"input_missing|table_entry_unused"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: An entry of the rules matches nothing ({{ $labels.kind }})

      - alert: SieveThrottled
        expr: sieve_problems{kind="throttled"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "A Kafka quota holds {{ $labels.instance }} back"

      - alert: SieveWorkedAround
        expr: sieve_problems{kind=~"request_too_large|write_fenced|former_output_not_read"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} went on after {{ $labels.kind }}"

      - alert: SieveDataAtRisk
        expr: sieve_problems{kind=~"output_compacted|replication_refused|field_nulled|too_many_tables"} > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.kind }}"

      - alert: SieveDeadLetters
        expr: |
          sum by (table) (
            increase(sieve_events_failed_total{action="dead-letter"}[15m]) > 0
            or (sieve_events_failed_total{action="dead-letter"} > 0 unless sieve_events_failed_total offset 15m)
          )
        labels:
          severity: warning
        annotations:
          summary: Events of {{ $labels.table }} went to the dead-letter topic

      - alert: SieveRecordsSkipped
        expr: |
          sum by (table) (
            increase(sieve_events_failed_total{action="skip"}[15m]) > 0
            or (sieve_events_failed_total{action="skip"} > 0 unless sieve_events_failed_total offset 15m)
          )
        labels:
          severity: warning
        annotations:
          summary: Unreadable records of {{ $labels.table }} were skipped

      - alert: SieveLagGrowing
        expr: |
          sum by (topic) (sieve_consumer_lag_records) > 10000
          and sum by (topic) (sieve_consumer_lag_records) > sum by (topic) (sieve_consumer_lag_records offset 5m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: cdc-sieve keeps falling further behind on {{ $labels.topic }}

      - alert: SieveRestarting
        expr: |
          increase(sieve_restarts_total[15m]) > 0
          or (sieve_restarts_total > 0 unless sieve_restarts_total offset 15m)
          or changes(process_start_time_seconds{job="cdc-sieve"}[15m]) > 2
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} crashed and was restarted"

      - alert: SieveReloadFailed
        expr: sieve_rules_last_reload_successful == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} refused its new rules and runs the old ones"
