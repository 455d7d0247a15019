"""What a DataArray's values mean.

xarray copies attributes onto whatever is computed from an array, and picks coordinates along with its values.
So what belongs to a time point or a channel is a coordinate, and attributes come with a fingerprint.
"""

import json
import re
from collections.abc import Hashable
from typing import Any

import numpy as np

from . import _core
from ._described import Described
from ._fingerprint import fingerprint, may_be_of
from ._meaning import checked_meaning

_OWN_KEY = "volfilter"
_FINGERPRINT = "volfilter_values"
_GRADIENTS = ("b_value", "gradient_r", "gradient_a", "gradient_s")
_COLOURS = "channel_colour"
_OF_THE_QUANTITY = (
    *("scale_factor", "add_offset", "_FillValue", "missing_value", "valid_min", "valid_max", "valid_range"),
    *("standard_name", "long_name", "flag_values", "flag_masks", "flag_meanings"),
)
"""The attributes of the CF conventions that say what the numbers stand for."""


def take(image: Any, taken: Described) -> _core.Info:
    array, axes, info = taken
    unit, key = image.attrs.get("units"), _parsed(image.attrs.get(_OWN_KEY))
    if then := _parsed(image.attrs.get(_FINGERPRINT)):
        now = fingerprint(array, axes)
        if not _holds(now, then):
            unit = None if unit == then.get("units") else unit
            # Labels that were edited are labels still, and a multiple of vectors is vectors.
            lasting = ("vectors", "colour", "labels" if now["dtype"] == then.get("dtype") else "")
            for name in ("label_names", "label_colours", *["content"] * (key.get("content") not in lasting)):
                key.pop(name, None)
        if isinstance(size := key.get("size"), list):  # it holds for any part that has all channels
            size[:4] = info.shape[:0:-1]
    if key:
        info.apply_key(json.dumps(key))
    if array.dtype.kind == "b":
        info = info.treated_as("mask")
    elif isinstance(unit, str):
        info.unit = unit

    if (table := _entries(image, _GRADIENTS, info.times)) is not None:
        given = {"gradients": [(b_value, direction) for b_value, *direction in table]}
        info.gradients = list(checked_meaning(given, "intensity", 1, info.times)["gradients"])
    if (colours := _entries(image, (_COLOURS,), info.channels)) is not None:
        info.channel_colours = [_colour(str(text)) for (text,) in colours]
    if not image.attrs.keys().isdisjoint(_OF_THE_QUANTITY):
        info.metadata = {"info.format": "xarray"}  # steps record what they do only beside other metadata
    return info


def _parsed(text: object) -> dict[str, Any]:
    try:
        fields = json.loads(text) if isinstance(text, str) else None
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}


def _holds(now: dict[str, Any], then: dict[str, Any]) -> bool:
    try:
        return may_be_of(now, then)
    except (KeyError, TypeError, ValueError):  # a damaged fingerprint vouches for nothing
        return False


def _entries(image: Any, names: tuple[str, ...], count: int) -> list[tuple[Any, ...]] | None:
    """The rows of those coordinates, if each is there and has that many values."""
    if not all(name in image.coords and image.coords[name].size == count for name in names):
        return None
    return list(zip(*(image.coords[name].values.ravel().tolist() for name in names), strict=True))


def _colour(text: str) -> Any:
    return tuple(bytes.fromhex(text[1:])) if re.fullmatch("#[0-9a-fA-F]{6}", text) else None


def give(
    result: Described, dims: dict[str, Hashable], coords: Any, attrs: dict[Any, Any]
) -> tuple[Any, dict[Any, Any]]:
    """The input's coordinates and attributes, with the result's meaning in place of the input's."""
    array, axes, info = result

    def along(axis: str, values: Any) -> tuple[Any, Any]:
        return ((dims[axis],), list(values)) if axis in axes else ((), values[0])

    if all(name in coords for name in _GRADIENTS):
        coords = coords.drop_vars(_GRADIENTS)
    coords = coords.drop_vars(_COLOURS, errors="ignore")
    if info.gradients:
        columns = np.array([(b_value, *direction) for b_value, direction in info.gradients]).T
        coords = coords.assign_coords(
            {name: along("t", column) for name, column in zip(_GRADIENTS, columns, strict=True)}
        )
    if any(info.channel_colours):
        texts = ["#" + bytes(colour).hex() if colour else "" for colour in info.channel_colours]
        coords = coords.assign_coords({_COLOURS: along("c", texts)})

    stale = (_OWN_KEY, _FINGERPRINT, "units", "actual_range", *_OF_THE_QUANTITY * info.has_new_quantity())
    attrs = {key: value for key, value in attrs.items() if key not in stale}
    unit = {"units": info.unit} if info.unit else {}
    info.unit, info.channel_names = "", info.channel_names * ("c" not in axes)
    info.gradients, info.channel_colours, info.frame_times = [], [], []
    if array.dtype.kind == "b":
        info.content, info.content_is_stated = "intensity", False
    if key := info.key():
        attrs[_OWN_KEY] = key
    if unit or info.content != "intensity" or info.content_is_stated:
        attrs |= unit | {_FINGERPRINT: json.dumps(fingerprint(array, axes) | unit)}
    return coords, attrs
