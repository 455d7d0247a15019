"""To and from SimpleITK's images. Their world is LPS, and so are their vectors, as ours are."""

import os
import re
from typing import Any

import numpy as np

from . import _arrays, _core
from ._described import Described, affine_of, place
from ._errors import ArgumentError, wrong_type
from ._images import library_of

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # and back
_PREFIX = "simpleitk."
_OWN_KEY = "volfilter"
_INTENTS = {"1002": "labels", "1003": "labels", "1006": "vectors"}
_LASTING = re.compile("descrip|ITK_FileNotes|[qs]form_code(_name)?")
"""The keys that hold whatever is done to the voxels."""
_FLEETING = re.compile(r"Segment\d+_Extent|cal_m(in|ax)|0028\|010[67]")
"""Those that hold only for the very values."""


def take(image: Any) -> Described:
    """A copy."""
    if library_of(image) != "simpleitk":
        raise wrong_type("a SimpleITK.Image", image, "image")
    import SimpleITK as sitk

    dimension = image.GetDimension()
    if dimension > 4:
        raise ArgumentError(
            f"image: it has {dimension} dimensions, and a volume has at most x, y, z and time"
        )
    array = _arrays.as_array(sitk.GetArrayFromImage(image), "image")
    _, axes, info = Described.bare(array, "tzyx"[-dimension:] + "c" * (array.ndim - dimension))
    steps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    n = min(dimension, 3)
    affine = np.eye(4)
    affine[:n, :n] = steps[:n, :n]
    affine[:n, 3] = image.GetOrigin()[:n]
    place(info, _LPS_TO_RAS @ affine)
    info.time_step = image.GetSpacing()[3] if dimension == 4 else 0

    keys = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    _read_keys(keys, info)
    info.apply_key(keys.pop(_OWN_KEY, ""))
    if keys:
        info.metadata = {"info.format": "SimpleITK"} | {_PREFIX + key: text for key, text in keys.items()}
    return Described(array, axes, info)


def _read_keys(keys: dict[str, str], info: _core.Info) -> None:
    """As ITK's readers of NIfTI, NRRD and DICOM leave them."""
    content = _INTENTS.get(keys.get("intent_code", ""))
    if content == "vectors" and info.channels != (2 if info.shape[2] == 1 and info.channels < 3 else 3):
        content = None
    segments = [key.removesuffix("ID") for key in keys if re.fullmatch(r"Segment\d+_ID", key)]
    info.content = "labels" if segments else content or "intensity"
    if info.channels == 1:
        values = {keys.get(f"{one}LabelValue", ""): keys.get(f"{one}Name", "") for one in segments}
        info.label_names = {int(v): name for v, name in values.items() if re.fullmatch("[0-9]{1,18}", v)}
    if keys.get("0028|1054", "").strip() == "HU":
        info.unit = "HU"
    info.frame_of_reference = keys.get("0020|0052", "").strip(" \0")


def give(result: Described, like: Any = None) -> Any:
    """A copy. It has as many dimensions as `like`, if those can hold it."""
    import SimpleITK as sitk

    full, info = _arrays.packed(result.full), result.info
    channels, times, depth = full.shape[:3]
    lps = _LPS_TO_RAS @ affine_of(info)
    wanted = 3 if like is None else like.GetDimension()
    is_flat = wanted == 2 and depth == 1 and not lps[2, [0, 1, 3]].any()
    n = 4 if times > 1 or wanted == 4 else 2 if is_flat else 3
    array = np.moveaxis(full, 0, -1) if channels > 1 else full[0]
    image = sitk.GetImageFromArray(array[(0,) * (4 - n)], isVector=channels > 1)
    steps = np.diag([1.0, 1.0, 1.0, info.time_step or 1.0])
    steps[:3, :3] = lps[:3, :3]
    spacing = np.linalg.norm(steps, axis=0)
    image.SetSpacing(spacing[:n].tolist())
    image.SetDirection((steps / spacing)[:n, :n].ravel().tolist())
    image.SetOrigin([*lps[:3, 3].tolist(), like.GetOrigin()[3] if wanted == 4 else 0.0][:n])
    for key, text in _keys_for(info).items():
        image.SetMetaData(key, os.fsencode(text).decode(errors="replace"))
    return image


def _keys_for(info: _core.Info) -> dict[str, str]:
    had = {key.removeprefix(_PREFIX): text for key, text in info.metadata.items() if key.startswith(_PREFIX)}
    most_hold = info.has_only_new_values()
    keys = {
        key: text
        for key, text in had.items()
        if _LASTING.fullmatch(key) or (most_hold and not _FLEETING.fullmatch(key))
    }
    if _INTENTS.get(keys.get("intent_code", ""), info.content) != info.content:
        del keys["intent_code"]
    if info.content == "labels" or _INTENTS.get(had.get("intent_code", "")) == info.content:
        keys["intent_code"] = "1002" if info.content == "labels" else had["intent_code"]
    if own := info.key():
        keys[_OWN_KEY] = own
    return keys
