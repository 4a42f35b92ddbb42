"""Hyperparameter sweeps on Kubernetes."""
