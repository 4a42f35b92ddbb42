"""Sweeps and trials as a terminal shows them."""
