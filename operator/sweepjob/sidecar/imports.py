"""Spares the sidecar the modules that the standard library's HTTP and TLS modules import but seldom use."""

import sys


def spare_memory(*, needs_tls: bool) -> None:
    """Call this before those modules are imported."""
    sys.set_lazy_imports("all")
    if not needs_tls:
        # `http.client` imports it within a `try`, which is never lazy.
        sys.modules["ssl"] = None  # type: ignore[assignment]
