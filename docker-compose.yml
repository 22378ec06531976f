# PostgreSQL with sample traffic -> Debezium -> Kafka -> cdc-sieve -> Prometheus and Grafana.
# For trying things out: the passwords are public, and `down --volumes` forgets everything.
name: cdc-sieve

services:
  postgres:
    image: postgres:19
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_DB: shop
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
    volumes:
      - ./config/compose/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      # By TCP, because the server that runs shop.sql listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, shop]
      interval: 2s
      retries: 60

  traffic:
    image: postgres:19
    init: true
    command: [sh, -c, "while sleep 1; do psql --quiet --file /traffic.sql; done"]
    environment:
      PGHOST: postgres
      PGUSER: shop
      PGPASSWORD: shop
    volumes:
      - ./config/compose/traffic.sql:/traffic.sql:ro
    depends_on:
      postgres: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:29093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: CONTROLLER://:29093,INSIDE://:19092,HOST://:9092
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      retries: 30

  connect:
    image: quay.io/debezium/connect:3.7.1.Final
    environment:
      BOOTSTRAP_SERVERS: kafka:19092
      GROUP_ID: connect
      CONFIG_STORAGE_TOPIC: connect-configs
      OFFSET_STORAGE_TOPIC: connect-offsets
      STATUS_STORAGE_TOPIC: connect-status
    ports: ["127.0.0.1:8083:8083"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8083/connectors"]
      interval: 5s
      retries: 60
    depends_on:
      kafka: {condition: service_healthy}

  register-connector:
    image: quay.io/debezium/connect:3.7.1.Final
    entrypoint: [curl]
    # A PUT creates the connector or updates it, so a second `up` succeeds too.
    command: >-
      --fail-with-body --silent --show-error --retry 10 --retry-all-errors
      --request PUT --header Content-Type:application/json --data-binary @/connector.json
      http://connect:8083/connectors/shop/config
    volumes:
      - ./config/compose/connector.json:/connector.json:ro
    depends_on:
      connect: {condition: service_healthy}
      postgres: {condition: service_healthy}

  cdc-sieve:
    build: .
    restart: on-failure
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 60s
    environment:
      SIEVE_BROKERS: kafka:19092
      SIEVE_RULES_FILE: /etc/cdc-sieve/rules.yaml
    volumes:
      # The folder, since a mounted file keeps its old content when an editor replaces it.
      - ./config:/etc/cdc-sieve:ro
    ports: ["127.0.0.1:6066:6066"]
    depends_on:
      kafka: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.16.0
    volumes:
      - ./config/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./config/alerts.yml:/etc/prometheus/alerts.yml:ro
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:13.3.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
    volumes:
      - ./config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./config/grafana/dashboards:/var/lib/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
