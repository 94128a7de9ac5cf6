# Alert rules for `seckill metrics`. Name this file under rule_files in prometheus.yml.
# The first rule expects the scrape job to be named seckill.
groups:
  - name: seckill
    rules:
      - alert: SeckillMetricsMissing
        expr: up{job="seckill"} == 0 or seckill_scrape_complete == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "seckill metrics on {{ $labels.instance }} is down, or cannot read a primary. Run seckill doctor."

      - alert: SeckillServerDown
        expr: seckill_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} does not answer, or does not have the module."

      # A missing replica stops the selling for seckill.replica-grace, which is 15 s by default.
      - alert: SeckillNotSelling
        expr: seckill_selling == 0 and seckill_primary == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} refuses purchases. Run seckill doctor."

      - alert: SeckillLostWrites
        expr: seckill_lost_writes == 1 or seckill_evicted_sales > 0 or seckill_unapplied_replicated_writes_total > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} has lost orders or locks. Run seckill doctor."

      - alert: SeckillBug
        expr: seckill_contained_panics_total > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.node }} has caught a bug in the module. Its log has the details."

      - alert: SeckillShortfall
        expr: seckill_sale_shortfall > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.sale }} has promised {{ $value }} units more than its total."

      - alert: SeckillEventsUnread
        expr: seckill_sale_oldest_unread_seconds > 60
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The orders of {{ $labels.sale }} are not reaching your database. Check its workers."

      - alert: SeckillEventBacklog
        expr: seckill_event_backlog > 0 and seckill_primary == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} has events that cannot reach their stream. Run seckill doctor."

      # Without Sentinel or a cluster, a dead replica is no longer listed, so seckill_up cannot show it.
      - alert: SeckillReplicaGone
        expr: seckill_replicas_in_step < max_over_time(seckill_replicas_in_step[1h]) and seckill_primary == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} has fewer replicas in step than it had in the last hour."

      - alert: SeckillStateFileUnwritable
        expr: seckill_state_file_ok == 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} cannot write its state file, so it would not notice lost writes."

      - alert: SeckillReplicasSlow
        expr: increase(seckill_replies_timed_out_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Clients of {{ $labels.node }} got UNREPLICATED, because a replica was slow."

      - alert: SeckillBackgroundLate
        expr: seckill_background_lag_seconds > 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Expiries and lock renewals on {{ $labels.node }} are more than a second late."

      - alert: SeckillPaymentsTooLate
        expr: increase(seckill_confirmations_too_late_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Buyers paid for expired holds on {{ $labels.node }}. Refund them, and lengthen HOLD or set LATE."

      - alert: SeckillLocksLost
        expr: increase(seckill_unlocks_of_lost_locks_total[5m]) + increase(seckill_renewals_of_lost_locks_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Work outlasted the lease of its lock on {{ $labels.node }}."

      - alert: SeckillSalesLeftOut
        expr: seckill_sales_left_out > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} sales have no metrics. Raise --max-sales, or delete sales that have ended."
