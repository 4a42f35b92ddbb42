"""Reads a user's manifest, and says what is wrong with it."""
