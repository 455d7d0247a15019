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


def affine_of(info: _core.Info) -> Array:
    return np.array([*info.affine, (0, 0, 0, 1)])


def place(info: _core.Info, affine: Array) -> None:
    info.affine, info.spacing_known = affine[:3].tolist(), True
