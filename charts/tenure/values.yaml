image:
  # No image is published yet: build ./Containerfile and push it to a registry of your own.
  repository: localhost/tenure
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

crds:
  # Turn off if you apply crds/ yourself. `helm uninstall` keeps the CRDs either way.
  install: true

# debug, info, warning or error.
logLevel: info

metrics:
  # Also serves the probes.
  port: 8080
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: {enabled: false, interval: 30s, labels: {}}
  rules: {enabled: false, labels: {}}
  # A ConfigMap for Grafana's sidecar.
  dashboard: {enabled: false, labels: {grafana_dashboard: "1"}}

journal:
  # How long a run's journal is kept after its end.
  retention: 90d
  # Near this size no more logs and artifacts are saved. At it, entries stay owed until some journals expire.
  maxSize: 8Gi
  # How much of the end of each pod's output is kept.
  logTail: 64Ki
  # The most that one run may save, whatever its spec.artifacts.maxSize.
  maxArtifactsSize: 50Mi
  # The volume for SQLite. `helm uninstall` keeps it.
  volume: {size: 10Gi, storageClassName: ""}
  # A Secret in this namespace that holds a postgresql:// address. With one, there is no volume.
  postgres: {secretName: "", key: uri}
  # Who may ask to read journals. Each still gets only the namespaces in which they may read runs.
  readers:
    - {kind: Group, name: "system:authenticated", apiGroup: rbac.authorization.k8s.io}

otel:
  # OTEL_* variables, as on a container. Set OTEL_EXPORTER_OTLP_ENDPOINT to send every entry as a span.
  env: []

uninstall:
  # How long `helm uninstall` waits for cancelled runs to be cleaned up. Give Helm a --timeout two minutes longer.
  patienceSeconds: 180

# For each of the two containers. No CPU limit, because a throttled controller is late with stops.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
# Sandboxes run on nodes of the controller's own architecture, so in a mixed cluster choose one here.
nodeSelector: {}
tolerations: []
affinity: {}
