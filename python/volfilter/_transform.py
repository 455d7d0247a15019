from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import Array
from ._errors import ArgumentError
from ._file import Path

_GRID = ("shape", "affine", "spacing_known", "metadata", "frame_of_reference", "readers")
"""What a transform keeps of each of its two volumes."""

_Grid = dict[str, Any]
_Field = tuple[Array, _Grid] | None


class Transform:
    """What `register` has found, as the `.transform` or the `.inverse` of its result. It never changes.

        moved = volfilter.register(head, fixed=atlas, model="deformable")
        labels = volfilter.transform(atlas_labels, matrix=moved.inverse)
        moved.transform.save("warp.nii.gz")

    `.transform` brings anything in the moving volume's world onto the fixed grid. To do so, it takes each
    point of the fixed volume to the moving one, as ITK's transforms do.
    """

    def __init__(self, native: _core.Transform) -> None:
        if not isinstance(native, _core.Transform):
            raise TypeError("a Transform comes from register; transform() takes a matrix or a file as it is")
        self._native = native

    @property
    def inverse(self) -> "Transform":
        return Transform(self._native.inverted())

    @property
    def is_linear(self) -> bool:
        return self._native.parts()[3] is None

    @property
    def linear_part(self) -> Array:
        """The 4x4 matrix that a deformable transform started from, and all of a linear one."""
        return np.array([*self._native.parts()[2], (0, 0, 0, 1)], np.float64)

    @property
    def matrix(self) -> Array:
        """The 4x4 matrix of a linear transform, in RAS millimetres."""
        if not self.is_linear:
            raise ArgumentError("no matrix stands for a deformable transform; it has a linear_part")
        return self.linear_part

    def save(self, path: Path, *, compress: bool = False, force: bool = False) -> None:
        """Writes ITK's .tfm, .mat or .h5 or, under the name of a volume, a displacement field.

        Only the last two hold a deformable transform. The options are those of `write`.
        """
        from ._running import save_transform  # which gives transforms, and so imports this

        save_transform(self._native, path, {"compress": compress, "force": force})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self.matrix, dtype)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        source, target, linear, *fields = self._native.parts()
        arrays = (field and (field.array(), _grid_of(field.info())) for field in fields)
        return _restored, (_grid_of(source), _grid_of(target), linear, *arrays)

    def __repr__(self) -> str:
        source, target = (info.shape[2:] for info in self._native.parts()[:2])
        kind = "linear" if self.is_linear else "deformable"
        return f"<volfilter.Transform, {kind}, which brings {target} onto {source}>"


def _grid_of(info: _core.Info) -> _Grid:
    return {name: getattr(info, name) for name in _GRID}


def _info_of(grid: _Grid) -> _core.Info:
    info = _core.Info()
    for name, value in grid.items():
        setattr(info, name, value)
    return info


def _restored(
    source: _Grid, target: _Grid, linear: list[list[float]], forwards: _Field, backwards: _Field
) -> Transform:
    def voxels(field: _Field) -> _core.Voxels | None:
        return field and _core.Voxels.over(field[0], _info_of(field[1]), False)

    return Transform(
        _core.Transform.of_parts(
            _info_of(source), _info_of(target), linear, voxels(forwards), voxels(backwards)
        )
    )
