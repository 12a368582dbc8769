# An agent that does its job well inside its lease.
apiVersion: tenure.dev/v1alpha1
kind: AgentRun
metadata:
  name: succeeds
  annotations: {demo.tenure.dev/expect: Succeeded/Completed}
spec:
  image: localhost/tenure-sandbox:dev
  goal: Add up the numbers below 100
  command:
    - python
    - -c
    - |
      import os, time
      print("Goal:", os.environ["TENURE_GOAL"])
      print(f"Lease left: {float(os.environ['TENURE_DEADLINE']) - time.time():.0f}s")
      print("Answer:", sum(range(100)))
  lease: {duration: 60s}
