# An agent that starts by itself, at six in Berlin on working days.
apiVersion: tenure.dev/v1alpha1
kind: AgentTemplate
metadata:
  name: morning-report
spec:
  run:
    image: localhost/busybox:local
    command: [sh, -c, 'echo "Goal: $TENURE_GOAL" | tee report.txt']
    goal: Sum up yesterday's alerts
    lease: {duration: 5m}
    artifacts: {paths: [report.txt]}
  schedule:
    cron: 0 6 * * MON-FRI
    timeZone: Europe/Berlin
    concurrency: Forbid
    historyLimit: 5
