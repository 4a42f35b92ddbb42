"""Runs in the trainer's own Python: imports its libraries once, and forks each trial from there.

Trials teach the server what they import. The server loads a library only if that leaves no trace that differs between
trials. A trial that finds itself prepared for other circumstances than its own gives up, and is started fresh.
"""
