"""Where a job's voxels come from."""

import dataclasses
import os
from typing import Any

import numpy as np

from . import _arrays, _core, _nibabel, _simpleitk, _xarray
from ._arrays import Array, Axes
from ._described import Described, affine_of, place
from ._errors import ArgumentError, Error, FileError, MissingFileError
from ._file import File, flag, is_path, path_word, read_options
from ._images import library_of
from ._lengths import spacing_of
from ._meaning import treated_as
from ._options import Options
from ._volume import Volume


@dataclasses.dataclass(frozen=True)
class Held:
    """Stands for an array whose voxels a cluster hands over block by block."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    like: Volume | None = None
    """One voxel that has the array's geometry and meaning."""
    axes: str | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self) -> Array:
        raise TypeError("a Dask array can stand only for a volume")


class Inputs:
    """A job's input, and the further volumes that its steps take."""

    def __init__(self, job: _core.Job, image: object, options: Options, spacing_name: str) -> None:
        self._job, self._options, self.image = job, options, image
        self.lent: list[Array] = []
        """The arrays that the job reads."""
        self.held: list[tuple[Held, str]] = []
        """With their axes, in the order in which a plan numbers them."""
        spacing, axes, content = options.get("spacing"), options.get("axes"), options.get("content")
        is_file = isinstance(image, File) or is_path(image)
        self.gives_volume = is_file or isinstance(image, Volume)
        self.library = library_of(image)
        if axes is not None and (self.gives_volume or self.library not in (None, "xarray")):
            raise ArgumentError("axes: only an array takes it; a Volume, an image or a file knows its own")

        if is_file:
            file = self._as_the_run_reads(
                image if isinstance(image, File) else File(path_word(image, "image"))
            )
            if spacing is not None:
                file = dataclasses.replace(file, spacing=spacing_of(spacing, "zyx", spacing_name)[::-1])
            info = self._open(file if content is None else dataclasses.replace(file, content=content))
            self.axes = self.array_axes = _arrays.volume_axes(info.channels, info.times)
        else:
            array, self.array_axes, info = _described(image, axes, "image", options, content)
            # SimpleITK counts from x, though its arrays begin with z.
            self.axes = self.array_axes
            if self.library == "simpleitk":
                self.axes = "".join(axis for axis in "xyztc" if axis in self.array_axes)
            if spacing is not None:
                affine = affine_of(info)
                lengths = np.linalg.norm(affine[:3, :3], axis=0)
                affine[:3, :3] *= spacing_of(spacing, self.axes, spacing_name) / lengths
                place(info, affine)
            if content is not None:
                info = treated_as(info, content)
            if isinstance(array, Held):
                self.held.append((array, self.array_axes))
                job.hold_input(info)
            else:
                job.set_input(self._lend(Described(array, self.array_axes, info)))
            if options.get("form") is not None or options.get("lenient", False) is not False:
                job.set_read_options(read_options(self._as_the_run_reads(File("-"))))  # for its steps' files
        self._info = info
        self.spacing_known = info.spacing_known

    def add(self, word: str, value: object, name: str, needs_place: bool = False) -> None:
        """A plain array has the input's axes, or its spatial ones, or the last of those.

        If it needs a place in the world and the input is a plain array too, it has the input's `spacing=`.
        """
        if isinstance(value, File):
            return self._job.name_file(
                word, path_word(value.path), read_options(self._as_the_run_reads(value))
            )
        axes, library = None, library_of(value)
        if isinstance(value, Held):
            axes = value.axes or self._axes_for(value.ndim, name)
        elif library == "xarray":
            axes = _xarray.named_axes(value) or self._axes_for(np.ndim(value), name)  # type: ignore[arg-type]
        elif library is None and not isinstance(value, Volume):
            value = _arrays.as_array(value, name)
            axes = self._axes_for(value.ndim, name)
        given = _described(value, axes, name, self._options)
        is_plain = not isinstance(value, Volume) and not given.info.spacing_known
        if needs_place and is_plain and self.spacing_known and not self.gives_volume and not self.library:
            place(given.info, affine_of(self._info))
        if isinstance(value, Held):
            self.held.append((value, given.axes))
            self._job.name_held(word, given.info)
        else:
            self._job.name_volume(word, self._lend(given))

    def in_kind(self, result: Described, like: object) -> Any:
        """The result as the kind of array or image that `like` is."""
        match library_of(like):
            case "simpleitk":
                return _simpleitk.give(result, like)
            case "nibabel":
                return _nibabel.give(result, like)
            case "xarray":
                return _xarray.give(result, like, self.array_axes, lambda: self._index_map(result.info))
        return result.array

    def _index_map(self, result: _core.Info) -> Array | None:
        """From the result's indices to the input's."""
        if self.spacing_known and result.spacing_known:
            return np.linalg.solve(affine_of(self._info), affine_of(result))
        if result.spacing_known:
            return None
        if result.shape[2:] == self._info.shape[2:]:
            return np.eye(4)
        # Without a spacing an affine does not follow the steps, so ask what they would do with one.
        place(self._info, np.eye(4))
        try:
            outlined = self._job.outline(self._info)
        except Error:
            return None
        return affine_of(outlined) if outlined.spacing_known and outlined.shape == result.shape else None

    def _axes_for(self, ndim: int, name: str) -> str:
        own = self.array_axes
        axes = own if ndim == len(own) else _arrays.spatial(own)[-ndim:]
        if len(axes) != ndim:
            raise ArgumentError(
                f"{name}: an array of {ndim} axes does not suit ({', '.join(own)}); "
                "say which is which with Volume(array, axes=...)"
            )
        return axes

    def _as_the_run_reads(self, file: File) -> File:
        form, lenient = self._options.get("form"), flag(self._options.get("lenient", False), "lenient")
        if form is None and not lenient:
            return file
        return dataclasses.replace(file, form=file.form or form, lenient=file.lenient or lenient)

    def _lend(self, given: Described) -> _core.Voxels:
        self.lent.append(_arrays.packed(given.full))
        return _core.Voxels.over(self.lent[-1], given.info, False)

    def _open(self, file: File) -> _core.Info:
        path = path_word(file.path)
        try:
            return self._job.open_input(path, read_options(file))
        except FileError as error:
            if path == "-" or os.path.exists(path):
                raise
            raise MissingFileError(*error.args) from None


def _described(
    value: object, axes: Axes | None, name: str, options: Options, content: object = None
) -> Described:
    if isinstance(value, Volume):
        return value._described()
    if isinstance(value, Held):
        info = None if value.like is None else value.like._described().info
        return Described.bare(value, value.axes or _arrays.letters(axes, value.ndim), info)
    match library_of(value):
        case "simpleitk":
            return _simpleitk.take(value)
        case "nibabel":
            return _nibabel.take(value, content, options.get("form"), options.get("lenient", False))
        case "xarray":
            return _xarray.take(value, axes)
    array = _arrays.as_array(value, name)
    return Described.bare(array, _arrays.letters(axes, array.ndim))
