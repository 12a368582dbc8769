apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "tenure.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "tenure.name" . }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
rules:
  # patch is for the finalizer, delete for ttlAfterFinished.
  - apiGroups: [tenure.dev]
    resources: [agentruns]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [tenure.dev]
    resources: [agentruns/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, patch, delete]
  # Server-side apply names what it creates, so even create can be held to this one name.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [tenure-watchdog]
    verbs: [list, watch, create, patch, delete]
  # A volume that cannot be mounted shows only in the kubelet's events.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
  # The out-of-service taint proves that a node's sandboxes are dead.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "tenure.name" . }}
  labels: {{- include "tenure.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "tenure.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "tenure.name" . }}
    namespace: {{ .Release.Namespace }}
