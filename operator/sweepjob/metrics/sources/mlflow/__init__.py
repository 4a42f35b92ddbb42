"""The `mlflow` source: the part of MLflow's REST API that a training script calls."""

from urllib.parse import urlsplit

from sweepjob.metrics.settings import TRACKING_URI

SERVER_CERTIFICATE = "MLFLOW_TRACKING_SERVER_CERT_PATH"
CLIENT_CERTIFICATE = "MLFLOW_TRACKING_CLIENT_CERT_PATH"
INSECURE_TLS = "MLFLOW_TRACKING_INSECURE_TLS"
CERTIFICATE_VARIABLES = (SERVER_CERTIFICATE, CLIENT_CERTIFICATE, "REQUESTS_CA_BUNDLE")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
UPSTREAM_VARIABLES = (TRACKING_URI, INSECURE_TLS, *CERTIFICATE_VARIABLES, *PROXY_VARIABLES)
"""How a trainer would reach its own server. Passwords and tokens are not here: they come with each request."""


def can_forward_to(uri: str) -> bool:
    try:
        url = urlsplit(uri)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
