"""Does cert-manager's job for the Issuers and Certificates that a program registered."""

import base64
import datetime
import ipaddress
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from components.cert_manager.certificates import CERT_MANAGER_NAMESPACE

EXTENDED_USAGES = {
    "server auth": ExtendedKeyUsageOID.SERVER_AUTH,
    "client auth": ExtendedKeyUsageOID.CLIENT_AUTH,
}


@dataclass
class Issued:
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey
    ca: x509.Certificate

    @property
    def files(self):
        """The Secret's content, as cert-manager writes it."""
        pem = serialization.Encoding.PEM
        key = self.key.private_bytes(
            pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
        return {
            "tls.crt": self.certificate.public_bytes(pem),
            "tls.key": key,
            "ca.crt": self.ca.public_bytes(pem),
        }

    def write(self, folder):
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            (folder / f".{name}").write_bytes(content)
        for name in self.files:
            (folder / f".{name}").replace(folder / name)
        return folder

    def secret(self, namespace, name):
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "kubernetes.io/tls",
            "metadata": {"name": name, "namespace": namespace},
            "data": {key: base64.b64encode(content).decode() for key, content in self.files.items()},
        }


def issue(spec, ca=None, seconds=86400):
    """Issue from a Certificate's spec, signed by the `Issued` CA or by itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    common_name = (
        [x509.NameAttribute(NameOID.COMMON_NAME, spec["commonName"])] if "commonName" in spec else []
    )
    subject, now = x509.Name(common_name), datetime.datetime.now(datetime.UTC)
    signer, is_ca = ca.key if ca else key, spec.get("isCA", False)
    names = [
        *map(x509.DNSName, spec.get("dnsNames", [])),
        *map(x509.UniformResourceIdentifier, spec.get("uris", [])),
        *(x509.IPAddress(ipaddress.ip_address(address)) for address in spec.get("ipAddresses", [])),
    ]
    usages = [EXTENDED_USAGES[usage] for usage in spec.get("usages", []) if usage in EXTENDED_USAGES]
    builder = (
        x509.CertificateBuilder(
            issuer_name=ca.certificate.subject if ca else subject,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(minutes=1),
            not_valid_after=now + datetime.timedelta(seconds=seconds),
        )
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=None), critical=True)
        .add_extension(
            x509.KeyUsage(True, False, False, False, False, is_ca, False, False, False), critical=True
        )
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
    )
    if names:
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=not common_name)
    if usages:
        builder = builder.add_extension(x509.ExtendedKeyUsage(usages), critical=False)
    certificate = builder.sign(signer, hashes.SHA256())
    return Issued(certificate, key, ca.ca if ca else certificate)


class CertManager:
    """Issues on demand. Certificates are found by their Secret: (namespace, secretName)."""

    def __init__(self, manifests=()):
        self.specs, self.issuers, self.issued = {}, {}, {}
        self.apply(manifests)

    def apply(self, manifests):
        for manifest in manifests:
            kind, metadata = manifest["kind"], manifest["metadata"]
            if kind == "Certificate":
                self.specs[metadata["namespace"], manifest["spec"]["secretName"]] = manifest["spec"]
            elif kind in ("Issuer", "ClusterIssuer"):
                self.issuers[metadata.get("namespace"), metadata["name"]] = manifest["spec"]

    def get(self, namespace, secret):
        return self.issued.get((namespace, secret)) or self.renew(namespace, secret)

    def renew(self, namespace, secret, seconds=86400):
        spec = self.specs[namespace, secret]
        home = None if spec["issuerRef"].get("kind") == "ClusterIssuer" else namespace
        issuer = self.issuers[home, spec["issuerRef"]["name"]]
        ca = self.get(home or CERT_MANAGER_NAMESPACE, issuer["ca"]["secretName"]) if "ca" in issuer else None
        self.issued[namespace, secret] = issue(spec, ca, seconds)
        return self.issued[namespace, secret]

    def secrets(self):
        return [self.get(*key).secret(*key) for key in self.specs]
