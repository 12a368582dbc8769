{{- if .Values.metrics.rules.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "tenure.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (dict) .Values.metrics.rules.labels (include "tenure.labels" . | fromYaml) | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/rules.yaml" | trim | nindent 2 }}
{{- end }}
