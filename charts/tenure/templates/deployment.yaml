apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tenure.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
spec:
  replicas: 1
  # Two versions at once would be safe, but would take turns at rewriting the watchdog's ConfigMaps.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "tenure.selector" . | nindent 6 }}
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        {{- include "tenure.labels" . | nindent 8 }}
        app.kubernetes.io/component: controller
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "tenure.pod" . | nindent 6 }}
      terminationGracePeriodSeconds: 10
      containers:
        - name: controller
          {{- include "tenure.container" . | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --port={{ .Values.metrics.port }}
            - --log-level={{ .Values.logLevel }}
          env:
            # Without it kopf looks up its own host name at start, which can take seconds.
            - name: POD_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
