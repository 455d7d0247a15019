"""An array with all that the library knows of it: what every kind of input is turned into."""

from typing import Any, NamedTuple

import numpy as np

from . import _arrays, _core
from ._arrays import Array


class Described(NamedTuple):
    array: Any
    """NumPy's, Dask's, or what stands for that."""
    axes: str
    info: _core.Info

    @classmethod
    def bare(cls, array: Any, axes: str, info: _core.Info | None = None) -> "Described":
        """It gives `info` the array's shape and type. Without one, bools are a mask and no more is known."""
        if info is None:
            info = _core.Info()
            if array.dtype.kind == "b":
                info.content = "mask"
        info.shape = tuple(array.shape[axes.index(axis)] if axis in axes else 1 for axis in _arrays.ORDER)
        info.dtype = _arrays.storable(array.dtype).name
        return cls(array, axes, info)

    @property
    def full(self) -> Array:
        """A view with all five axes."""
        return _arrays.expanded(self.array, self.axes)


def mask_as_bools(mask: Array, info: _core.Info) -> Array:
    """Other programs copy a file's mark onto whatever they make of it. So unless the caller has said that it
    is a mask, one of several values besides 0 keeps them."""
    bools = _arrays.as_bools(mask)
    if info.content_is_stated or np.may_share_memory(bools, mask):
        return bools
    value = mask[np.unravel_index(bools.argmax(), mask.shape)]
    return bools if np.all(mask == value, where=bools) else mask


def affine_of(info: _core.Info) -> Array:
    return np.array([*info.affine, (0, 0, 0, 1)])


def place(info: _core.Info, affine: Array) -> None:
    info.affine, info.spacing_known = affine[:3].tolist(), True
