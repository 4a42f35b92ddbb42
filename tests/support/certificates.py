"""Certificates like those of older EKS and GKE clusters, which carry no key identifiers."""

from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_PEM = serialization.Encoding.PEM


def write_key(path):
    key = ec.generate_private_key(ec.SECP256R1())
    path.write_bytes(
        key.private_bytes(_PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
    return key


class OlderAuthority:
    """`path` is its own certificate. All have the same name, as real clusters' do."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.path = folder / "ca.crt"
        self._key = write_key(folder / "ca.key")
        self._sign(self.path, "kubernetes", self._key, x509.BasicConstraints(ca=True, path_length=None))

    def issue(self, host):
        """The paths of a server's certificate and key."""
        certificate, key = (self.path.with_name(f"{host}.{suffix}") for suffix in ("crt", "key"))
        self._sign(certificate, "server", write_key(key), x509.SubjectAlternativeName([x509.DNSName(host)]))
        return certificate, key

    def _sign(self, path, name, key, extension):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=kubernetes"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=1),
        )
        certificate = builder.add_extension(extension, critical=True).sign(self._key, hashes.SHA256())
        path.write_bytes(certificate.public_bytes(_PEM))
