# yaml-language-server: $schema=../../../schemas/agentpolicy_v1alpha1.json
apiVersion: tenure.dev/v1alpha1
kind: AgentPolicy
metadata:
  name: limits
  # Argo CD applies it first, so that no run starts without it.
  annotations: {argocd.argoproj.io/sync-wave: "-1"}
spec:
  limits: {lease: 30m, concurrentRuns: 5}
