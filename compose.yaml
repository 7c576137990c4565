# The whole service on one machine. Run compose/prepare first: see docs/reference/deployment.md.
name: resight

x-resight: &resight
  image: resight:0.1.0
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - cache:/cache
    - /tmp
    - ${UPLOADS:-./uploads}:/uploads:ro
  environment: &settings
    PGPASSWORD: ${POSTGRES_PASSWORD:?run compose/prepare}
    RESIGHT_BLOBS: s3://resight
    RESIGHT_CATALOG: postgresql://resight@postgres/resight
    RESIGHT_INDEX: http://qdrant:6333
    RESIGHT_KAFKA: kafka:19092
    RESIGHT_STORES__QDRANT_API_KEY: ${QDRANT_API_KEY:?run compose/prepare}
    RESIGHT_STORES__S3_ACCESS_KEY_ID: resight
    RESIGHT_STORES__S3_ENDPOINT: http://s3:8333
    RESIGHT_STORES__S3_REGION: us-east-1
    RESIGHT_STORES__S3_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run compose/prepare}
    RESIGHT_UPLOAD_ROOTS: file:///uploads,s3://uploads

x-server: &server
  restart: unless-stopped

x-healthcheck-timing: &healthcheck-timing
  interval: 10s
  timeout: 10s
  start_period: 2m

x-running: &running
  <<: [*resight, *server]
  init: true
  stop_grace_period: 40s
  depends_on:
    setup: {condition: service_completed_successfully}
  healthcheck:
    <<: *healthcheck-timing
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9464/readyz')"]
    start_period: 10m # the first start compiles the networks

services:
  setup:
    <<: *resight
    build: .
    pull_policy: build
    entrypoint: [sh, -c, resight migrate && resight topics create]
    depends_on:
      buckets: {condition: service_completed_successfully}
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
      qdrant: {condition: service_healthy}

  worker:
    <<: *running
    command: [consume, all]

  backfill:
    <<: *running
    command: [consume, all, --lane, backfill]
    profiles: [backfill]

  api:
    <<: *running
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8470:8470"]
    environment:
      <<: *settings
      RESIGHT_API__READ_TOKENS: ${READ_TOKEN:?run compose/prepare}
      RESIGHT_API__MODERATE_TOKENS: ${MODERATE_TOKEN:?run compose/prepare}
      RESIGHT_API__ADMIN_TOKENS: ${ADMIN_TOKEN:?run compose/prepare}

  kafka:
    <<: *server
    image: apache/kafka:4.1.1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 30s # each check starts a JVM

  postgres:
    <<: *server
    image: postgres:17.12-bookworm
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: resight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run compose/prepare}
    healthcheck:
      <<: *healthcheck-timing
      # By TCP, on which the server that runs the first start's scripts does not listen.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, resight]

  qdrant:
    <<: *server
    image: qdrant/qdrant:v1.20.0
    ports: ["127.0.0.1:6333:6333"]
    volumes: ["qdrant:/qdrant/storage"]
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?run compose/prepare}
      QDRANT__TELEMETRY_DISABLED: "true"
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/6333"] # the image has no HTTP client

  s3:
    <<: *server
    image: &seaweedfs chrislusf/seaweedfs:4.18
    # Its other parts ask for no key, so only the S3 port listens beyond the container.
    command:
      - server
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=256
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data"]
    environment:
      AWS_ACCESS_KEY_ID: resight
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run compose/prepare}
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

  buckets:
    image: *seaweedfs
    network_mode: service:s3
    entrypoint: [sh, -c, "printf 's3.bucket.create -name %s\\n' resight uploads | weed shell -master=127.0.0.1:9333"]
    depends_on:
      s3: {condition: service_healthy}

  prometheus:
    <<: *server
    image: prom/prometheus:v3.15.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - prometheus:/prometheus
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./helm/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *server
    image: grafana/grafana:13.2.4
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/resight.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/resight.yaml:ro
      - ./helm/dashboards:/etc/grafana/dashboards:ro
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run compose/prepare}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/resight-pipeline.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    healthcheck:
      <<: *healthcheck-timing
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  cache:
  grafana:
  kafka:
  postgres:
  prometheus:
  qdrant:
  s3:
