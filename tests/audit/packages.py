"""What we pin, under the names that OSV knows it by."""

import re
from dataclasses import dataclass
from pathlib import Path

from cli import tools
from components import versions

CHECKOUT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Package:
    ecosystem: str
    name: str
    version: str


def go(module, version):
    return Package("Go", module, version.removeprefix("v"))


def git(repository, tag):
    """OSV files a CVE under its repository's tags, whether or not an ecosystem's database has it."""
    return Package("GIT", f"https://github.com/{repository}", tag)


def go_program(module, repository, version):
    return [go(module, version), git(repository, f"v{version.removeprefix('v')}")]


# By the name of the pin.
PROGRAMS = {
    "AUTOSCALER": [git("kubernetes/autoscaler", f"cluster-autoscaler-chart-{versions.AUTOSCALER}")],
    "AUTOSCALER_IMAGES": [
        package
        for tag in versions.AUTOSCALER_IMAGES.values()
        for package in (
            go("k8s.io/autoscaler/cluster-autoscaler", tag),
            git("kubernetes/autoscaler", f"cluster-autoscaler-{tag.removeprefix('v')}"),
        )
    ],
    "AWS_CLI": [git("aws/aws-cli", versions.AWS_CLI)],  # PyPI has only its version 1.
    "CERT_MANAGER": go_program(
        "github.com/cert-manager/cert-manager", "cert-manager/cert-manager", versions.CERT_MANAGER
    ),
    "CONSUL": go_program("github.com/hashicorp/consul-k8s", "hashicorp/consul-k8s", versions.CONSUL),
    "CONSUL_CLI": go_program("github.com/hashicorp/consul", "hashicorp/consul", versions.CONSUL_CLI),
    "KEDA": go_program("github.com/kedacore/keda/v2", "kedacore/keda", versions.KEDA),
    # Its flaws are filed under the whole of Kubernetes.
    "KUBECTL": [go("k8s.io/kubernetes", versions.KUBECTL)],
    "LOAD_BALANCER_CONTROLLER": go_program(
        "sigs.k8s.io/aws-load-balancer-controller/v3",
        "kubernetes-sigs/aws-load-balancer-controller",
        versions.LOAD_BALANCER_CONTROLLER,
    ),
    "NGINX": [Package("Bitnami", "nginx", versions.NGINX), git("nginx/nginx", f"release-{versions.NGINX}")],
    "TAILSCALE": go_program("tailscale.com", "tailscale/tailscale", versions.TAILSCALE),
    "TEMPORAL": go_program("go.temporal.io/server", "temporalio/temporal", versions.TEMPORAL),
    "TEMPORAL_UI": go_program(
        "github.com/temporalio/ui-server/v2", "temporalio/ui-server", versions.TEMPORAL_UI
    ),
    "PINNED_HELM": go_program("helm.sh/helm/v4", "helm/helm", tools.PINNED_HELM),
    "PINNED_PULUMI": go_program("github.com/pulumi/pulumi/pkg/v3", "pulumi/pulumi", tools.PINNED_PULUMI),
}

# Findings that do not reach our use of the program, by its version and any of the flaw's ids.
ACCEPTED = {
    ("1.31.4", "CVE-2026-120091"): "Our dynamic config enables no compute provider.",
    ("1.35.0", "CVE-2024-7598"): "It is in the API server, and we run only kubectl.",
    ("1.35.0", "CVE-2025-1767"): "It is in the kubelet, and we run only kubectl.",
}


def locked():
    text = "\n".join(path.read_text() for path in sorted(CHECKOUT.glob("*.lock")))
    return [Package("PyPI", *pin) for pin in re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE)]


def pinned():
    programs = [package for packages in PROGRAMS.values() for package in packages]
    return list(dict.fromkeys([*programs, *locked()]))
