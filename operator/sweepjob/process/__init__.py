"""Starts and ends a tree of processes."""
