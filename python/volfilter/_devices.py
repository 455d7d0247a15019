from dataclasses import dataclass

from . import _core


@dataclass(frozen=True)
class Device:
    """An OpenCL device. `device=` takes it, or its index."""

    index: int
    name: str
    platform: str
    kind: str
    """One of cpu, gpu and other."""
    compute_units: int
    memory: int
    """Bytes."""


def devices() -> list[Device]:
    """Every OpenCL device; none if there is no driver."""
    return [Device(index, *fields) for index, fields in enumerate(_core.devices())]
