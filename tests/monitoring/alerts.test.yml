rule_files:
  - ../../config/alerts.yml

tests:
  - name: a service that stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="cdc-sieve", instance="a"}', values: 1x5 0x10}
    alert_rule_test:
      - {alertname: SieveDown, eval_time: 7m}
      - alertname: SieveDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, job: cdc-sieve, instance: a}
            exp_annotations: {summary: cdc-sieve does not answer scrapes}

  - name: no replica at all
    interval: 1m
    input_series:
      - {series: 'up{job="other", instance="a"}', values: 1x10}
    alert_rule_test:
      - alertname: SieveDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, job: cdc-sieve}
            exp_annotations: {summary: cdc-sieve does not answer scrapes}

  - name: a short outage passes, a long one alerts
    interval: 1m
    input_series:
      - {series: 'sieve_waiting_for_broker{instance="a"}', values: 0 1 1 0 1x10}
    alert_rule_test:
      - {alertname: SieveWaitingForBroker, eval_time: 7m}
      - alertname: SieveWaitingForBroker
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a cannot reach Kafka}

  - name: a halt stays one alert when its partition moves to another replica
    interval: 1m
    input_series:
      - {series: 'sieve_partition_halted{topic="t", partition="0", instance="a"}', values: 0 1 1 stale}
      - {series: 'sieve_partition_halted{topic="t", partition="0", instance="b"}', values: _ _ _ 1 1 0}
      - {series: 'sieve_partition_halted{topic="t", partition="1", instance="a"}', values: 0x5}
    alert_rule_test:
      - alertname: SievePartitionHalted
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, partition: "0"}
            exp_annotations: {summary: Partition 0 of t has halted}
      - {alertname: SievePartitionHalted, eval_time: 5m}

  - name: offsets lost before the first scrape, and later
    interval: 1m
    input_series:
      - {series: 'sieve_offsets_lost_total{topic="t", partition="0"}', values: 40x200}
      - {series: 'sieve_offsets_lost_total{topic="t", partition="1"}', values: 0x99 7x100}
    alert_rule_test:
      - alertname: SieveOffsetsLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, partition: "0"}
            exp_annotations: {summary: Records were lost from partition 0 of t}
      - {alertname: SieveOffsetsLost, eval_time: 90m}
      - alertname: SieveOffsetsLost
        eval_time: 101m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, partition: "1"}
            exp_annotations: {summary: Records were lost from partition 1 of t}

  - name: dead letters and skips before the first scrape, and later
    interval: 1m
    input_series:
      - {series: 'sieve_events_failed_total{table="early", action="dead-letter"}', values: 1x60}
      - {series: 'sieve_events_failed_total{table="early", action="skip"}', values: 0x29 1x30}
      - {series: 'sieve_events_failed_total{table="late", action="dead-letter"}', values: 0x29 1x30}
      - {series: 'sieve_events_failed_total{table="late", action="skip"}', values: 1x60}
    alert_rule_test:
      - alertname: SieveDeadLetters
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, table: early}
            exp_annotations: {summary: Events of early went to the dead-letter topic}
      - alertname: SieveRecordsSkipped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, table: late}
            exp_annotations: {summary: Unreadable records of late were skipped}
      - alertname: SieveDeadLetters
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, table: late}
            exp_annotations: {summary: Events of late went to the dead-letter topic}
      - alertname: SieveRecordsSkipped
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, table: early}
            exp_annotations: {summary: Unreadable records of early were skipped}
      - {alertname: SieveDeadLetters, eval_time: 55m}
      - {alertname: SieveRecordsSkipped, eval_time: 55m}

  - name: only lag that is large and growing alerts
    interval: 1m
    input_series:
      - {series: 'sieve_consumer_lag_records{topic="growing", partition="0"}', values: 6000+500x30}
      - {series: 'sieve_consumer_lag_records{topic="growing", partition="1"}', values: 6000x30}
      - {series: 'sieve_consumer_lag_records{topic="draining", partition="0"}', values: 900000-1000x30}
      - {series: 'sieve_consumer_lag_records{topic="small", partition="0"}', values: 0+10x30}
    alert_rule_test:
      - {alertname: SieveLagGrowing, eval_time: 15m}
      - alertname: SieveLagGrowing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, topic: growing}
            exp_annotations: {summary: cdc-sieve keeps falling further behind on growing}

  - name: a crashed agent and a crashing process alert, one deployment does not
    interval: 1m
    input_series:
      - {series: 'sieve_restarts_total{instance="agent"}', values: 0x20 1x20}
      - {series: 'sieve_restarts_total{instance="early"}', values: 1x40}
      - {series: 'process_start_time_seconds{job="cdc-sieve", instance="process"}', values: 1x18 2 3 4x20}
      - {series: 'process_start_time_seconds{job="cdc-sieve", instance="deployed"}', values: 1x18 2x22}
    alert_rule_test:
      - alertname: SieveRestarting
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: early}
            exp_annotations: {summary: early crashed and was restarted}
      - alertname: SieveRestarting
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, instance: agent}
            exp_annotations: {summary: agent crashed and was restarted}
          - exp_labels: {severity: warning, job: cdc-sieve, instance: process}
            exp_annotations: {summary: process crashed and was restarted}
      - {alertname: SieveRestarting, eval_time: 40m}

  - name: a failed reload, until the file is mended
    interval: 1m
    input_series:
      - {series: 'sieve_rules_last_reload_successful{instance="a"}', values: 1 0x5 1}
    alert_rule_test:
      - alertname: SieveReloadFailed
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a refused its new rules and runs the old ones}
      - {alertname: SieveReloadFailed, eval_time: 7m}

  - name: a rollout that changes the outputs passes, a second deployment alerts
    interval: 1m
    input_series:
      - {series: 'sieve_group_shared{instance="rollout"}', values: 1 1 1 0x10}
      - {series: 'sieve_group_shared{instance="second"}', values: 1x12}
      - {series: 'sieve_problems{kind="group_outputs_changed", severity="warning", instance="rollout"}', values: 0 0 0 1x10}
    alert_rule_test:
      - {alertname: SieveGroupShared, eval_time: 2m}
      - alertname: SieveGroupShared
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: second}
            exp_annotations: {summary: second shares its SIEVE_GROUP_ID with a deployment that has other outputs}
      - {alertname: SieveGroupOutputsChanged, eval_time: 2m}
      - alertname: SieveGroupOutputsChanged
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, instance: rollout, kind: group_outputs_changed}
            exp_annotations: {summary: The SIEVE_GROUP_ID of rollout went on with other outputs}

  - name: only a stall or a quota that lasts alerts
    interval: 1m
    input_series:
      - {series: 'sieve_problems{kind="output_stalled", severity="critical", instance="a"}', values: 2x20}
      - {series: 'sieve_problems{kind="commit_failed", severity="critical", instance="a"}', values: 0 1 1 0x17}
      - {series: 'sieve_problems{kind="throttled", severity="warning", instance="a"}', values: 1x20}
      - {series: 'sieve_problems{kind="throttled", severity="warning", instance="b"}', values: 1x9 0 1x9}
    alert_rule_test:
      - alertname: SieveBlocked
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, kind: output_stalled}
            exp_annotations: {summary: a is held up by output_stalled}
      - alertname: SieveThrottled
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: throttled}
            exp_annotations: {summary: A Kafka quota holds a back}

  - name: trouble that the service gets past by itself alerts at once
    interval: 1m
    input_series:
      - {series: 'sieve_problems{kind="write_fenced", severity="warning", instance="a"}', values: 0 0 1x5}
    alert_rule_test:
      - {alertname: SieveWorkedAround, eval_time: 1m}
      - alertname: SieveWorkedAround
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: write_fenced}
            exp_annotations: {summary: a went on after write_fenced}

  - name: a compacted output, at once
    interval: 1m
    input_series:
      - {series: 'sieve_problems{kind="output_compacted", severity="warning", instance="a"}', values: 0 0 1x5}
    alert_rule_test:
      - {alertname: SieveDataAtRisk, eval_time: 1m}
      - alertname: SieveDataAtRisk
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, kind: output_compacted}
            exp_annotations: {summary: a reports output_compacted}

  - name: an entry is unused only if no replica has a use for it
    interval: 1m
    input_series:
      - {series: 'sieve_problems{kind="input_missing", severity="warning", instance="a"}', values: 1x20}
      - {series: 'sieve_problems{kind="input_missing", severity="warning", instance="b"}', values: 1x20}
      - {series: 'sieve_problems{kind="table_entry_unused", severity="warning", instance="a"}', values: 1x20}
      - {series: 'sieve_problems{kind="table_entry_unused", severity="warning", instance="b"}', values: 0x20}
    alert_rule_test:
      - alertname: SieveRulesUnused
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, kind: input_missing}
            exp_annotations: {summary: An entry of the rules matches nothing (input_missing)}

  - name: offsets skipped at the start, for an hour
    interval: 1m
    input_series:
      - {series: 'sieve_offsets_skipped_total{topic="t", partition="0"}', values: 100x90}
    alert_rule_test:
      - alertname: SieveOffsetsSkipped
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t}
            exp_annotations: {summary: SIEVE_START_FROM=latest passed over records of t}
      - {alertname: SieveOffsetsSkipped, eval_time: 70m}
