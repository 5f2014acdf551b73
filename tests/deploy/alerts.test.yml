# For `promtool test rules`. Each alert fires for a server in trouble, and for no other; none fires at once.
rule_files:
  - ../../deploy/monitoring/alerts.yml

tests:
  - interval: 1m
    input_series:
      - { series: 'up{instance="bad",job="plenum-gateway"}', values: 0x30 }
      - { series: 'up{instance="good",job="plenum-gateway"}', values: 1x30 }
      - { series: 'up{instance="other",job="other"}', values: 0x30 }
    alert_rule_test:
      - { alertname: PlenumServerDown, eval_time: 0m }
      - alertname: PlenumServerDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad, job: plenum-gateway }
            exp_annotations:
              summary: bad does not answer on its admin listener.
              runbook: docs/runbook.md#plenumserverdown

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_ready_nodes{instance="bad"}', values: 0x30 }
      - { series: 'plenum_gateway_ready_nodes{instance="good"}', values: 1x30 }
    alert_rule_test:
      - { alertname: PlenumNoReadyNode, eval_time: 0m }
      - alertname: PlenumNoReadyNode
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations:
              summary: Gateway bad has no node to send work to.
              runbook: docs/runbook.md#plenumnoreadynode

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_listed_nodes{instance="bad"}', values: 3x30 }
      - { series: 'plenum_gateway_listed_nodes{instance="good"}', values: 3x30 }
      - { series: 'plenum_gateway_ready_nodes{instance="bad"}', values: 2x30 }
      - { series: 'plenum_gateway_ready_nodes{instance="good"}', values: 3x30 }
    alert_rule_test:
      - { alertname: PlenumNodeUnreachable, eval_time: 0m }
      - alertname: PlenumNodeUnreachable
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: Gateway bad can't use every listed node.
              runbook: docs/runbook.md#plenumnodeunreachable

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_discovery_age_seconds{instance="bad"}', values: 61+60x30 }
      - { series: 'plenum_gateway_discovery_age_seconds{instance="good"}', values: 2x30 }
    alert_rule_test:
      - { alertname: PlenumDiscoveryStale, eval_time: 0m }
      - alertname: PlenumDiscoveryStale
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: Gateway bad gets no answer from DNS.
              runbook: docs/runbook.md#plenumdiscoverystale

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_refusals_total{instance="bad",code="unavailable"}', values: 0+60x30 }
      - { series: 'plenum_gateway_refusals_total{instance="good",code="unavailable"}', values: 0+1x30 }
      - { series: 'plenum_gateway_refusals_total{instance="good",code="wrong_code"}', values: 0+600x30 }
    alert_rule_test:
      - { alertname: PlenumRequestsFailing, eval_time: 0m }
      - alertname: PlenumRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad, code: unavailable }
            exp_annotations:
              summary: Gateway bad can't get answers from nodes or Redis.
              runbook: docs/runbook.md#plenumrequestsfailing

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_refusals_total{instance="bad",code="overloaded"}', values: 0+600x30 }
      - { series: 'plenum_gateway_refusals_total{instance="good",code="overloaded"}', values: 0+30x30 }
    alert_rule_test:
      - { alertname: PlenumOverloaded, eval_time: 0m }
      - alertname: PlenumOverloaded
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad, code: overloaded }
            exp_annotations:
              summary: Gateway bad is refusing work for lack of capacity.
              runbook: docs/runbook.md#plenumoverloaded

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_sockets{instance="bad"}', values: 810x30 }
      - { series: 'plenum_gateway_sockets{instance="good"}', values: 790x30 }
      - { series: 'plenum_gateway_socket_limit{instance="bad"}', values: 1000x30 }
      - { series: 'plenum_gateway_socket_limit{instance="good"}', values: 1000x30 }
    alert_rule_test:
      - { alertname: PlenumSocketsNearLimit, eval_time: 0m }
      - alertname: PlenumSocketsNearLimit
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: Gateway bad holds over 80% of the sockets that it takes.
              runbook: docs/runbook.md#plenumsocketsnearlimit

  - interval: 1m
    input_series:
      - { series: 'plenum_gateway_delivery_seconds_bucket{instance="bad",le="0.25"}', values: 0+90x30 }
      - { series: 'plenum_gateway_delivery_seconds_bucket{instance="bad",le="10.0"}', values: 0+100x30 }
      - { series: 'plenum_gateway_delivery_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x30 }
      - { series: 'plenum_gateway_delivery_seconds_bucket{instance="good",le="0.25"}', values: 0+100x30 }
      - { series: 'plenum_gateway_delivery_seconds_bucket{instance="good",le="10.0"}', values: 0+100x30 }
      - { series: 'plenum_gateway_delivery_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x30 }
    alert_rule_test:
      - { alertname: PlenumDeliverySlow, eval_time: 0m }
      - alertname: PlenumDeliverySlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: Questions take over half a second to reach screens through bad.
              runbook: docs/runbook.md#plenumdeliveryslow

  - interval: 1m
    input_series:
      - { series: 'plenum_node_commit_seconds_bucket{instance="bad",le="0.1"}', values: 0+90x30 }
      - { series: 'plenum_node_commit_seconds_bucket{instance="bad",le="10.0"}', values: 0+100x30 }
      - { series: 'plenum_node_commit_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x30 }
      - { series: 'plenum_node_commit_seconds_bucket{instance="good",le="0.1"}', values: 0+100x30 }
      - { series: 'plenum_node_commit_seconds_bucket{instance="good",le="10.0"}', values: 0+100x30 }
      - { series: 'plenum_node_commit_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x30 }
    alert_rule_test:
      - { alertname: PlenumCommitSlow, eval_time: 0m }
      - alertname: PlenumCommitSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations:
              summary: Node bad takes over 250 ms to store a write.
              runbook: docs/runbook.md#plenumcommitslow

  - interval: 1m
    input_series:
      - { series: 'plenum_node_failing_shards{instance="bad"}', values: 1x30 }
      - { series: 'plenum_node_failing_shards{instance="good"}', values: 0x30 }
    alert_rule_test:
      - { alertname: PlenumShardFailing, eval_time: 0m }
      - alertname: PlenumShardFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A shard of the store takes no writes.
              runbook: docs/runbook.md#plenumshardfailing

  - interval: 1m
    input_series:
      - { series: 'plenum_node_degraded_shards{instance="bad"}', values: 1x30 }
      - { series: 'plenum_node_degraded_shards{instance="good"}', values: 0x30 }
    alert_rule_test:
      - { alertname: PlenumShardDegraded, eval_time: 0m }
      - alertname: PlenumShardDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A Redis shard has no replica, or is full.
              runbook: docs/runbook.md#plenumsharddegraded

  - interval: 1m
    input_series:
      - { series: 'plenum_node_streams{instance="bad"}', values: 90x30 }
      - { series: 'plenum_node_streams{instance="good"}', values: 70x30 }
      - { series: 'plenum_node_stream_capacity{instance="bad"}', values: 100x30 }
      - { series: 'plenum_node_stream_capacity{instance="good"}', values: 100x30 }
    alert_rule_test:
      - { alertname: PlenumNodesNearCapacity, eval_time: 0m }
      - alertname: PlenumNodesNearCapacity
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The nodes hold over 75% of the streams that they take.
              runbook: docs/runbook.md#plenumnodesnearcapacity

  - interval: 1m
    input_series:
      - { series: 'plenum_queue_oldest_job_seconds{instance="a",queue="webhooks"}', values: 301+60x30 }
      - { series: 'plenum_queue_oldest_job_seconds{instance="b",queue="webhooks"}', values: 301+60x30 }
      - { series: 'plenum_queue_oldest_job_seconds{instance="a",queue="screening"}', values: 20x30 }
    alert_rule_test:
      - { alertname: PlenumQueueStalled, eval_time: 0m }
      - alertname: PlenumQueueStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, queue: webhooks }
            exp_annotations:
              summary: A job has waited over 5 minutes in the webhooks queue.
              runbook: docs/runbook.md#plenumqueuestalled

  - interval: 1m
    input_series:
      - { series: 'plenum_queue_dead_letters{instance="a",queue="webhooks"}', values: 2x30 }
      - { series: 'plenum_queue_dead_letters{instance="b",queue="webhooks"}', values: 2x30 }
      - { series: 'plenum_queue_dead_letters{instance="a",queue="screening"}', values: 0x30 }
    alert_rule_test:
      - { alertname: PlenumDeadLetters, eval_time: 0m }
      - alertname: PlenumDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, queue: webhooks }
            exp_annotations:
              summary: The webhooks queue has given up on some jobs.
              runbook: docs/runbook.md#plenumdeadletters

  - interval: 1m
    input_series:
      - { series: 'plenum_queue_dropped_jobs_total{instance="bad"}', values: 0+5x30 }
      - { series: 'plenum_queue_dropped_jobs_total{instance="good"}', values: 7x30 }
    alert_rule_test:
      - { alertname: PlenumJobsDropped, eval_time: 0m }
      - alertname: PlenumJobsDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A queue is full, and new jobs are being dropped.
              runbook: docs/runbook.md#plenumjobsdropped
