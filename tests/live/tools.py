"""The real programs that the live tests run, installed on first use and cached outside the checkout.

`python -m tests.live.tools` installs those of `make test-live`.
"""

import asyncio
import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import rattler

from cli.tools import PINNED_HELM

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "eks-platform" / "live"
GO_MODULES = Path(__file__).parent / "go"

# Packages that are installed together, and the programs that tests take from them.
CONDA = {
    ("kubernetes-server==1.34.3", "kubernetes-client==1.34.3", "etcd==3.4.16"): (
        "etcd",
        "kube-apiserver",
        "kube-controller-manager",
        "kubectl",
    ),
    ("opentofu==1.11.5", "terraform-provider-aws==6.46.0"): ("tofu",),
    (f"kubernetes-helm=={PINNED_HELM}",): ("helm",),
    ("consul==1.7.3",): ("consul",),
    ("openssl==3.5.9",): ("openssl",),
    ("temporalio-cli==1.7.0",): ("temporal",),
    ("postgresql==18.6",): ("initdb", "postgres", "psql"),
    ("wget==1.25.0",): ("wget",),
    ("nginx==1.31.1",): ("nginx",),
    ("traefik==3.7.1",): ("traefik",),
    ("awscli==2.36.47",): ("aws",),
    ("actionlint==1.7.12",): ("actionlint",),
}

# Each in an environment of its own: ministack pins another botocore than ours.
# It needs cbor2 for CloudWatch's protocol, and does not ask for it.
PYPI = {"ministack": ("ministack==1.5.33", "cbor2==6.3.0")}

CURRENT_PULUMI = "3.277.0"
# Program: its folder under go/, which pins the version, and its package.
GO = {
    "temporal-server": ("temporal", "go.temporal.io/server/cmd/server"),
    "temporal-sql-tool": ("temporal", "go.temporal.io/server/cmd/tools/sql"),
    "temporal-ui-server": ("temporal-ui", "github.com/temporalio/ui-server/v2/cmd/server"),
    "k8s-operator": ("tailscale", "tailscale.com/cmd/k8s-operator"),
    "testcontrol": ("tailscale", "tailscale.com/cmd/testcontrol"),
    "keda-operator": ("keda", "github.com/kedacore/keda/v2/cmd/operator"),
    "prometheus": ("prometheus", "github.com/prometheus/prometheus/cmd/prometheus"),
    "promtool": ("prometheus", "github.com/prometheus/prometheus/cmd/promtool"),
    "pulumi-resource-kubernetes": ("pulumi-kubernetes", "."),
    "aws-load-balancer-controller": (
        "load-balancer-controller",
        "sigs.k8s.io/aws-load-balancer-controller/v3",
    ),
    "pulumi": ("pulumi", "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi"),
    "pulumi-resource-terraform-provider": ("bridge", "github.com/pulumi/pulumi-terraform-bridge/v3/dynamic"),
}
NIGHTLY = {"pulumi", "aws-load-balancer-controller"}
LINKER_FLAGS = {"pulumi": f"-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v{CURRENT_PULUMI}"}


@functools.cache
def tool(name):
    """The path of a program. A conda package's other files are under `tool(name).parents[1]`."""
    if name in GO:
        return _build(name)
    if name in PYPI:
        return _pip_install(PYPI[name]) / "bin" / name
    prefix = _install(next(specs for specs, programs in CONDA.items() if name in programs))
    found = shutil.which(name, path=f"{prefix}/bin:{prefix}/sbin")
    assert found, f"{name} is not in {prefix}"
    return Path(found)


def terraform_provider_aws():
    [binary] = tool("tofu").parents[1].glob("plugins/*/hashicorp/aws/*/*/terraform-provider-aws*")
    return binary


@contextmanager
def _alone(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder.with_name(f"{folder.name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _folder_name(specs):
    return "+".join(spec.replace("==", "-") for spec in specs)


def _install(specs):
    prefix = CACHE / _folder_name(specs)

    async def install():
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)

    with _alone(prefix):
        if not (prefix / "complete").exists():
            asyncio.run(install())
            (prefix / "complete").touch()
    return prefix


def _pip_install(specs):
    prefix = CACHE / f"{_folder_name(specs)}-{sys.implementation.cache_tag}"
    with _alone(prefix):
        # A restored cache may link to a Python that this machine does not have.
        if not ((prefix / "complete").exists() and (prefix / "bin/python").exists()):
            subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", prefix], check=True)
            pip = [sys.executable, "-m", "pip", "--python", prefix / "bin/python"]
            subprocess.run([*pip, "install", "--quiet", "--no-compile", *specs], check=True)
            (prefix / "complete").touch()
    return prefix


def _build(name):
    module, package = GO[name]
    source = GO_MODULES / module
    pins = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(source.iterdir()))).hexdigest()
    binary = CACHE / f"{name}-{pins[:12]}" / name
    with _alone(binary.parent):
        if not binary.exists():
            assert shutil.which("go"), "The live tests need Go 1.26 on PATH."
            unfinished = binary.with_suffix(".part")
            # Unoptimised code builds much sooner, and no test measures these programs' speed.
            flags = ["-gcflags=all=-N -l -dwarf=false", f"-ldflags=-s -w {LINKER_FLAGS.get(name, '')}"]
            command = ["go", "build", "-buildvcs=false", *flags, "-o", unfinished, package]
            subprocess.run(command, cwd=source, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
            unfinished.rename(binary)
    return binary


if __name__ == "__main__":
    for program in [*(programs[0] for programs in CONDA.values()), *PYPI, *GO]:
        if program in NIGHTLY:
            continue
        print(f"{program}: ", end="", flush=True)
        print(tool(program))
