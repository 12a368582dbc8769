apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tenure.name" . }}-config
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
data:
  config.json: {{ include "tenure.config" . | quote }}
