"""Gives a sweep's files a place, and decides which of them stay."""
