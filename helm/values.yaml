# docs/reference/deployment.md walks through an installation. The chart makes no Secret: it reads those named here.

image:
  # No registry has the image: build it, push it, and name it here.
  repository: resight
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The s3: and https: prefixes that an upload may name.
uploadRoots:
  - s3://uploads

kafka:
  # KEDA connects from its own namespace, so give it names that resolve there too.
  bootstrapServers: kafka:9092
  tls: false
  # A Secret with ca.crt, if the brokers' authority is private.
  caSecret: ""
  # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. It needs existingSecret.
  saslMechanism: ""
  # A Secret with username and password.
  existingSecret: ""
  topicPrefix: resight
  # Of each topic, when it is made. No worker gets more replicas than this.
  partitions: 12

postgres:
  host: postgres
  port: 5432
  database: resight
  username: resight
  sslMode: prefer
  # A Secret with ca.crt, for the sslMode verify-full.
  caSecret: ""
  # A Secret with password.
  existingSecret: resight-postgres

qdrant:
  # Qdrant 1.19 or later.
  url: http://qdrant:6333
  # A Secret with ca.crt.
  caSecret: ""
  # A Secret with api-key.
  existingSecret: ""
  # Of each collection, when it is made.
  shards: 1
  replicas: 1

s3:
  blobs: s3://resight
  # Empty for Amazon's.
  endpoint: http://s3:8333
  # Empty leaves it to the pod's AWS_REGION, which EKS sets, and then to us-east-1.
  region: ""
  # The buckets that lie in another region, such as {uploads-eu: eu-west-1}.
  bucketRegions: {}
  # A Secret with access-key-id and secret-access-key. Empty leaves it to the service account's role.
  existingSecret: resight-s3

# Any other setting, for every pod, such as {video: {limits: {max_duration_s: 3600}}}.
settings: {}

# Each is a Deployment. Whatever one leaves out comes from `workerDefaults`, and then from `pod`.
# docs/benchmarks.md has the measurements behind memory and gracePeriodSeconds.
workers:
  shots:
    stages: [shots]
    memory: {request: 768Mi, limit: 4Gi}
    gracePeriodSeconds: 2400
    tmpSize: 40Gi
  tracklets:
    stages: [tracklets]
    gracePeriodSeconds: 3600
  features:
    stages: [features]
    memory: {request: 768Mi}
    gracePeriodSeconds: 1800
  matcher:
    stages: [matcher]
    cores: 1
    # It runs the networks that descriptions, classifiers and texts need, so it keeps the default memory.
    gracePeriodSeconds: 900
    # It often waits for the stores.
    settings: {consumer: {videos_per_core: 2}}
  backfill:
    stages: [shots, tracklets, features, matcher]
    lane: backfill
    memory: {request: 2Gi, limit: 6Gi}
    gracePeriodSeconds: 7200
    tmpSize: 40Gi
    autoscaling: {minReplicas: 0, maxReplicas: 4}

workerDefaults:
  enabled: true
  lane: live
  # Without KEDA.
  replicas: 1
  # The CPU request and limit. A worker sizes its threads to it, and takes a video a core in each stage.
  cores: 2
  # The limit leaves room for the compiler, which runs at the first start.
  memory: {request: 1Gi, limit: 4Gi}
  # How long a stopping worker may take over the videos in flight. What is left is done again by another.
  gracePeriodSeconds: 600
  autoscaling:
    minReplicas: 1
    maxReplicas: 12
    # KEDA adds a replica for each so many unfinished events.
    lagPerReplica: 8

api:
  replicas: 2
  cores: 1
  # It runs the networks on examples and on banks' entries, so the limit leaves room for the compiler.
  memory: {request: 1Gi, limit: 4Gi}
  gracePeriodSeconds: 40
  # Streamed uploads pass through /tmp.
  tmpSize: 40Gi
  port: 50051
  consolePort: 8470
  # A Secret with any of read-tokens, moderate-tokens and admin-tokens, each a list with commas.
  existingSecret: resight-api
  # A Secret with tls.crt and tls.key. Without it, tokens cross the cluster in the clear.
  tlsSecret: ""

# An Ingress for the console, with TLS. Name the controller's pods in networkPolicy.consoleFrom too.
ingress:
  enabled: false
  host: ""
  className: ""
  # A Secret with tls.crt and tls.key. Empty leaves the certificate to the controller.
  tlsSecret: ""
  # The controller must admit bodies as large as a video, and speak HTTPS to the pods if api.tlsSecret is set.
  annotations: {}

# The job that migrates the catalog and makes the topics, before each installation and upgrade.
setup:
  enabled: true
  cores: 1
  memory: {request: 256Mi, limit: 1Gi}
  gracePeriodSeconds: 30

# For every pod. A worker, `api` or `setup` may give any of these again.
pod:
  # Such as the tag of the CUDA build. By default image.tag.
  imageTag: ""
  # See examples/gpu.yaml.
  gpus: 0
  runtimeClassName: ""
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  annotations: {}
  # Downloads lie in /tmp while they are decoded, one a core.
  tmpSize: 2Gi
  # A ReadWriteMany claim for compiled networks. Without one, each new pod compiles its own.
  cacheClaim: ""
  settings: {}
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

serviceAccount:
  annotations: {}

networkPolicy:
  enabled: true
  # Peers that may call the API, open the console, and scrape. By default the release's namespace, twice, and any.
  apiFrom:
    - podSelector: {}
  consoleFrom:
    - podSelector: {}
  metricsFrom:
    - namespaceSelector: {}
  # Rules for the way out, to which DNS is added. With none, the way out is not restricted.
  egress: []

# Needs KEDA.
keda:
  enabled: false

monitoring:
  # These two need the Prometheus Operator, which may select them by `labels`.
  serviceMonitor: false
  prometheusRule: false
  labels: {}
  # Where people can read docs/runbooks.md.
  runbooksUrl: docs/runbooks.md
  # A ConfigMap for the sidecar of Grafana's chart.
  dashboards: false
  dashboardLabels:
    grafana_dashboard: "1"
