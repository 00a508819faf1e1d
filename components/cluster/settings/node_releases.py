"""The releases of EKS's node images: their order, their age, and where AWS publishes them."""

import re
from datetime import date, timedelta

AMAZON_LINUX = r"(1\.\d+)\.\d+-(20\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
BOTTLEROCKET = r"(\d+)\.(\d+)\.(\d+)-[0-9a-f]{8}"


def is_older(release: str | None, other: str | None) -> bool:
    """Returns False if either is unknown, or they are of different operating systems."""
    for pattern in AMAZON_LINUX, BOTTLEROCKET:
        first, second = re.fullmatch(pattern, release or ""), re.fullmatch(pattern, other or "")
        if first and second:
            return [*map(int, first.groups()[-3:])] < [*map(int, second.groups()[-3:])]
    return False


def is_bottlerocket(release: str) -> bool:
    return bool(re.fullmatch(BOTTLEROCKET, release)) and not re.fullmatch(AMAZON_LINUX, release)


def age_in_days(release: str) -> int | None:
    """Only Amazon Linux has the date in its name."""
    if not (match := re.fullmatch(AMAZON_LINUX, release)):
        return None
    year, month, day = map(int, match.groups()[1:])
    return (date.today() - date(year, month, 1) - timedelta(day - 1)).days


def parameter(kubernetes: str, image: str, is_arm: bool, release: str | None = None) -> str:
    """Names the public SSM parameter that holds the newest release, or that exists if `release` does."""
    architecture = "arm64" if is_arm else "x86_64"
    if image.startswith("bottlerocket"):
        variant = f"aws-k8s-{kubernetes}{image.removeprefix('bottlerocket')}"
        return f"/aws/service/bottlerocket/{variant}/{architecture}/{release or 'latest'}/image_version"
    folder = f"/aws/service/eks/optimized-ami/{kubernetes}/amazon-linux-2023/{architecture}/{image}"
    if release is None:
        return f"{folder}/recommended/release_version"
    day = release.rpartition("-")[2]
    return f"{folder}/amazon-eks-node-al2023-{architecture}-{image}-{kubernetes}-v{day}/image_id"
