"""Other libraries' images. No such library is imported before one of its images is met or asked for."""

import sys
from typing import Any, Protocol, TypeVar

import numpy as np


class _SimpleITK(Protocol):
    def GetDirection(self) -> Any: ...


class _Nibabel(Protocol):
    @property
    def dataobj(self) -> Any: ...


class Xarray(Protocol):
    @property
    def coords(self) -> Any: ...


Foreign = _SimpleITK | _Nibabel | Xarray
SameKind = TypeVar("SameKind", bound=Foreign)

_CLASSES = (
    ("simpleitk", "SimpleITK", "Image"),
    ("nibabel", "nibabel.spatialimages", "SpatialImage"),
    ("xarray", "xarray", "DataArray"),
)


def library_of(value: object) -> str | None:
    """As in Volume.from_simpleitk, from_nibabel and from_xarray."""
    if type(value) is not np.ndarray:
        for library, module, name in _CLASSES:
            if isinstance(value, getattr(sys.modules.get(module), name, ())):
                return library
    return None
