{{- if .Values.metrics.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tenure.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (dict) .Values.metrics.serviceMonitor.labels (include "tenure.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  # All of the chart's Services match, but each of these ports is on only one of them.
  selector:
    matchLabels: {{- include "tenure.selector" . | nindent 6 }}
  endpoints:
    {{- range list "metrics" "gateway-metrics" }}
    - {port: {{ . }}, interval: {{ $.Values.metrics.serviceMonitor.interval | quote }}}
    {{- end }}
{{- end }}
