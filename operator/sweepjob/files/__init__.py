"""Carries a trial's files between its trainer's container and the sweep's vault."""
