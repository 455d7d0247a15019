"""To and from SimpleITK's images. Their world is LPS, and so are their vectors, as ours are."""

import os
import re
from typing import Any

import numpy as np

from . import _arrays, _core
from ._described import Described, affine_of, place
from ._errors import ArgumentError, warn, wrong_type
from ._images import library_of

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # and back
_PREFIX = "simpleitk."
_OWN_KEY = "volfilter"
_INTENTS = {"1002": "labels", "1003": "labels", "1006": "vectors"}
_LASTING = re.compile("descrip|ITK_FileNotes|[qs]form_code(_name)?")
"""The keys that hold whatever is done to the voxels."""
_FLEETING = re.compile(r"cal_m(in|ax)|0028\|010[67]")
"""Those that hold only for the very values."""
_NRRD = re.compile(r"DWMRI_.*|Segment(\d+|ation)_.*")
"""Those that the library's NRRD reader and writer look after."""
_LAYERED = re.compile(r"DWMRI_.*|Segment\d+_.*")
"""With these, components are what a NRRD file has as time points."""
_IN_LAYERS = "simpleitk-layers"
"""Marks the metadata of such an image."""
_FRAME = "NRRD_measurement frame"
_NO_TEXT = "[UNKNOWN_PRINT_CHARACTERISTICS]"
"""What SimpleITK shows of a value such as a matrix."""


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
    keys = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    is_diffusion = any(key.startswith("DWMRI_") for key in keys)
    frame = _measurement_frame(image) if is_diffusion and _FRAME in keys else ""
    array = _arrays.as_array(sitk.GetArrayFromImage(image), "image")
    in_layers = dimension < min(array.ndim, 4) and any(map(_LAYERED.fullmatch, keys))
    _, axes, info = Described.bare(array, "tzyx"[-dimension:] + "ct"[in_layers] * (array.ndim - dimension))
    steps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    n = min(dimension, 3)
    affine = np.eye(4)
    affine[:n, :n] = steps[:n, :n]
    affine[:n, 3] = image.GetOrigin()[:n]
    place(info, _LPS_TO_RAS @ affine)
    if dimension > 2 and image.GetDepth() == 1:
        info.metadata = {"world.deep": ""}  # so that a transform is saved as one of space
    info.time_step = image.GetSpacing()[3] if dimension == 4 else 0

    _read_keys(keys, info)
    own = keys.pop(_OWN_KEY, "")
    nrrd = {key: keys.pop(key) for key in list(keys) if _NRRD.fullmatch(key)}
    if is_diffusion:
        keys.pop("modality", None)
    if frame is None:
        warn("the image has no gradient table: a copy of its keys has lost their measurement frame")
        nrrd = {key: text for key, text in nrrd.items() if not key.startswith("DWMRI_")}
    if keys or nrrd:
        rest = {_PREFIX + key: text for key, text in keys.items() if not text.startswith(_NO_TEXT)}
        info.metadata = {"info.format": "SimpleITK"} | rest | ({_IN_LAYERS: "1"} if in_layers else {})
    if nrrd:
        for message in info.apply_nrrd_keys(nrrd | {_OWN_KEY: own}, frame or ""):
            warn(message)
    else:
        info.apply_key(own)
    return Described(array, axes, info)


def _measurement_frame(image: Any) -> str | None:
    """In LPS, or None if it is lost. SimpleITK shows it to nobody but its NRRD writer."""
    import SimpleITK as sitk

    with open(os.memfd_create("nrrd"), "rb") as file:
        sitk.WriteImage(image, f"/proc/self/fd/{file.fileno()}", imageIO="NrrdImageIO")
        found = re.search(rb"^measurement frame: (.*)", file.read(4096).partition(b"\n\n")[0], re.MULTILINE)
    # ITK writes this number for each one that it lacks.
    return found[1].decode() if found and b"(666666," not in found[1] else None


def _read_keys(keys: dict[str, str], info: _core.Info) -> None:
    """As ITK's readers of NIfTI and DICOM leave them."""
    content = _INTENTS.get(keys.get("intent_code", ""))
    if content == "vectors" and info.channels != (2 if info.shape[2] == 1 and info.channels < 3 else 3):
        content = None
    # The NRRD reader says so too, but a build for arrays alone has none.
    has_segments = not _core.has_formats and any(re.fullmatch(r"Segment\d+_ID", key) for key in keys)
    info.content = "labels" if has_segments else content or "intensity"
    if keys.get("0028|1054", "").strip() == "HU":
        info.unit = "HU"
    info.frame_of_reference = keys.get("0020|0052", "").strip(" \0")


def give(result: Described, like: Any = None) -> Any:
    """A copy. It has as many dimensions as `like`, if those can hold it."""
    import SimpleITK as sitk

    full, info = _arrays.packed(result.full), result.info
    nrrd = (
        _core.Voxels.over(full, info, False).nrrd_keys() if info.content == "labels" or info.gradients else {}
    )
    in_layers = _IN_LAYERS in info.metadata and info.channels == 1
    keys = _keys_for(info)
    if in_layers and any(map(_LAYERED.fullmatch, nrrd)):
        keys.pop(_OWN_KEY, None)
    elif in_layers and info.times > 1:  # nothing marks them any more, so they will be read as channels
        info.shape = (info.times, 1, *info.shape[2:])
        info.frame_times, info.channel_names, info.channel_colours = [], [], []
        nrrd, keys = {}, _keys_for(info)
    keys = nrrd | keys  # our whole key, if it is there, also serves formats other than NRRD
    if in_layers:
        full = full.swapaxes(0, 1)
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
    for key, text in keys.items():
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
