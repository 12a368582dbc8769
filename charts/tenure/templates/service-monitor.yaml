{{- if .Values.metrics.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "tenure.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- merge (dict) .Values.metrics.serviceMonitor.labels (include "tenure.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  # The gateway's Service matches too, but has no port of these names, so it yields no target.
  selector:
    matchLabels: {{- include "tenure.selector" . | nindent 6 }}
  endpoints:
    {{- range list "metrics" "gateway-metrics" }}
    - {port: {{ . }}, interval: {{ $.Values.metrics.serviceMonitor.interval | quote }}}
    {{- end }}
{{- end }}
