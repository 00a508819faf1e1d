import re


def version_numbers(version: str) -> tuple[int, ...]:
    """Returns (1, 20, 4, 1) for v1.20.4-eksbuild.1."""
    return tuple(map(int, re.findall(r"\d+", version)))


def minor(version: str) -> int:
    return int(version.split(".")[1])
