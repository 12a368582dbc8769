# An agent that someone stops, by setting spec.desiredState to Cancelled. It uses the grace to say goodbye.
apiVersion: tenure.dev/v1alpha1
kind: AgentRun
metadata:
  name: cancelled
  annotations: {demo.tenure.dev/expect: Aborted/Cancelled}
spec:
  image: localhost/busybox:local
  command:
    - sh
    - -c
    - |
      trap 'echo "Saving my notes."; exit 0' TERM
      echo "Working."
      sleep 600 & wait
  lease: {duration: 5m}
