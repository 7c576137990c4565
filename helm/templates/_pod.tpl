{{/*
What all pods share. Each template takes a dictionary: `top` is the chart's context, `name` the component's
name, and `pod` its values over those of .Values.pod.
*/}}

{{- define "resight.podSelector" -}}
{{ include "resight.selector" .top }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "resight.metadata" -}}
name: {{ include "resight.name" .top }}-{{ .name }}
labels:
  {{- include "resight.labels" .top | nindent 2 }}
  app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "resight.podMetadata" -}}
labels:
  {{- include "resight.podSelector" . | nindent 2 }}
{{- with .pod.annotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The Secrets that are mounted, by their folder under /secrets. */}}
{{- define "resight.mountedSecrets" -}}
{{- range $store := list "kafka" "postgres" "qdrant" }}
{{- with (get $.top.Values $store).caSecret }}
{{ $store }}: {name: {{ quote . }}, keys: [ca.crt]}
{{- end }}
{{- end }}
{{- with .pod.tlsSecret }}
api: {name: {{ quote . }}, keys: [tls.crt, tls.key]}
{{- end }}
{{- end }}

{{- define "resight.podSpec" -}}
automountServiceAccountToken: false
{{- /* Kubernetes would add variables that begin with RESIGHT_, which are settings. */}}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ int .pod.gracePeriodSeconds }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with .top.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "runtimeClassName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.pod $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
volumes:
  - name: tmp
    emptyDir: {sizeLimit: {{ .pod.tmpSize }}}
  - name: cache
    {{- with .pod.cacheClaim }}
    persistentVolumeClaim: {claimName: {{ quote . }}}
    {{- else }}
    emptyDir: {sizeLimit: 4Gi}
    {{- end }}
  {{- range $folder, $secret := include "resight.mountedSecrets" . | fromYaml }}
  - name: secret-{{ $folder }}
    secret:
      secretName: {{ quote $secret.name }}
      items:
        {{- range $secret.keys }}
        - {key: {{ . }}, path: {{ . }}}
        {{- end }}
  {{- end }}
  {{- with .pod.extraVolumes }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* It ends in `env`, so that a caller can add variables. */}}
{{- define "resight.container" -}}
{{- $image := .top.Values.image -}}
image: {{ printf "%s:%s" $image.repository (coalesce .pod.imageTag $image.tag .top.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
resources:
  requests:
    cpu: {{ quote .pod.cores }}
    memory: {{ .pod.memory.request }}
  limits:
    cpu: {{ quote .pod.cores }}
    memory: {{ .pod.memory.limit }}
    {{- with .pod.gpus }}
    nvidia.com/gpu: {{ quote . }}
    {{- end }}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  - {name: cache, mountPath: /cache}
  {{- range $folder, $_ := include "resight.mountedSecrets" . | fromYaml }}
  - {name: secret-{{ $folder }}, mountPath: /secrets/{{ $folder }}, readOnly: true}
  {{- end }}
  {{- with .pod.extraVolumeMounts }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
env:
  {{- include "resight.env" . | trim | nindent 2 }}
{{- end }}

{{/* /livez answers while the networks compile, so only the imports need a start-up probe. */}}
{{- define "resight.probes" -}}
startupProbe:
  httpGet: {path: /livez, port: metrics}
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /livez, port: metrics}
  periodSeconds: 20
  timeoutSeconds: 10
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 10
  timeoutSeconds: 10
{{- end }}

{{- define "resight.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "resight.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 25%
  {{- /* An outage of a store makes every pod unready, and must not block the draining of nodes. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "resight.podSelector" . | nindent 6 }}
{{- end }}
