"""Makes every decision about a sweep. It does no I/O and reads no clock.

Start at `driver`: it hands attempts to an `executor`, takes `events` back, and has a `journal` store the records.
"""
