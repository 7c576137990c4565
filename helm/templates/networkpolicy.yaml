{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "resight.name" . }}
  labels: {{- include "resight.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "resight.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- /* A rule with no peers would admit everyone, so an empty list makes no rule. */}}
  {{- if or $policy.apiFrom $policy.consoleFrom $policy.metricsFrom }}
  ingress:
    {{- range $port, $peers := dict "grpc" $policy.apiFrom "console" $policy.consoleFrom "metrics" $policy.metricsFrom }}
    {{- with $peers }}
    - ports: [{port: {{ $port }}}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- end }}
  {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
