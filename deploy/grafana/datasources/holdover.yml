apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    jsonData:
      timeInterval: 60s  # OpenTelemetry's default export interval
      exemplarTraceIdDestinations:
        - name: trace_id
          # A dashboard, since a Viewer may not open Explore.
          url: /d/holdover-trace?var-trace=$${__value.raw}
          urlDisplayLabel: Open the trace

  - name: Tempo
    uid: tempo
    type: tempo
    access: proxy
    url: http://tempo:3200
