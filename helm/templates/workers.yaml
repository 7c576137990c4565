{{- range $name, $pod := include "resight.workers" . | fromYaml }}
{{- $it := dict "top" $ "name" $name "pod" $pod }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "resight.metadata" $it | nindent 2 }}
spec:
  {{- if not $.Values.keda.enabled }}
  replicas: {{ min $pod.replicas $.Values.kafka.partitions }}
  {{- end }}
  selector:
    matchLabels: {{- include "resight.podSelector" $it | nindent 6 }}
  template:
    metadata: {{- include "resight.podMetadata" $it | nindent 6 }}
    spec:
      serviceAccountName: {{ include "resight.name" $ }}
      {{- include "resight.podSpec" $it | nindent 6 }}
      containers:
        - name: resight
          args: {{ concat (list "consume") $pod.stages (list "--lane" $pod.lane) | toJson }}
          ports:
            - {name: metrics, containerPort: 9464}
          {{- include "resight.probes" $it | nindent 10 }}
          {{- include "resight.container" $it | nindent 10 }}
            {{- /* The rest is for a last commit, and for leaving the group. */}}
            - name: RESIGHT_CONSUMER__GRACE_S
              value: {{ sub $pod.gracePeriodSeconds 15 | quote }}
---
{{ include "resight.disruptionBudget" $it }}
{{- end }}
