"""What a run takes besides its steps, and what it tells its caller."""

from collections.abc import Callable, Mapping
from types import MappingProxyType, SimpleNamespace
from typing import Any, Literal, NamedTuple, TypedDict

from ._arrays import Array, Axes
from ._devices import Device
from ._file import Path
from ._lengths import Length
from ._meaning import Content
from ._mesh import Mesh
from ._transform import Transform


class _Progress(NamedTuple):
    fraction: float
    """From 0 to 1. A run that succeeds ends on 1."""
    elapsed: float
    """Seconds, as is the next."""
    remaining: float | None


class Progress(_Progress):
    """How far a run has come."""

    compiling = False
    """Whether it waits for the driver's compiler, as it does once for each new kind of kernel."""

    def __repr__(self) -> str:
        return super().__repr__()[:-1] + (", compiling=True)" if self.compiling else ")")


class _Table(NamedTuple):
    step: str
    columns: list[str]
    rows: list[dict[str, Any]]
    """The cells of each row, by column: numbers, and text such as the name of a label."""


class Report(_Table):
    """Something that a step has found: a measurement, the threshold that it chose, a transform or a mesh."""

    name = "table"
    """Which of its step's results it is."""
    kind = "table"
    arrays: Mapping[str, Array] = MappingProxyType({})
    """What a result that is no number and no table consists of."""
    _is_record = False
    """Whether it is of a kind that always has one row."""
    _transform: Transform | None = None

    @property
    def value(self) -> Any:
        """A number, or one for each channel; a row or a list of them; a Transform; a Mesh; or arrays."""
        if self._transform:
            return self._transform
        if self.kind == "mesh":
            return Mesh(**self.arrays)
        if self.arrays:
            return SimpleNamespace(**self.arrays)
        if self.kind == "number":
            numbers = [row[self.name] for row in self.rows]
            return numbers[0] if len(numbers) == 1 else numbers
        return self.rows[0] if self._is_record else self.rows


class Options(TypedDict, total=False):
    spacing: Length | None
    axes: Axes | None
    content: Content | None
    form: Literal["sform", "qform"] | None
    lenient: bool
    device: Device | int | str | None
    path: Literal["auto", "texture", "buffer"]
    host_memory: Literal["auto", "use", "alloc", "copy"]
    memory: int | str | None
    scratch: Path | None
    force: bool
    compress: bool
    strip_metadata: bool
    pyramid: bool
    zarr_version: Literal[2, 3] | None
    dicom_reference: Path | None
    on_progress: Callable[[Progress], object] | None
    on_report: Callable[[Report], object] | None


OPTIONS: dict[str, tuple[object, str]] = {
    "spacing": (None, 'The size of the input\'s voxels: millimetres in array order, or text such as "5um".'),
    "axes": (
        None,
        'For an array: a letter of "ctzyx" for each axis. Up to three need none, and are (z, y, x).',
    ),
    "content": (None, "What the input's values are, whatever it says itself."),
    "form": (None, "Where the voxels of NIfTI files and images lie. Default: the sform."),
    "lenient": (False, "Reads files that are otherwise refused as probably damaged."),
    "device": (
        None,
        'An index, a part of a name, "cpu", "gpu" or "all". Default: VOLFILTER_DEVICE, else the best.',
    ),
    "path": ("auto", "Whether kernels read through a sampler or a pointer."),
    "host_memory": ("auto", "USE_HOST_PTR, ALLOC_HOST_PTR or COPY_HOST_PTR."),
    "memory": (None, 'The most that voxels and tables may take beside input and result: bytes, or "2GiB".'),
    "scratch": (None, "The folder for what does not fit."),
    "force": (False, "Lets an output replace an input, or a file that you did not name."),
    "compress": (False, "Deflates the voxels of NRRD, MetaImage and TIFF files."),
    "strip_metadata": (False, "Files get voxels, geometry and content alone: no text, patient or study."),
    "pyramid": (False, "Adds coarser levels to an OME-Zarr store."),
    "zarr_version": (None, "2 writes OME-Zarr 0.4, which is the default, and 3 writes 0.5."),
    "dicom_reference": (None, "The series whose study a DICOM output joins."),
    "on_progress": (None, "Called with a Progress, up to 20 times a second, on the calling thread."),
    "on_report": (None, "Called with each Report, such as the threshold that a step chose."),
}
"""Each one's default and help."""

BLOCK_OPTIONS = (
    "spacing",
    "axes",
    "content",
    "form",
    "lenient",
    "device",
    "path",
    "host_memory",
    "memory",
    "scratch",
)
"""Those that volfilter.dask takes."""
