"""How a trainer would reach its own tracking server, and what a sidecar needs to do so in its place."""

from urllib.parse import urlsplit

from sweepjob.errors import ManifestError
from sweepjob.metrics.source import PodAccess

TRACKING_URI = "MLFLOW_TRACKING_URI"
SERVER_CERTIFICATE = "MLFLOW_TRACKING_SERVER_CERT_PATH"
CLIENT_CERTIFICATE = "MLFLOW_TRACKING_CLIENT_CERT_PATH"
CA_BUNDLE = "REQUESTS_CA_BUNDLE"
INSECURE_TLS = "MLFLOW_TRACKING_INSECURE_TLS"

_CERTIFICATES = (SERVER_CERTIFICATE, CLIENT_CERTIFICATE, CA_BUNDLE)
_PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
# Passwords and tokens are not here: they come with each request.
FORWARDING = PodAccess((TRACKING_URI, INSECURE_TLS, *_CERTIFICATES, *_PROXIES), _CERTIFICATES, uses_output=True)


def can_forward_to(uri: str) -> bool:
    try:
        url = urlsplit(uri)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def check_server(forward_to: str | None, declared: str | None) -> None:
    """`declared` is what the template gives as $MLFLOW_TRACKING_URI."""
    if forward_to and not can_forward_to(forward_to):
        raise ManifestError(("spec.metrics.forwardTo", "write it like https://mlflow.example.com:5000"))
    if not declared or "$(" in declared:
        return
    path = f"spec.trial.template: {TRACKING_URI}"
    if not can_forward_to(declared):
        advice = "only an http or https server can be forwarded to: remove it, or use another metrics source"
        raise ManifestError((path, advice))
    if forward_to and forward_to.rstrip("/") != declared.rstrip("/"):
        raise ManifestError((path, "it names another server than spec.metrics.forwardTo: remove one of them"))
