# yaml-language-server: $schema=../../../schemas/agentrun_v1alpha1.json
# It runs once, on merge. To run it again, change its name.
apiVersion: tenure.dev/v1alpha1
kind: AgentRun
metadata:
  name: audit-1
spec:
  template: auditor
  goal: List the dependencies that are out of date
