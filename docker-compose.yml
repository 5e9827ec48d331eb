# docker compose up                          the stack and a demo that leaks; Grafana is at http://localhost:3000
# docker compose up -d collector grafana     the stack alone; send OTLP to localhost:4317 (gRPC) or 4318 (HTTP)
#
# Nothing here asks for a password, so every port is published on 127.0.0.1 only. See docs/production.md.
name: holdover

services:
  collector:
    image: otel/opentelemetry-collector-contrib:0.159.0
    command: [--config=/etc/collector/collector.yml]
    volumes:
      - ./deploy/collector:/etc/collector:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on: [prometheus, tempo]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.14.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.enable-otlp-receiver
      # Without the second, one delta metric costs the whole batch, with every other service's data in it.
      - --enable-feature=exemplar-storage,otlp-deltatocumulative
      - --web.external-url=http://localhost:9090
      - --web.user-assets=/usr/share/holdover  # serves the runbooks under /user/docs/
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - ./docs:/usr/share/holdover/docs:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    depends_on: [alertmanager]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.34.0
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.external-url=http://localhost:9093
      - --cluster.listen-address=
    volumes:
      - ./deploy/alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports:
      - 127.0.0.1:9093:9093
    restart: unless-stopped

  tempo:
    image: grafana/tempo:3.0.3
    command: [-target=all, -config.file=/etc/tempo/tempo.yml]
    volumes:
      - ./deploy/tempo:/etc/tempo:ro
      - tempo:/var/tempo
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.1.3
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/holdover/dashboards/leaks.json
    volumes:
      - ./deploy/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards:/etc/holdover/dashboards:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus, tempo]
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9.0.3
    command: [valkey-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-ttl]
    restart: unless-stopped

  demo: &demo
    build:
      context: .
      dockerfile: deploy/demo/Dockerfile
    environment: &exporting
      OTEL_SERVICE_NAME: holdover-demo
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4317
      OTEL_METRIC_EXPORT_INTERVAL: "10000"
    init: true
    depends_on: [collector]

  # Two workers, each for one tenant. Neither could see their leak without the store.
  demo-east: &worker
    <<: *demo
    command: [opentelemetry-instrument, python, handover.py, east]
    environment:
      <<: *exporting
      HOLDOVER_STORE: redis://valkey:6379/0
      HOLDOVER_KEY: a key for the demo, and for nothing else
      REDIS_URL: redis://valkey:6379/1
    depends_on: [collector, valkey]

  demo-west:
    <<: *worker
    command: [opentelemetry-instrument, python, handover.py, west]

volumes:
  alertmanager:
  prometheus:
  tempo:
