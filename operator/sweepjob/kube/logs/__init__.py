"""Keeps what each attempt prints as a SweepLog, which outlives its pod."""
