"""To and from nibabel's images. The library's own NIfTI reader and writer say what a header means."""

import io
import math
import os
import re
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arrays import Array
from ._described import Described, affine_of, place
from ._errors import ArgumentError, Error, warn, wrong_type
from ._file import File, read_options
from ._images import library_of
from ._meaning import checked_content

_MILLIMETRES = {"meter": 1e3, "micron": 1e-3}
_SECONDS = {"sec": 1, "unknown": 1, "msec": 1e-3, "usec": 1e-6}
_LABELS, _NEURONAMES, _RAS_VECTORS = 1002, 1003, 1006
"""NIfTI's intents."""


def take(image: Any, content: object = None, form: Any = None, lenient: Any = False) -> Described:
    """The real values, with no copy if they are in memory, not scaled, and no vectors in RAS.

    What the caller's `content` does not take as vectors stays as it is stored. `form` and `lenient` do what
    they do for its file.
    """
    if library_of(image) != "nibabel":
        raise wrong_type("an image of nibabel's", image, "image")
    stored = np.asarray(image.dataobj)
    if stored.ndim > 5 or (stored.dtype.names and stored.ndim > 4):
        raise ArgumentError(
            f"image: it has {stored.ndim} dimensions, and a volume has x, y, z, time and channels"
        )
    array, axes = stored, "xyztc"[: stored.ndim]
    if array.dtype.names:  # RGB or RGBA
        array, axes = np.stack([array[name] for name in array.dtype.names], axis=-1), axes + "c"
    elif array.ndim == 5 and array.shape[3] == 1:  # how NIfTI stores vectors
        array, axes = array[:, :, :, 0], "xyzc"
    _arrays.require_voxels(array.shape, array.dtype, "image")

    header: Any = image.header
    is_nifti = hasattr(header, "get_xyzt_units")
    options = read_options(File("-", form=form, lenient=lenient))
    saved: Any = _header_to_save(image, stored) if is_nifti else None
    _, _, info = Described.bare(
        array, axes, _read(saved, options) if is_nifti and _core.has_formats else None
    )
    if is_nifti:
        space_unit, time_unit = header.get_xyzt_units()
        if not _core.has_formats and header["intent_code"] in (_LABELS, _NEURONAMES):
            info.content = "labels"
        if header["intent_code"] == _RAS_VECTORS:
            if not _core.has_formats and info.channels == 3:
                info.content = "vectors"
            if checked_content(content or info.content) == "vectors":
                array = _turned_about(array, -1)
    else:
        space_unit, time_unit = "mm", "msec" if type(header).__name__ == "MGHHeader" else "sec"
    if array.dtype.kind == "b":
        info.content = "mask"
    # The image's affine is what its user sees. It is the sform if there is one.
    to_millimetres = np.diag([_MILLIMETRES.get(space_unit, 1)] * 3 + [1])
    if not (is_nifti and str(form).lower() == "qform" and saved["sform_code"] > 0):
        place(info, np.eye(4) if image.affine is None else to_millimetres @ image.affine)
        info.spacing_known = image.affine is not None
    elif not _core.has_formats:
        place(info, to_millimetres @ (saved.get_qform() if saved["qform_code"] > 0 else saved.get_sform()))
    info.time_step = float(header.get_zooms()[3]) * _SECONDS.get(time_unit, 0) if "t" in axes else 0
    return Described.bare(array, axes, info)


def _header_to_save(image: Any, stored: Array) -> Any:
    """It agrees with the voxels and the affine, either of which the user may have changed."""
    from nibabel.nifti1 import Nifti1Image
    from nibabel.nifti2 import Nifti2Header, Nifti2Image

    kind: Any = Nifti2Image if isinstance(image.header, Nifti2Header) else Nifti1Image
    dtype = stored.dtype if stored.dtype.names else _arrays.storable(stored.dtype)
    is_usable = image.affine is not None and np.isfinite(image.affine).all()
    return kind(stored, image.affine if is_usable else None, image.header, dtype=dtype).header


