# Each alert has a section in docs/runbook.md.
groups:
  - name: plenum
    rules:
      - alert: PlenumServerDown
        expr: up{job=~"plenum.*"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer on its admin listener."
          runbook: docs/runbook.md#plenumserverdown

      - alert: PlenumNoReadyNode
        expr: plenum_gateway_ready_nodes == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} has no node to send work to."
          runbook: docs/runbook.md#plenumnoreadynode

      - alert: PlenumNodeUnreachable
        expr: 0 < plenum_gateway_ready_nodes < plenum_gateway_listed_nodes
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} can't use every listed node."
          runbook: docs/runbook.md#plenumnodeunreachable

      - alert: PlenumDiscoveryStale
        expr: plenum_gateway_discovery_age_seconds > 60
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} gets no answer from DNS."
          runbook: docs/runbook.md#plenumdiscoverystale

      - alert: PlenumRequestsFailing
        expr: rate(plenum_gateway_refusals_total{code="unavailable"}[2m]) > 0.1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} can't get answers from nodes or Redis."
          runbook: docs/runbook.md#plenumrequestsfailing

      - alert: PlenumOverloaded
        expr: rate(plenum_gateway_refusals_total{code="overloaded"}[2m]) > 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Gateway {{ $labels.instance }} is refusing work for lack of capacity."
          runbook: docs/runbook.md#plenumoverloaded

      - alert: PlenumSocketsNearLimit
        expr: plenum_gateway_sockets / plenum_gateway_socket_limit > 0.8
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Gateway {{ $labels.instance }} holds over 80% of the sockets that it takes."
          runbook: docs/runbook.md#plenumsocketsnearlimit

      - alert: PlenumDeliverySlow
        expr: histogram_quantile(0.99, rate(plenum_gateway_delivery_seconds_bucket[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Questions take over half a second to reach screens through {{ $labels.instance }}."
          runbook: docs/runbook.md#plenumdeliveryslow

      - alert: PlenumCommitSlow
        expr: histogram_quantile(0.99, rate(plenum_node_commit_seconds_bucket[5m])) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Node {{ $labels.instance }} takes over 250 ms to store a write."
          runbook: docs/runbook.md#plenumcommitslow

      - alert: PlenumShardFailing
        expr: max(plenum_node_failing_shards) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A shard of the store takes no writes."
          runbook: docs/runbook.md#plenumshardfailing

      - alert: PlenumShardDegraded
        expr: max(plenum_node_degraded_shards) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A Redis shard has no replica, or is full."
          runbook: docs/runbook.md#plenumsharddegraded

      - alert: PlenumNodesNearCapacity
        expr: sum(plenum_node_streams) / sum(plenum_node_stream_capacity) > 0.75
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The nodes hold over 75% of the streams that they take."
          runbook: docs/runbook.md#plenumnodesnearcapacity

      - alert: PlenumQueueStalled
        expr: max by (queue) (plenum_queue_oldest_job_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A job has waited over 5 minutes in the {{ $labels.queue }} queue."
          runbook: docs/runbook.md#plenumqueuestalled

      - alert: PlenumDeadLetters
        expr: max by (queue) (plenum_queue_dead_letters) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.queue }} queue has given up on some jobs."
          runbook: docs/runbook.md#plenumdeadletters

      - alert: PlenumJobsDropped
        expr: sum(increase(plenum_queue_dropped_jobs_total[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "A queue is full, and new jobs are being dropped."
          runbook: docs/runbook.md#plenumjobsdropped
