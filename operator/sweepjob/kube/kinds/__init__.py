"""The kinds of workload that an attempt can run as, one in each file."""