def _read(header: Any, options: _core.ReadOptions) -> _core.Info:
    """What the library makes of a file with that header. Its voxels are a hole, which takes no memory."""
    job = _core.Job()
    with open(os.memfd_create("nifti"), "wb") as file:
        header.write_to(file)
        size = math.prod(header.get_data_shape()) * header.get_data_dtype().itemsize
        file.truncate(header.get_data_offset() + size)
        path = f"/proc/self/fd/{file.fileno()}"
        try:
            info = job.open_input(path, options)
        except Error as error:
            reason = re.sub(r"--form (\w+)", r'form="\1"', str(error).replace(path, "the image"))
            refusal = ArgumentError(f"image: {reason.replace('--lenient', 'lenient=True')}")
            refusal.remedy = error.remedy
            raise refusal from None
        finally:
            job.close()
    info.readers = _core.Info().readers
    return info


def _turned_about(vectors: Array, axis: int) -> Array:
    """From RAS to LPS, and back."""
    turned = vectors.astype(np.result_type(vectors, np.float32))
    np.moveaxis(turned, axis, 0)[:2] *= -1
    return turned


def give(result: Described, like: Any = None) -> Any:
    """Over the same voxels, but for colour and vectors in RAS. Its class is that of `like`, or NIfTI."""
    from nibabel.freesurfer.mghformat import MGHImage
    from nibabel.nifti1 import Nifti1Image, Nifti1Pair
    from nibabel.nifti2 import Nifti2Image, Nifti2Pair

    full, info = result.full, result.info
    full = full.view(np.uint8) if full.dtype.kind == "b" else full.astype(info.dtype, copy=False)
    if isinstance(like, MGHImage) and (image := _as_mgh(full, info, like)):
        return image
    header = _written(info) if _core.has_formats else _plain_header(info)
    if not info.spacing_known:
        header["pixdim"][1:4] = 1  # nibabel would say so, and do the same
    if header["intent_code"] == _RAS_VECTORS and info.content == "vectors":
        full = _turned_about(full, 0)
    if (colour := header.get_data_dtype()).names:
        full = np.ascontiguousarray(np.moveaxis(full, 0, -1)).view(colour)[None, ..., 0]
    shape = header.get_data_shape()
    array = full.T[(slice(None),) * len(shape) + (0,) * (5 - len(shape))]

    is_wide = header["sizeof_hdr"] != 348
    kind: Any = Nifti2Image if is_wide else Nifti1Image
    if isinstance(like, Nifti2Pair if is_wide else Nifti1Pair):
        kind = type(like)
        header = kind.header_class.from_header(header, check=False)
        header["sizeof_hdr"], header["vox_offset"] = header.sizeof_hdr, 0
    scale = _MILLIMETRES.get(header.get_xyzt_units()[0], 1)
    affine = np.diag([1 / scale] * 3 + [1]) @ affine_of(info)
    return kind(array, affine, header, dict(getattr(like, "extra", {})), dtype=array.dtype)


def _written(info: _core.Info) -> Any:
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    text, warnings = info.nifti_header()
    for message in warnings:
        warn(message)
    data = os.fsencode(text)
    kind: Any = Nifti2Header if Nifti2Header.may_contain_header(data) else Nifti1Header  # type: ignore[no-untyped-call]
    return kind.from_fileobj(io.BytesIO(data), check=False)


def _plain_header(info: _core.Info) -> Any:
    """For a build without the formats."""
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    kind: Any = Nifti1Header if max(info.shape) < 2**15 else Nifti2Header
    header = kind()
    header.set_data_shape(info.shape[::-1][: 5 if info.channels > 1 else 4 if info.times > 1 else 3])
    header.set_xyzt_units("mm" if info.spacing_known else "unknown", "sec" if info.time_step else "unknown")
    header["pixdim"][4] = info.time_step
    header["intent_code"] = {"labels": _LABELS, "vectors": _RAS_VECTORS}.get(info.content, 0)
    return header


def _as_mgh(full: Array, info: _core.Info, like: Any) -> Any:
    """None if MGH has no room for it."""
    if full.dtype == np.uint32 and full.max() < 2**31:
        full = full.view(np.int32)
    if info.channels > 1 or full.dtype.name not in ("uint8", "uint16", "int16", "int32", "float32"):
        return None
    image = type(like)((full[0] if info.times > 1 else full[0, 0]).T, affine_of(info), like.header)
    image.set_data_dtype(full.dtype)
    return image
