apiVersion: v2
name: sweepjob
description: Hyperparameter sweeps on Kubernetes
type: application
version: 0.1.0
appVersion: "0.1.0"
# The CRDs use selectable fields. The suffix admits versions such as v1.32.2-gke.100.
kubeVersion: ">=1.32.0-0"
keywords: [hyperparameter-tuning, machine-learning, operator]
