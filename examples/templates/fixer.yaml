# An agent to start by hand: tenure run --template fixer --goal "Fix the failing tests"
apiVersion: tenure.dev/v1alpha1
kind: AgentTemplate
metadata:
  name: fixer
spec:
  run:
    image: localhost/busybox:local
    command: [sh, -c, 'echo "Goal: $TENURE_GOAL"']
    lease: {duration: 10m}
    budget: {turns: 40, costUSD: 2}
