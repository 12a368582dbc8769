# Copies the journal of the release `tenure` from its SQLite volume to PostgreSQL. docs/journal.md has the steps.
apiVersion: batch/v1
kind: Job
metadata: {name: tenure-move-journal, namespace: tenure-system}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: move
          image: localhost/tenure:dev  # the image that the release runs
          command: [tenure-move-journal, /journal/journal.sqlite]
          env:
            - name: TENURE_JOURNAL
              valueFrom: {secretKeyRef: {name: tenure-postgres, key: uri}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: journal, mountPath: /journal}
      volumes:
        - name: journal
          persistentVolumeClaim: {claimName: tenure-journal}
