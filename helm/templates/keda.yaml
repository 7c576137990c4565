{{- if .Values.keda.enabled }}
{{- $kafka := .Values.kafka }}
{{- $name := include "resight.name" . }}
{{- $hasSecrets := or $kafka.existingSecret $kafka.caSecret }}
{{- $inputs := dict "shots" "uploads" "tracklets" "shots" "features" "tracklets" "matcher" "features" }}
{{- $mechanisms := dict "" "none" "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" }}

{{- range $worker, $pod := include "resight.workers" . | fromYaml }}
{{- $prefix := ternary $kafka.topicPrefix (printf "%s.%s" $kafka.topicPrefix $pod.lane) (eq $pod.lane "live") }}
{{- $most := min $pod.autoscaling.maxReplicas $kafka.partitions }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "resight.metadata" (dict "top" $ "name" $worker) | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-{{ $worker }}
  minReplicaCount: {{ min $pod.autoscaling.minReplicas $most }}
  maxReplicaCount: {{ $most }}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        {{- /* A new pod may have to compile its network, so one is not given up lightly. */}}
        scaleDown:
          stabilizationWindowSeconds: 600
  triggers:
    {{- range $stage := $pod.stages }}
    - type: kafka
      metadata:
        bootstrapServers: {{ quote $kafka.bootstrapServers }}
        consumerGroup: {{ $prefix }}.{{ $stage }}
        topic: {{ $prefix }}.{{ get $inputs $stage }}
        lagThreshold: {{ quote $pod.autoscaling.lagPerReplica }}
        offsetResetPolicy: earliest
        sasl: {{ get $mechanisms $kafka.saslMechanism }}
        tls: {{ if or $kafka.tls $kafka.caSecret }}enable{{ else }}disable{{ end }}
      {{- if $hasSecrets }}
      authenticationRef:
        name: {{ $name }}-kafka
      {{- end }}
    {{- end }}
    {{- if eq (int $pod.autoscaling.minReplicas) 0 }}
    {{- /* Kafka drops the offsets of a group that stays empty, and KEDA then takes the whole log for lag. */}}
    - type: cron
      metadata: {timezone: Etc/UTC, start: "0 3 * * *", end: "15 3 * * *", desiredReplicas: "1"}
    {{- end }}
{{- end }}

{{- if $hasSecrets }}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {{- include "resight.metadata" (dict "top" . "name" "kafka") | nindent 2 }}
spec:
  secretTargetRef:
    {{- with $kafka.existingSecret }}
    - {parameter: username, name: {{ quote . }}, key: username}
    - {parameter: password, name: {{ quote . }}, key: password}
    {{- end }}
    {{- with $kafka.caSecret }}
    - {parameter: ca, name: {{ quote . }}, key: ca.crt}
    {{- end }}
{{- end }}
{{- end }}
