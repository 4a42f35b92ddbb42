"""Speaking to Kubernetes: calls, lists, watches, the Lease and Events."""
