from collections.abc import Callable
from typing import Literal, Unpack

from . import _running
from ._arrays import Axes
from ._file import File, FileOptions, Path, path_word
from ._kinds import Image
from ._lengths import Length
from ._meaning import Content
from ._options import Options, Progress
from ._volume import Volume


def read(
    path: Path, *, on_progress: Callable[[Progress], object] | None = None, **options: Unpack[FileOptions]
) -> Volume:
    """Reads a whole file or folder into memory, with its scaling applied. The options are those of `File`."""
    volume: Volume = _running.run([], File(path, **options), None, {"on_progress": on_progress})[0]
    return volume


def write(
    image: Image,
    path: Path,
    *,
    spacing: Length | None = None,
    axes: Axes | None = None,
    content: Content | None = None,
    form: Literal["sform", "qform"] | None = None,
    lenient: bool = False,
    compress: bool = False,
    strip_metadata: bool = False,
    pyramid: bool = False,
    zarr_version: Literal[2, 3] | None = None,
    dicom_reference: Path | None = None,
    force: bool = False,
    on_progress: Callable[[Progress], object] | None = None,
) -> None:
    """Writes a file in the format that its name implies. It appears whole or not at all.

    `spacing`, `axes` and `content` are those of `Volume`, and `form` and `lenient` those of `File`.
    `compress` deflates NRRD, MetaImage and TIFF.
    `strip_metadata` writes voxels, geometry and content alone. `pyramid` adds coarser levels to an OME-Zarr
    store, and `zarr_version=3` makes it 0.5. `force` lets it replace a file that `path` does not name, such
    as labels in a store. `dicom_reference` is the series whose study a DICOM output joins.
    """
    options: Options = {
        "spacing": spacing,
        "axes": axes,
        "content": content,
        "form": form,
        "lenient": lenient,
        "compress": compress,
        "strip_metadata": strip_metadata,
        "pyramid": pyramid,
        "zarr_version": zarr_version,
        "dicom_reference": dicom_reference,
        "force": force,
        "on_progress": on_progress,
    }
    _running.run([], image, path_word(path, "path"), options)
