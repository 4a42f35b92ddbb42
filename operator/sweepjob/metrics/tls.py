"""Checks servers' certificates as kubectl does: the chain, the dates and the name, but not the letter of RFC 5280."""

import os
lazy import ssl


def client_context(authorities: str | os.PathLike[str] | None, *, verify: bool = True) -> ssl.SSLContext:
    """Trusts the certificates in that file or, without one, the system's. Raises OSError if they cannot be read."""
    context = accept_older_authorities(ssl.create_default_context(cafile=authorities))
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def accept_older_authorities(context: ssl.SSLContext) -> ssl.SSLContext:
    """Python's strict checks demand key identifiers, which older EKS and GKE clusters' certificates lack."""
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
