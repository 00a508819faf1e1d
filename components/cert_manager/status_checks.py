"""What `eks-platform status` checks of certificates."""

from eks_platform_core.status_checks import Advice, Condition

CHECKS = (
    Condition(
        "cert-manager.io/v1",
        "Certificate",
        "certificates",
        "Ready",
        due={"status.notAfter": "expired", "status.renewalTime": "was due for renewal"},
        mounted=True,
    ),
    Advice(
        r"^Certificate ",
        "The latest CertificateRequest shows why cert-manager has not issued the certificate.",
        "kubectl get certificaterequests --all-namespaces --output wide",
    ),
)
