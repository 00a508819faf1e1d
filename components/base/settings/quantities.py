"""CPU and memory, as Kubernetes writes them."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from ..problems import ConfigWarning
from .fields import Text, matching

MIB = 2**20
_SCALES = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3}
_SCALES |= {letter: 1000**power for power, letter in enumerate("MGTPE", 2)}
_SCALES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_QUANTITY = re.compile(rf"\+?(?P<number>(\d+\.?\d*|\.\d+)([eE][+-]?\d{{1,2}})?)(?P<unit>{'|'.join(_SCALES)})")
# The largest general-purpose instances have this many.
_MAX_CORES = 192
# The container runtime refuses a lower limit.
_MIN_MEMORY = 6 * MIB


def _parts(quantity: str) -> tuple[str, str]:
    if not (match := _QUANTITY.fullmatch(quantity)):
        raise ValueError("is not a quantity. Write it like 250m for CPU, or 512Mi for memory.")
    return match["number"], match["unit"]


def amount(quantity: str) -> float:
    """Returns bytes or cores."""
    number, unit = _parts(quantity)
    return float(number) * _SCALES[unit]


def as_cpu(quantity: str) -> str:
    number, unit = _parts(quantity)
    if _SCALES[unit] > 1:
        raise ValueError("has a unit of memory. Write cores, like 2, or thousandths of one, like 250m.")
    if (cores := amount(quantity)) > _MAX_CORES:
        raise ValueError(f"asks for {cores:g} cores. Write thousandths of a core with m, like 250m.")
    if 0 < cores < 0.001:
        raise ValueError(f"is under a thousandth of a core. For {number} cores, write it with no unit.")
    return quantity


def as_memory(quantity: str) -> str:
    number, unit = _parts(quantity)
    if _SCALES[unit] < 1:
        raise ValueError(f"is in fractions of a byte. For mebibytes, write {number}Mi.")
    if 0 < amount(quantity) < _MIN_MEMORY:
        larger = "Gi" if unit.startswith("M") or float(number) < 64 else "Mi"
        raise ValueError(f"is too little to start a container. Write it in Mi or Gi, like {number}{larger}.")
    return quantity


def low_memory_warning(key: str, memory: str) -> Iterator[ConfigWarning]:
    """Warns of too little memory for a server."""
    if 0 < amount(memory) < 64 * MIB:
        message = "is so little that the pod is likely to be killed. Use 256Mi or more."
        yield ConfigWarning(key, memory, message)


def _canonical_cpu(cpu: str) -> str:
    """Kubernetes stores 0.5 as 500m, and a refresh would show the difference as drift."""
    return f"{round(float(cpu) * 1000)}m" if re.fullmatch(r"\d+\.\d+", cpu) else cpu


_Number = Annotated[Text, BeforeValidator(lambda value: str(value) if isinstance(value, float) else value)]
_FORM = r"\d+(\.\d+)?(m|k|[MGT]|[KMGT]i)?"
Cpu = Annotated[
    _Number,
    matching(_FORM, "is not a quantity of CPU. Write it like 250m or 2."),
    AfterValidator(as_cpu),
    AfterValidator(_canonical_cpu),
]
TotalCpu = Annotated[
    _Number,
    matching(r"\d+(\.\d+)?m?", "is not a quantity of CPU. Write it like 20 or 500m."),
    AfterValidator(_canonical_cpu),
]
"""A sum over many pods, so a node's size does not limit it."""
Memory = Annotated[
    _Number,
    matching(_FORM, "is not a quantity of memory. Write it like 512Mi or 2Gi."),
    AfterValidator(as_memory),
]
