"""What can be learnt from a sweep's records: its use of compute, which parameters matter, and what-if replays."""
