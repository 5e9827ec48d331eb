# Metrics arrive by OTLP from the Collector, so there is nothing to scrape.
global:
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

storage:
  tsdb:
    out_of_order_time_window: 10m  # pushed batches can overtake each other
