"""Between a caller's arrays and the library's, which are packed, with the axes (c, t, z, y, x)."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, wrong_type
from ._images import library_of

Array = NDArray[Any]
Axes = str | Sequence[int]
ORDER = "ctzyx"


def is_array_like(value: object) -> bool:
    return hasattr(value, "__array__") or isinstance(value, list | tuple | memoryview)


def as_array(value: object, name: str) -> Array:
    """With no copy, if it is an array already."""
    array = value if type(value) is np.ndarray else _converted(value, name)
    require_voxels(array.shape, array.dtype, name)
    return array


def require_voxels(shape: tuple[int, ...], dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind not in "buif":
        raise TypeError(f"{name}: it takes integers, floats or bools, not {dtype}")
    if not shape or 0 in shape:
        raise ArgumentError(f"{name}: an array of shape {shape} holds no volume")


def _converted(value: object, name: str) -> Array:
    if (library := library_of(value)) in ("simpleitk", "nibabel"):
        raise TypeError(f"{name}: it takes an array; Volume.from_{library} takes this image")
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name}: the mask of a masked array would be ignored; pass its .filled(value)")
    if not is_array_like(value):
        raise wrong_type("an array, a Volume or a file", value, name)
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ArgumentError(f"{name}: {error}") from None


def letters(axes: Axes | None, ndim: int, name: str = "image") -> str:
    """A letter of ORDER for each axis of an array."""
    if axes is None:
        if ndim > 3:
            raise ArgumentError(f'{name} has {ndim} axes; say which is which, as in axes="{ORDER[-ndim:]}"')
        return ORDER[-ndim:]
    if not isinstance(axes, str):
        return _from_numbers(axes, ndim)
    text = axes.lower()
    if len(text) != ndim or len(set(text) & set(ORDER)) != ndim or not spatial(text):
        raise ArgumentError(
            f"axes: {axes!r} does not suit an array of {ndim} axes; give each its own letter of {ORDER}, "
            "and x, y or z to at least one"
        )
    return text


def _from_numbers(axes: Sequence[int], ndim: int) -> str:
    """As in SciPy: the axes to filter along. The others become channels, and then time."""
    if not isinstance(axes, tuple | list) or not all(isinstance(axis, Integral) for axis in axes):
        raise wrong_type('letters such as "tzyx", or the numbers of the spatial axes', axes, "axes")
    chosen = [axis + ndim if axis < 0 else axis for axis in axes]
    if chosen != [axis for axis in range(ndim) if axis in chosen] or not max(ndim - 2, 1) <= len(chosen) <= 3:
        raise ArgumentError(
            f"axes: {axes} is not one to three of the array's {ndim} axes, in rising order, "
            "that leave at most two"
        )
    in_space, others = iter(ORDER[-len(chosen) :]), iter("ct")
    return "".join(next(in_space if axis in chosen else others) for axis in range(ndim))


def spatial(axes: str) -> str:
    return axes.replace("c", "").replace("t", "")


def volume_axes(channels: int, times: int) -> str:
    return "c" * (channels > 1) + "t" * (times > 1) + "zyx"


def expanded(array: Array, axes: str) -> Array:
    """A view with all five axes, in the library's order."""
    in_order = array.transpose([axes.index(axis) for axis in ORDER if axis in axes])
    return in_order[tuple([slice(None) if axis in axes else None for axis in ORDER])]


def result_axes(shape: Sequence[int], axes: str) -> str:
    """An axis of ORDER that `axes` lacks, and that is longer than 1, comes first."""
    return "".join([a for a, size in zip(ORDER, shape, strict=True) if size > 1 and a not in axes]) + axes


def arranged(full: Array, axes: str) -> Array:
    """The inverse of `expanded`, with the axes of `result_axes`."""
    axes = result_axes(full.shape, axes)
    kept = [axis for axis in ORDER if axis in axes]
    return full[tuple([slice(None) if axis in axes else 0 for axis in ORDER])].transpose(
        [kept.index(axis) for axis in axes]
    )


def storable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which the library holds such values."""
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    size = min(max(dtype.itemsize, 4), 8) if dtype.kind == "f" else dtype.itemsize
    return np.dtype(f"={dtype.kind}{size}")


def is_packed(full: Array) -> bool:
    return full.flags.c_contiguous and full.flags.aligned and full.dtype == storable(full.dtype)


def packed(full: Array) -> Array:
    """Copies only what the library cannot read where it lies."""
    if full.dtype.kind == "b":
        full = full.view(np.uint8)
    return full if is_packed(full) else np.array(full, dtype=storable(full.dtype), order="C")


def as_bools(mask: Array) -> Array:
    """With no copy if it holds bytes of 0 and 1. A mask may hold others, which would be invalid as bools."""
    if mask.dtype.kind == "b" or (mask.dtype == np.uint8 and mask.max() <= 1):
        return mask.view(np.bool_)
    bools: Array = mask != 0
    return bools


def memory_order(array: Array, axes: str) -> str:
    """Its axes that are longer than 1, from the slowest in memory to the fastest."""
    long = [i for i in range(array.ndim) if array.shape[i] > 1]
    return "".join(axes[i] for i in sorted(long, key=lambda i: -abs(array.strides[i])))
