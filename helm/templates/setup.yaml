{{- if .Values.setup.enabled }}
{{- $it := dict "top" . "name" "setup" "pod" (mergeOverwrite (deepCopy .Values.pod) .Values.setup) -}}
# It runs before the rest of the release exists, and so uses none of it, not even the service account.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "resight.metadata" $it | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 4
  template:
    metadata: {{- include "resight.podMetadata" $it | nindent 6 }}
    spec:
      restartPolicy: Never
      {{- include "resight.podSpec" $it | nindent 6 }}
      initContainers:
        - name: migrate
          args: [migrate]
          {{- include "resight.container" $it | nindent 10 }}
      containers:
        - name: topics
          args: [topics, create]
          {{- include "resight.container" $it | nindent 10 }}
{{- end }}
