{{/* Short enough that a worker's name still fits in 63 characters, with KEDA's prefix. */}}
{{- define "resight.name" -}}
{{- ternary .Release.Name (printf "%s-resight" .Release.Name) (contains "resight" .Release.Name) | trunc 33 | trimSuffix "-" -}}
{{- end }}

{{/* Prometheus's `job` label, by which alerts and dashboards tell installations apart. */}}
{{- define "resight.job" -}}
{{ .Release.Namespace }}/{{ include "resight.name" . }}
{{- end }}

{{- define "resight.selector" -}}
app.kubernetes.io/name: resight
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "resight.labels" -}}
{{ include "resight.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* The enabled workers by name, each with its defaults filled in, as YAML. */}}
{{- define "resight.workers" -}}
{{- $workers := dict }}
{{- range $name, $own := .Values.workers }}
{{- $worker := mergeOverwrite (deepCopy $.Values.pod) (deepCopy $.Values.workerDefaults) (deepCopy $own) }}
{{- if $worker.enabled }}
{{- $_ := set $workers $name $worker }}
{{- end }}
{{- end }}
{{- toYaml $workers }}
{{- end }}
