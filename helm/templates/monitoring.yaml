{{- $monitoring := .Values.monitoring }}
{{- $metadata := include "resight.metadata" (dict "top" . "name" "monitoring") }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A pod that is not ready is the one whose metrics say why. */}}
  publishNotReadyAddresses: true
  selector: {{- include "resight.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- merge (fromYaml $metadata) (dict "labels" $monitoring.labels) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "resight.podSelector" (dict "top" . "name" "monitoring") | nindent 6 }}
  endpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ include "resight.job" . | quote }}}
{{- end }}

{{- if $monitoring.prometheusRule }}
{{- $rules := .Files.Get "alerts.yaml"
  | replace `job="resight"` (printf "job=%q" (include "resight.job" .))
  | replace "docs/runbooks.md" $monitoring.runbooksUrl }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- merge (fromYaml $metadata) (dict "labels" $monitoring.labels) | toYaml | nindent 2 }}
spec: {{- fromYaml $rules | toYaml | nindent 2 }}
{{- end }}

{{- if $monitoring.dashboards }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- merge (fromYaml $metadata) (dict "labels" $monitoring.dashboardLabels) | toYaml | nindent 2 }}
data: {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
