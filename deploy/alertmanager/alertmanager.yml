route:
  receiver: operator
  # One root cause shows up as several kinds of finding in one workflow, so the alert's name is left out.
  group_by: [job, workflow]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h

receivers:
  # Until you add an integration here, alerts show at http://localhost:9093 and go nowhere else.
  - name: operator
    # webhook_configs:
    #   - url: https://pager.example.com/hook
    #     send_resolved: true
