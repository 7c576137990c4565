{{- $ingress := .Values.ingress | default dict }}
{{- if $ingress.enabled }}
{{- if and .Values.networkPolicy.enabled (eq (toJson .Values.networkPolicy.consoleFrom) `[{"podSelector":{}}]`) }}
{{- fail "ingress.enabled needs the ingress controller's pods in networkPolicy.consoleFrom, or they cannot reach the console" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "resight.metadata" (dict "top" . "name" "console") | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      {{- with $ingress.tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "resight.name" . }}-api
                port: {name: console}
{{- end }}
