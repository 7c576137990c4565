{{/* The settings, as variables in the pod itself, so that a change to any of them replaces the pods. */}}
{{- define "resight.env" -}}
{{- $values := .top.Values }}
{{- $kafka := $values.kafka }}
{{- $postgres := $values.postgres }}
{{- $catalog := printf "postgresql://%s@%s:%d/%s?sslmode=%s" (urlquery $postgres.username) $postgres.host (int $postgres.port) $postgres.database $postgres.sslMode }}
{{- $lanes := list }}
{{- range include "resight.workers" .top | fromYaml }}
{{- $lanes = append $lanes .lane }}
{{- end }}

{{- $plain := dict
  "OMP_NUM_THREADS" .pod.cores
  "PGSSLROOTCERT" (and $postgres.caSecret "/secrets/postgres/ca.crt")
  "RESIGHT_BLOBS" $values.s3.blobs
  "RESIGHT_BROKER__CA_FILE" (and $kafka.caSecret "/secrets/kafka/ca.crt")
  "RESIGHT_BROKER__SASL_MECHANISM" $kafka.saslMechanism
  "RESIGHT_BROKER__TLS" $kafka.tls
  "RESIGHT_CATALOG" $catalog
  "RESIGHT_INDEX" $values.qdrant.url
  "RESIGHT_KAFKA" $kafka.bootstrapServers
  "RESIGHT_STORES__QDRANT_CA_FILE" (and $values.qdrant.caSecret "/secrets/qdrant/ca.crt")
  "RESIGHT_STORES__QDRANT_REPLICAS" $values.qdrant.replicas
  "RESIGHT_STORES__QDRANT_SHARDS" $values.qdrant.shards
  "RESIGHT_STORES__S3_BUCKET_REGIONS" (and $values.s3.bucketRegions (toJson $values.s3.bucketRegions))
  "RESIGHT_STORES__S3_ENDPOINT" $values.s3.endpoint
  "RESIGHT_STORES__S3_REGION" $values.s3.region
  "RESIGHT_TOPICS__LANES" (without (uniq $lanes) "live" | toJson)
  "RESIGHT_TOPICS__PARTITIONS" $kafka.partitions
  "RESIGHT_TOPICS__PREFIX" $kafka.topicPrefix
  "RESIGHT_UPLOAD_ROOTS" (join "," $values.uploadRoots)
}}
{{- range $name, $value := mergeOverwrite (deepCopy $values.settings) .pod.settings }}
{{- $_ := set $plain (printf "RESIGHT_%s" (upper $name)) (ternary $value (toJson $value) (kindIs "string" $value)) }}
{{- end }}
{{- range $name, $value := $plain }}
{{- if $value }}
- name: {{ $name }}
  value: {{ quote $value }}
{{- end }}
{{- end }}

{{- $secret := dict
  "PGPASSWORD" (list $postgres.existingSecret "password")
  "RESIGHT_BROKER__PASSWORD" (list $kafka.existingSecret "password")
  "RESIGHT_BROKER__USERNAME" (list $kafka.existingSecret "username")
  "RESIGHT_STORES__QDRANT_API_KEY" (list $values.qdrant.existingSecret "api-key")
  "RESIGHT_STORES__S3_ACCESS_KEY_ID" (list $values.s3.existingSecret "access-key-id")
  "RESIGHT_STORES__S3_SECRET_ACCESS_KEY" (list $values.s3.existingSecret "secret-access-key")
}}
{{- range $name, $source := $secret }}
{{- if first $source }}
- name: {{ $name }}
  valueFrom:
    secretKeyRef: {name: {{ first $source | quote }}, key: {{ last $source }}}
{{- end }}
{{- end }}
{{- with .pod.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
