# The whole chain on generated payments. Open http://localhost:3000 (Grafana) or :9464 (the status page).
name: demur

x-demur: &demur
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  init: true

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,STACK://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,STACK://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,STACK:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: STACK
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_LOG_RETENTION_HOURS: "2"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 20s
      retries: 10

  topics:
    image: apache/kafka:4.1.0
    entrypoint: [sh, -ec]
    command:
      - |
        for topic in payments payments.decisions; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists \
            --partitions 4 --topic $$topic
        done
    depends_on:
      kafka: {condition: service_healthy}

  reference:
    <<: *demur
    entrypoint: [python, -m, connectors.demo]
    command: [reference, /data/payments.demur]
    volumes: ["reference:/data"]

  demur:
    <<: *demur
    restart: unless-stopped
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["reference:/data:ro"]
    environment:
      DEMUR_REFERENCE: /data/payments.demur
      DEMUR_BOOTSTRAP_SERVERS: kafka:19092
      DEMUR_CLIENT: confluent
      DEMUR_INPUT_TOPIC: payments
      DEMUR_OUTPUT_TOPIC: payments.decisions
      DEMUR_GROUP: demur-payments
      DEMUR_STREAM: payments
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 5s
      retries: 30
    depends_on:
      topics: {condition: service_completed_successfully}
      reference: {condition: service_completed_successfully}

  producer:
    <<: *demur
    restart: unless-stopped
    entrypoint: [python, -m, connectors.demo]
    command: [produce, "kafka:19092", payments]
    depends_on:
      demur: {condition: service_healthy}

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./deploy/alertmanager:/etc/alertmanager:ro"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      # With these two, an alert's runbook link opens.
      - --web.external-url=http://localhost:9090
      - --web.user-assets=/docs
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "./docs:/docs:ro"]
    depends_on: [alertmanager, demur]

  grafana:
    image: grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/demur.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on: [prometheus]

volumes:
  reference:
