# For `promtool test rules`. Each case has a series that must raise the alert and one that must not.
rule_files: [../../../../examples/prometheus/seckill-alerts.yml]
evaluation_interval: 15s
tests:
  - interval: 15s
    input_series:
      - { series: 'seckill_selling{node="stopped"}', values: "1 0x20" }
      - { series: 'seckill_selling{node="in-grace"}', values: "1x17 0 0 1" }
      - { series: 'seckill_selling{node="replica"}', values: "0x20" }
      - { series: 'seckill_primary{node="stopped"}', values: "1x20" }
      - { series: 'seckill_primary{node="in-grace"}', values: "1x20" }
      - { series: 'seckill_primary{node="replica"}', values: "0x20" }
      - { series: 'seckill_lost_writes{node="stopped"}', values: "1x20" }
      - { series: 'seckill_lost_writes{node="evicting"}', values: "0x20" }
      - { series: 'seckill_evicted_sales{node="stopped"}', values: "1x20" }
      - { series: 'seckill_evicted_sales{node="evicting"}', values: "1x20" }
      - { series: 'seckill_evicted_sales{node="replica"}', values: "0x20" }
      - { series: 'seckill_confirmations_too_late_total{node="rising"}', values: "0+1x20" }
      - { series: 'seckill_confirmations_too_late_total{node="restarted"}', values: "7x10 0x10" }
      - { series: 'seckill_sale_oldest_unread_seconds{sale="stuck"}', values: "0+15x20" }
      - { series: 'seckill_sale_oldest_unread_seconds{sale="read"}', values: "2x20" }
      - { series: 'seckill_replicas_in_step{node="in-grace"}', values: "2 1x19" }
      - { series: 'seckill_replicas_in_step{node="replica"}', values: "1 0x19" }
    promql_expr_test:
      - expr: count by (alertname, node, sale) (ALERTS{alertstate="firing"})
        eval_time: 4m45s
        exp_samples:
          - { labels: '{alertname="SeckillReplicaGone", node="in-grace"}', value: 1 }
          - { labels: '{alertname="SeckillNotSelling", node="stopped"}', value: 1 }
          - { labels: '{alertname="SeckillLostWrites", node="stopped"}', value: 1 }
          - { labels: '{alertname="SeckillLostWrites", node="evicting"}', value: 1 }
          - { labels: '{alertname="SeckillPaymentsTooLate", node="rising"}', value: 1 }
          - { labels: '{alertname="SeckillEventsUnread", sale="stuck"}', value: 1 }
