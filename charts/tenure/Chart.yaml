apiVersion: v2
name: tenure
description: Runs AI agents on Kubernetes under a lease they cannot outlive
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0" # field selectors and CIDR rules in CRDs
keywords: [agents, sandbox, operator]
