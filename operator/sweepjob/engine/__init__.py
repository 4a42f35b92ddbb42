"""Decides what a sweep does next. It has no I/O and no clock; the three runners carry its decisions out.

A runner tells a `Sweep` what has happened, calls `advance`, stores the changed trials, and only then acts.
"""
