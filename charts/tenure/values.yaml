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

uninstall:
  # How long `helm uninstall` waits for cancelled runs to be cleaned up. Give Helm a --timeout two minutes longer.
  patienceSeconds: 180

# No CPU limit, because a throttled controller is late with stops.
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
