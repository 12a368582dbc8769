# The name is fixed, whatever the release is called, so that the CLI can find it.
apiVersion: v1
kind: Service
metadata:
  name: tenure-gateway
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "tenure.selector" . | nindent 4 }}
    app.kubernetes.io/component: controller
  ports:
    - {name: http, port: 80, targetPort: gateway}
