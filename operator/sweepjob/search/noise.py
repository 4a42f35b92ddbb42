"""Randomness that a seed repeats."""

import hashlib


def random_bytes(length: int, *labels: object) -> bytes:
    """Bytes that depend only on the labels. Unlike numpy's generators, a hash is the same in every release."""
    return hashlib.shake_128(":".join(map(str, labels)).encode()).digest(length)
