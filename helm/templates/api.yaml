{{- $pod := mergeOverwrite (deepCopy .Values.pod) .Values.api }}
{{- $it := dict "top" . "name" "api" "pod" $pod -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "resight.metadata" $it | nindent 2 }}
spec:
  replicas: {{ $pod.replicas }}
  selector:
    matchLabels: {{- include "resight.podSelector" $it | nindent 6 }}
  template:
    metadata: {{- include "resight.podMetadata" $it | nindent 6 }}
    spec:
      serviceAccountName: {{ include "resight.name" . }}
      {{- include "resight.podSpec" $it | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "resight.podSelector" $it | nindent 14 }}
      containers:
        - name: resight
          args: [serve]
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: console, containerPort: 8470}
            - {name: metrics, containerPort: 9464}
          {{- /* New calls keep coming until every node has heard that the pod is leaving. */}}
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- include "resight.probes" $it | nindent 10 }}
          {{- include "resight.container" $it | nindent 10 }}
            - name: RESIGHT_API__HOST
              value: 0.0.0.0
            - name: RESIGHT_CONSOLE__PORT
              value: "8470"
            - name: RESIGHT_API__DRAIN_S
              value: {{ sub $pod.gracePeriodSeconds 15 | quote }}
            {{- range $right := list "read" "moderate" "admin" }}
            - name: RESIGHT_API__{{ upper $right }}_TOKENS
              valueFrom:
                secretKeyRef: {name: {{ quote $pod.existingSecret }}, key: {{ $right }}-tokens, optional: true}
            {{- end }}
            {{- if $pod.tlsSecret }}
            - name: RESIGHT_API__TLS_CERTIFICATE
              value: /secrets/api/tls.crt
            - name: RESIGHT_API__TLS_KEY
              value: /secrets/api/tls.key
            {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "resight.metadata" $it | nindent 2 }}
spec:
  selector: {{- include "resight.podSelector" $it | nindent 4 }}
  ports:
    - {name: grpc, port: {{ $pod.port }}, targetPort: grpc, appProtocol: {{ empty $pod.tlsSecret | ternary "grpc" "tls" }}}
    - {name: console, port: {{ $pod.consolePort }}, targetPort: console, appProtocol: {{ empty $pod.tlsSecret | ternary "http" "https" }}}
---
# Its name resolves to every ready pod, so that a gRPC client can spread its calls over them.
apiVersion: v1
kind: Service
metadata: {{- include "resight.metadata" (dict "top" . "name" "api-headless") | nindent 2 }}
spec:
  clusterIP: None
  selector: {{- include "resight.podSelector" $it | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: {{ empty $pod.tlsSecret | ternary "grpc" "tls" }}}
---
{{ include "resight.disruptionBudget" $it }}
