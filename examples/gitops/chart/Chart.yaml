apiVersion: v2
name: one-run
description: One run of an agent, which `helm install --wait` waits for
version: 0.1.0
