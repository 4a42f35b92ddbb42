"""Runs a sweep on this machine, with trials as processes, and keeps its records in a folder."""
