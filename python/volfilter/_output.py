"""Where a job's voxels go."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arrays, _core
from ._arrays import Array
from ._described import Described, mask_as_bools
from ._errors import ArgumentError, wrong_type
from ._file import is_path, path_word
from ._inputs import Inputs
from ._volume import Volume


def gives_bools(result: _core.Info, steps: Sequence[str]) -> bool:
    """A mask does, unless the caller has cast it."""
    is_cast = "cast" in (steps[-1:] if result.dtype == "uint8" else steps)
    return result.content == "mask" and not is_cast


class Output:
    """A new array, the caller's own, or a file."""

    def __init__(self, job: _core.Job, out: object, inputs: Inputs) -> None:
        self._job, self._inputs = job, inputs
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
        array, axes = _arrays.as_array(out, "out"), self._inputs.array_axes
        if array.itemsize != _arrays.storable(array.dtype).itemsize:
            raise TypeError(f"out: no step gives {array.dtype}")
        if not array.flags.writeable:
            raise ArgumentError("out: the array is read-only")
        if array.dtype.kind == "b":
            self._job.add_truth_values()
            array = array.view(np.uint8)
        self._axes = axes if array.ndim == len(axes) else _arrays.spatial(axes)
        if array.ndim != len(self._axes):
            raise ArgumentError(f"out: an array of {array.ndim} axes does not suit ({', '.join(axes)})")
        self._out, self._full = out, _arrays.expanded(array, self._axes)
        # Bricks are written while later ones are still to be read, so a result that replaces an input waits.
        apart = not any(np.may_share_memory(array, other) for other in self._inputs.lent)
        direct = apart and _arrays.is_packed(self._full)
        self._written = self._full if direct else np.empty(self._full.shape, _arrays.storable(array.dtype))
        return _core.Voxels.over(self._written, _core.Info(), True)

    def result(self, voxels: _core.Voxels) -> Any:
        """A Volume for a Volume or a file, and otherwise what the input was."""
        if self._is_file:
            return None
        result = self._fresh(voxels) if self._out is None else self._filled(self._out, voxels.info())
        if self._inputs.gives_volume:
            return Volume._from_native(*result)
        return self._inputs.in_kind(result, self._inputs.image)

    def _fresh(self, voxels: _core.Voxels) -> Described:
        inputs, full, info = self._inputs, voxels.array(), voxels.info()
        # SimpleITK and NIfTI have no bools.
        if inputs.library in (None, "xarray") and gives_bools(info, steps := self._job.step_names()):
            # What is sure to be 0 and 1 is spared a look.
            full = full.view(np.bool_) if steps[-1:] == ["threshold"] else mask_as_bools(full, info)
        axes = _arrays.result_axes(full.shape, inputs.array_axes)
        if inputs.gives_volume:
            axes = "".join(axis for axis in _arrays.ORDER if axis in axes)
        return Described(_arrays.arranged(full, axes), axes, info)

    def _filled(self, out: Array, info: _core.Info) -> Described:
        if self._full.shape[:2] != (info.channels, info.times):  # the library compares only their product
            raise ArgumentError(f"out: the result has {info.channels} channels and {info.times} time points")
        if self._written is not self._full:
            self._full[...] = self._written
        return Described(out, self._axes, info)
