"""Runs trainers as trees of processes, on the user's machine and inside worker pods."""
