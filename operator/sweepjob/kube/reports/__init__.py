"""How reports get from a pod to the operator."""
