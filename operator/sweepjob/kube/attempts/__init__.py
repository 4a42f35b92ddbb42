"""The executor that runs each attempt as a workload on the cluster."""
