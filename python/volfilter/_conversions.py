"""To and from other libraries' images. Each library is imported only by its own conversions."""

from typing import Any

import numpy as np

from ._arrays import Array, storable
from ._errors import ArgumentError, wrong_type

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # and back
_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}
_SECONDS = {"sec": 1, "unknown": 1, "msec": 1e-3, "usec": 1e-6}


def from_simpleitk(image: Any) -> dict[str, Any]:
    """The arguments of Volume."""
    import SimpleITK as sitk

    if not isinstance(image, sitk.Image):
        raise wrong_type("a SimpleITK.Image", image, "image")
    dimension = image.GetDimension()
    if dimension > 4:
        raise ArgumentError(
            f"image: it has {dimension} dimensions, and a volume has at most x, y, z and time"
        )
    steps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    n = min(dimension, 3)
    affine = np.eye(4)
    affine[:n, :n] = steps[:n, :n]
    affine[:n, 3] = image.GetOrigin()[:n]
    array = sitk.GetArrayFromImage(image)
    return {
        "array": array,
        "axes": "tzyx"[-dimension:] + "c" * (array.ndim - dimension),
        "affine": _LPS_TO_RAS @ affine,
        "time_step": image.GetSpacing()[3] if dimension == 4 else 0,
    }


def to_simpleitk(full: Array, affine: Array, time_step: float) -> Any:
    import SimpleITK as sitk

    channels, times = full.shape[:2]
    n = 4 if times > 1 else 3
    array = np.moveaxis(full, 0, -1) if channels > 1 else full[0]
    image = sitk.GetImageFromArray(array if times > 1 else array[0], isVector=channels > 1)
    lps = _LPS_TO_RAS @ affine
    steps = np.diag([1.0, 1.0, 1.0, time_step or 1.0])
    steps[:3, :3] = lps[:3, :3]
    spacing = np.linalg.norm(steps, axis=0)
    image.SetSpacing(spacing[:n].tolist())
    image.SetDirection((steps / spacing)[:n, :n].ravel().tolist())
    image.SetOrigin([*lps[:3, 3].tolist(), 0.0][:n])
    return image


def from_nibabel(image: Any) -> dict[str, Any]:
    """The arguments of Volume."""
    from nibabel.spatialimages import SpatialImage

    if not isinstance(image, SpatialImage):
        raise wrong_type("an image of nibabel's", image, "image")
    array = np.asarray(image.dataobj)
    if array.ndim > 5 or (array.dtype.names and array.ndim > 4):
        raise ArgumentError(
            f"image: it has {array.ndim} dimensions, and a volume has x, y, z, time and channels"
        )
    axes = "xyztc"[: array.ndim]
    if array.dtype.names:  # RGB or RGBA
        array, axes = np.stack([array[name] for name in array.dtype.names], axis=-1), axes + "c"
    elif array.ndim == 5 and array.shape[3] == 1:  # how NIfTI stores vectors
        array, axes = array[:, :, :, 0], "xyzc"

    header: Any = image.header
    if hasattr(header, "get_xyzt_units"):
        space_unit, time_unit = header.get_xyzt_units()
    else:
        space_unit, time_unit = "mm", "msec" if type(header).__name__ == "MGHHeader" else "sec"
    scale = _MILLIMETRES.get(space_unit, 1)
    affine = None if image.affine is None else np.diag([scale, scale, scale, 1]) @ image.affine
    time_step = float(header.get_zooms()[3]) * _SECONDS.get(time_unit, 0) if "t" in axes else 0
    return {"array": array, "axes": axes, "affine": affine, "time_step": time_step}


def to_nibabel(full: Array, affine: Array, spacing_known: bool, time_step: float) -> Any:
    from nibabel.nifti1 import Nifti1Image
    from nibabel.nifti2 import Nifti2Image

    channels, times = full.shape[:2]
    array = (full if channels > 1 else full[0] if times > 1 else full[0, 0]).T
    array = (
        array.view(np.uint8) if array.dtype.kind == "b" else array.astype(storable(array.dtype), copy=False)
    )
    kind: Any = Nifti1Image if max(array.shape) < 2**15 else Nifti2Image
    image = kind(array, affine.copy(), dtype=array.dtype)
    image.header.set_xyzt_units("mm" if spacing_known else "unknown", "sec" if time_step else "unknown")
    if array.ndim > 3:
        image.header["pixdim"][4] = time_step
    return image
