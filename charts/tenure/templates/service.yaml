apiVersion: v1
kind: Service
metadata:
  name: {{ include "tenure.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "tenure.selector" . | nindent 4 }}
    app.kubernetes.io/component: controller
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
    {{- if not .Values.journal.postgres.secretName }}
    - {name: gateway-metrics, port: 8082, targetPort: gateway-metrics}
    {{- end }}
