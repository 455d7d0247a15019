"""Tells whether an array still holds the values that we once described, or a part of them."""

import json
import zlib
from typing import Any

import numpy as np

from ._arrays import Array

_PLACES = 8
"""How many are sampled along an axis of space, from each end."""
_LEAST_SPREAD = 0.01
"""A part of fractional values that spans less of their range has more likely been normalised."""


def fingerprint(array: Any, axes: str) -> dict[str, Any]:
    """It does not change as axes are reversed or swapped, or frames reordered. A lazy array is not read."""
    found: dict[str, Any] = {"dtype": array.dtype.name}
    if not isinstance(array, np.ndarray):
        return found
    sizes = dict(zip(axes, array.shape, strict=True))
    places = [_both_ways(size) if axis in "xyz" else np.arange(size) for axis, size in sizes.items()]
    sample = array[np.ix_(*places)].astype("<f8")
    sample = np.sort(sample[np.isfinite(sample)]) + 0.0  # without -0
    return found | {
        "sizes": [sizes.get(axis, 1) for axis in "xyztc"],
        "range": [float(extreme.reduce(array, axis=None)) for extreme in (np.fmin, np.fmax)],
        "whole": bool((sample == np.rint(sample)).all()),
        "sample": zlib.crc32(sample.tobytes()),
    }


def _both_ways(size: int) -> Array:
    places = np.arange(_PLACES) * size // _PLACES
    return np.union1d(places, size - 1 - places)


def may_be_of(now: dict[str, Any], then: dict[str, Any]) -> bool:
    """Whether the values of one fingerprint can be those of an earlier one, or be picked from them."""
    if "sizes" not in now or "sizes" not in then:
        return bool(now["dtype"] == then["dtype"])
    if now["sizes"] == then["sizes"]:  # as text, since NaN differs from itself
        return json.dumps([now["range"], now["sample"]]) == json.dumps([then["range"], then["sample"]])
    (low, high), (least, most) = now["range"], then["range"]
    if now["dtype"] != then["dtype"] or low < least or high > most:
        return False
    return bool(now["whole"] or not (then["whole"] or 0 < high - low < _LEAST_SPREAD * (most - least)))
