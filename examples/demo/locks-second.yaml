# An agent that waits, with no pod, for the lock that locks-first holds.
apiVersion: tenure.dev/v1alpha1
kind: AgentRun
metadata:
  name: locks-second
  annotations: {demo.tenure.dev/expect: Succeeded/Completed}
spec:
  image: localhost/busybox:local
  command: [sh, -c, 'echo "I hold prod-db, with fence $TENURE_FENCE."']
  locks: [{name: prod-db}]
