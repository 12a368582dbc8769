image: localhost/busybox:local
command: [sh, -c, 'echo "Goal: $TENURE_GOAL"']
goal: Check the release
lease: 2m
