"""Where a job's voxels come from, and where they go."""

import dataclasses
import os
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arrays import Array, Axes
from ._errors import ArgumentError, FileError, MissingFileError, wrong_type
from ._file import File, is_path, path_word, read_options
from ._lengths import Length, spacing_of
from ._volume import Volume


@dataclasses.dataclass(frozen=True)
class Held:
    """Stands for an array whose voxels a cluster hands over block by block."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    like: Volume | None = None
    """One voxel that has the array's geometry and content."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __array__(self) -> Array:
        raise TypeError("a Dask array can stand only for a volume")


class Inputs:
    """A job's input, and the further volumes that its steps take."""

    def __init__(
        self, job: _core.Job, image: object, spacing: Length | None, axes: Axes | None, spacing_name: str
    ) -> None:
        self._job = job
        self.lent: list[Array] = []
        """The arrays that the job reads."""
        self.held: list[tuple[Held, str]] = []
        """With their axes, in the order in which a plan numbers them."""
        self.is_array = not (isinstance(image, Volume | File) or is_path(image))
        if axes is not None and not self.is_array:
            raise ArgumentError("axes: only an array takes it; a Volume or a file knows its own")

        if isinstance(image, Volume):
            self.axes = image.axes
            info = image._native_info(
                None if spacing is None else spacing_of(spacing, self.axes, spacing_name)
            )
            job.set_input(self._lend(image._native_array(), info))
        elif self.is_array:
            array = image if isinstance(image, Held) else _arrays.as_array(image, "image")
            self.axes = _arrays.letters(axes, array.ndim)
            info = _info_of(array)
            if spacing is not None:
                x, y, z = spacing_of(spacing, self.axes, spacing_name)
                info.affine, info.spacing_known = [[x, 0, 0, 0], [0, y, 0, 0], [0, 0, z, 0]], True
            if isinstance(array, Held):
                job.hold_input(self._hold(array, self.axes, info))
            else:
                job.set_input(self._lend(_arrays.packed(_arrays.expanded(array, self.axes)), info))
        else:
            file = image if isinstance(image, File) else File(path_word(image, "image"))
            if spacing is not None:
                file = dataclasses.replace(file, spacing=spacing_of(spacing, "zyx", spacing_name)[::-1])
            info = self._open(file)
            self.axes = _arrays.volume_axes(info.channels, info.times)
        self.spacing_known = info.spacing_known

    def add(self, word: str, value: object, name: str) -> None:
        """An array has the input's axes, or its spatial ones, or the last of those."""
        if isinstance(value, File):
            self._job.name_file(word, path_word(value.path), read_options(value))
        elif isinstance(value, Volume):
            self._job.name_volume(word, self._lend(value._native_array(), value._native_info()))
        else:
            array = value if isinstance(value, Held) else _arrays.as_array(value, name)
            axes = self.axes if array.ndim == len(self.axes) else _arrays.spatial(self.axes)[-array.ndim :]
            if len(axes) != array.ndim:
                raise ArgumentError(
                    f"{name}: an array of {array.ndim} axes does not suit ({', '.join(self.axes)}); "
                    "say which is which with Volume(array, axes=...)"
                )
            if isinstance(array, Held):
                self._job.name_held(word, self._hold(array, axes, _info_of(array)))
            else:
                full = _arrays.packed(_arrays.expanded(array, axes))
                self._job.name_volume(word, self._lend(full, _info_of(array)))

    def _hold(self, array: Held, axes: str, info: _core.Info) -> _core.Info:
        self.held.append((array, axes))
        info.shape = tuple(array.shape[axes.index(axis)] if axis in axes else 1 for axis in _arrays.ORDER)
        info.dtype = _arrays.storable(array.dtype).name
        return info

    def _lend(self, full: Array, info: _core.Info) -> _core.Voxels:
        self.lent.append(full)
        return _core.Voxels.over(full, info, False)

    def _open(self, file: File) -> _core.Info:
        path = path_word(file.path)
        try:
            return self._job.open_input(path, read_options(file))
        except FileError as error:
            if path == "-" or os.path.exists(path):
                raise
            raise MissingFileError(*error.args) from None


def _info_of(array: Array | Held) -> _core.Info:
    if isinstance(array, Held) and array.like is not None:
        return array.like._native_info()
    info = _core.Info()
    if array.dtype.kind == "b":
        info.content = "mask"
    return info


class Output:
    """A new array, the caller's own, or a file."""

    def __init__(self, job: _core.Job, out: object, inputs: Inputs) -> None:
        self._inputs = inputs
        self._is_file = is_path(out)
        self._out: Array | None = None
        if self._is_file:
            job.create_output(path_word(out, "out"))
        elif out is None:
            job.set_output(_core.Voxels())
        elif isinstance(out, np.ndarray):
            job.set_output(self._target(out))
        else:
            raise wrong_type("an array or a path", out, "out")

    def _target(self, out: Array) -> _core.Voxels:
        array, axes = _arrays.as_array(out, "out"), self._inputs.axes
        if array.dtype.kind == "b" or array.itemsize != _arrays.storable(array.dtype).itemsize:
            advice = "; a mask is uint8, so pass out.view(np.uint8)" if array.dtype.kind == "b" else ""
            raise TypeError(f"out: no step gives {array.dtype}{advice}")
        if not array.flags.writeable:
            raise ArgumentError("out: the array is read-only")
        self._axes = axes if array.ndim == len(axes) else _arrays.spatial(axes)
        if array.ndim != len(self._axes):
            raise ArgumentError(f"out: an array of {array.ndim} axes does not suit ({', '.join(axes)})")
        self._out, self._full = out, _arrays.expanded(array, self._axes)
        # Bricks are written while later ones are still to be read, so a result that replaces an input waits.
        apart = not any(np.may_share_memory(array, other) for other in self._inputs.lent)
        direct = apart and _arrays.is_packed(self._full)
        self._written = self._full if direct else np.empty(self._full.shape, _arrays.storable(array.dtype))
        return _core.Voxels.over(self._written, _core.Info(), True)

    def result(self, voxels: _core.Voxels) -> Array | Volume | None:
        """An array for an array, and a Volume for anything else."""
        if self._is_file:
            return None
        if self._out is None and self._inputs.is_array:
            return _arrays.arranged(voxels.array(), self._inputs.axes)
        info = voxels.info()
        if self._out is None:
            had = self._inputs.axes + _arrays.volume_axes(info.channels, info.times)
            axes = "".join(axis for axis in _arrays.ORDER if axis in had)
            return Volume._from_native(_arrays.arranged(voxels.array(), axes), axes, info)
        if self._full.shape[:2] != (info.channels, info.times):  # the library compares only their product
            raise ArgumentError(f"out: the result has {info.channels} channels and {info.times} time points")
        if self._written is not self._full:
            self._full[...] = self._written
        return self._out if self._inputs.is_array else Volume._from_native(self._out, self._axes, info)
