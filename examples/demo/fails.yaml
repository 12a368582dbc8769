# An agent that gives up. Its exit code becomes the run's.
apiVersion: tenure.dev/v1alpha1
kind: AgentRun
metadata:
  name: fails
  annotations: {demo.tenure.dev/expect: Failed/Error}
spec:
  image: localhost/busybox:local
  command: [sh, -c, "echo 'The tests still fail.' >&2; exit 3"]
