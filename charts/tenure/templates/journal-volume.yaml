{{- if not .Values.journal.postgres.secretName }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "tenure.name" . }}-journal
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ include "tenure.size" .Values.journal.volume.size | quote }}}}
  {{- with .Values.journal.volume.storageClassName }}
  storageClassName: {{ . | quote }}
  {{- end }}
{{- end }}
