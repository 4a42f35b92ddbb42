"""The ways in which a script can report, one for each value of `metrics.source`."""
