{{- if .Values.metrics.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tenure.name" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (dict) .Values.metrics.dashboard.labels (include "tenure.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  tenure.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
