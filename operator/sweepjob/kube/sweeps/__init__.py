"""A sweep's reconciler and its records."""
