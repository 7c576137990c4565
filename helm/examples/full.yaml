# The plan in docs/guides/operator.md for a million uploads a day, with TLS, scaling and monitoring.
image:
  repository: registry.example.com/resight
  pullSecrets: [registry]

uploadRoots: [s3://example-uploads, https://cdn.example.com/uploads]

kafka:
  bootstrapServers: kafka-bootstrap.kafka.svc:9093
  tls: true
  caSecret: resight-kafka-ca
  saslMechanism: SCRAM-SHA-512
  existingSecret: resight-kafka
  partitions: 48
postgres:
  host: resight-rw.postgres.svc
  sslMode: verify-full
  caSecret: resight-postgres-ca
qdrant:
  url: https://qdrant.qdrant.svc:6333
  caSecret: resight-qdrant-ca
  existingSecret: resight-qdrant
  shards: 24
  replicas: 2
s3:
  blobs: s3://example-resight
  endpoint: ""
  region: eu-west-1
  bucketRegions: {example-uploads: eu-central-1}
  existingSecret: ""
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/resight

settings:
  video:
    limits: {max_duration_s: 7200, max_bytes: 8589934592}

workers:
  shots:
    cores: 4
    memory: {request: 1536Mi, limit: 8Gi}
    autoscaling: {minReplicas: 6, maxReplicas: 20}
  tracklets:
    cores: 4
    memory: {request: 1536Mi}
    cacheClaim: resight-cache
    autoscaling: {minReplicas: 11, maxReplicas: 36}
  features:
    cores: 4
    memory: {request: 1536Mi}
    cacheClaim: resight-cache
    autoscaling: {minReplicas: 7, maxReplicas: 24}
  matcher:
    autoscaling: {minReplicas: 7, maxReplicas: 24}
  backfill:
    cacheClaim: resight-cache
    priorityClassName: batch
    tolerations:
      - {key: spot, operator: Exists}
    autoscaling: {maxReplicas: 48}
workerDefaults:
  autoscaling: {lagPerReplica: 16}

api:
  replicas: 3
  tlsSecret: resight-api-tls

ingress:
  enabled: true
  host: resight.example.com
  className: nginx
  tlsSecret: resight-console-tls
  annotations:
    nginx.ingress.kubernetes.io/backend-protocol: HTTPS
    nginx.ingress.kubernetes.io/proxy-body-size: 8g
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"

networkPolicy:
  apiFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: recommendations}
  consoleFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress}
  metricsFrom:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    - ports: [{port: 443}, {port: 5432}, {port: 6333}, {port: 9093}]

keda:
  enabled: true
monitoring:
  serviceMonitor: true
  prometheusRule: true
  labels: {release: prometheus}
  runbooksUrl: https://git.example.com/resight/docs/runbooks.md
  dashboards: true
