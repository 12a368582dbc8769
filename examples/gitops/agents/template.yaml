# yaml-language-server: $schema=../../../schemas/agenttemplate_v1alpha1.json
apiVersion: tenure.dev/v1alpha1
kind: AgentTemplate
metadata:
  name: auditor
spec:
  run:
    image: localhost/busybox:local
    command: [sh, -c, 'echo "Goal: $TENURE_GOAL"']
    lease: {duration: 5m}
