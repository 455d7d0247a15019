import math
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, cast, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _conversions, _core
from ._arrays import Array, Axes
from ._errors import ArgumentError, wrong_type
from ._lengths import Length, is_number, spacing_of

Content = Literal["intensity", "mask", "labels"]


class Volume:
    """An array, and where its voxels lie in the world. The array is not copied.

    Parameters
    ----------
    spacing
        The size of a voxel: millimetres in the array's order, or text such as "5um".
    affine
        In place of a spacing: the 4x4 matrix that takes (x, y, z, 1) indices to RAS millimetres.
    axes
        A letter of "ctzyx" for each axis of the array. Up to three axes need none, and are (z, y, x).
    time_step
        Seconds; 0 if not known.
    content
        What the values mean, for warnings and for formats that say so. Bools are a mask.
    metadata
        What a file held besides. Keys begin with its format.
    """

    _readers: tuple[bool, int | None, str] = (True, None, "")
    """Who could read the files that it came from, and so may read those that are made of it."""
    _channel_names: tuple[str, ...] = ()
    _found: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        array: ArrayLike,
        *,
        spacing: Length | None = None,
        affine: ArrayLike | None = None,
        axes: Axes | None = None,
        time_step: float = 0,
        content: Content | None = None,
        metadata: Mapping[str, bytes] | None = None,
    ) -> None:
        if isinstance(array, Volume):
            raise TypeError("array: a Volume would lose its geometry; pass its .array, or use its with_array")
        voxels = _arrays.as_array(array, "array")
        given = _arrays.letters(axes, voxels.ndim, "array")
        self._axes = "".join(axis for axis in "ct" if axis in given) + "zyx"
        in_order = given == self._axes
        self._array = voxels if in_order else _arrays.arranged(_arrays.expanded(voxels, given), self._axes)

        if spacing is not None and affine is not None:
            raise ArgumentError("give spacing or affine, not both")
        self._spacing_known = spacing is not None or affine is not None
        self._affine = np.eye(4) if affine is None else checked_affine(affine, "affine: ")
        if spacing is not None:
            self._affine[:3, :3] *= spacing_of(spacing, given)

        if not is_number(time_step):
            raise wrong_type("a number", time_step, "time_step")
        if not 0 <= time_step < math.inf:
            raise ArgumentError(f"time_step: it must be finite and not negative, unlike {time_step}")
        self._time_step = float(time_step)
        if content is not None and content not in get_args(Content):
            raise ArgumentError(f"content: {content!r} is none of {', '.join(get_args(Content))}")
        self._content: Content = content or ("mask" if voxels.dtype.kind == "b" else "intensity")
        if metadata is not None and not (
            isinstance(metadata, Mapping)
            and all(isinstance(key, str) and isinstance(value, bytes) for key, value in metadata.items())
        ):
            raise TypeError("metadata: it takes a mapping from str to bytes")
        self._metadata = dict(metadata or {})

    @property
    def array(self) -> Array:
        """The voxels: (z, y, x), after c and t if there are any."""
        return self._array

    @property
    def axes(self) -> str:
        """One of "zyx", "tzyx", "czyx" and "ctzyx"."""
        return self._axes

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype

    @property
    def affine(self) -> Array:
        """The 4x4 matrix that takes (x, y, z, 1) indices to RAS millimetres. It is read-only."""
        view = self._affine.view()
        view.flags.writeable = False
        return view

    @property
    def spacing(self) -> tuple[float, float, float]:
        """Millimetres between neighbours along (z, y, x)."""
        x, y, z = np.linalg.norm(self._affine[:3, :3], axis=0).tolist()
        return z, y, x

    @property
    def spacing_known(self) -> bool:
        """False where nothing says how large a voxel is. Physical lengths are then refused."""
        return self._spacing_known

    @property
    def time_step(self) -> float:
        return self._time_step

    @property
    def content(self) -> Content:
        return self._content

    @property
    def metadata(self) -> dict[str, bytes]:
        return self._metadata

    @property
    def channel_names(self) -> tuple[str, ...]:
        """One for each channel, or none."""
        return self._channel_names

    def __getattr__(self, name: str) -> Any:
        """What the steps that made it have found, such as the `level` that `threshold` chose."""
        if name not in self._found:
            raise AttributeError(f"a Volume has no attribute {name!r}", name=name, obj=self)
        return self._found[name]

    def with_array(self, array: ArrayLike, *, axes: Axes | None = None) -> "Volume":
        """Other voxels on the same grid: `head.with_array(head.array > 100)`."""
        voxels = _arrays.as_array(array, "array")
        if axes is None and voxels.ndim == self._array.ndim:
            axes = self._axes
        other = Volume(voxels, axes=axes, time_step=self._time_step, metadata=self._metadata)
        if other.shape[-3:] != self.shape[-3:]:
            raise ArgumentError(
                f"array: its (z, y, x) is {other.shape[-3:]}, and the grid's {self.shape[-3:]}"
            )
        other._affine, other._spacing_known = self._affine, self._spacing_known
        other._readers = self._readers
        return other

    @classmethod
    def from_simpleitk(cls, image: Any) -> "Volume":
        """A copy of a SimpleITK image. A fourth dimension becomes time, and components become channels."""
        return cls(**_conversions.from_simpleitk(image))

    def to_simpleitk(self) -> Any:
        """A copy as a SimpleITK image."""
        return _conversions.to_simpleitk(self._native_array(), self._affine, self._time_step)

    @classmethod
    def from_nibabel(cls, image: Any) -> "Volume":
        """The real values of a nibabel image, with no copy if they are in memory and not scaled."""
        return cls(**_conversions.from_nibabel(image))

    def to_nibabel(self) -> Any:
        """A NIfTI image of nibabel's, over the same voxels."""
        return _conversions.to_nibabel(
            _arrays.expanded(self._array, self._axes), self._affine, self._spacing_known, self._time_step
        )

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is None:  # which NumPy 1 does not take
            return np.asarray(self._array, dtype=dtype)
        return np.array(self._array, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        spacing = ", ".join(f"{size:g}" for size in self.spacing)
        where = f"spacing ({spacing}) mm" if self._spacing_known else "no spacing"
        return f"<volfilter.Volume {self._axes} {self.shape} {self.dtype}, {where}>"

    def _native_array(self) -> Array:
        return _arrays.packed(_arrays.expanded(self._array, self._axes))

    def _native_info(self, spacing: list[float] | None = None) -> _core.Info:
        affine = self._affine[:3].copy()
        if spacing is not None:
            affine[:, :3] *= np.divide(spacing, self.spacing[::-1])
        info = _core.Info()
        info.affine = affine.tolist()
        info.spacing_known = self._spacing_known or spacing is not None
        info.time_step = self._time_step
        info.content = self._content
        info.readers = self._readers
        info.channel_names = list(self._channel_names)
        info.metadata = {key: os.fsdecode(value) for key, value in self._metadata.items()}
        return info

    @classmethod
    def _from_native(cls, array: Array, axes: str, info: _core.Info) -> "Volume":
        metadata = {key: os.fsencode(value) for key, value in info.metadata.items()}
        volume = cls(array, axes=axes, content=cast(Content, info.content), metadata=metadata)
        volume._affine[:3], volume._spacing_known = info.affine, info.spacing_known
        volume._time_step, volume._readers = info.time_step, info.readers
        volume._channel_names = tuple(info.channel_names)
        return volume


def checked_affine(value: object, prefix: str = "") -> Array:
    """A 4x4 copy of a 4x4 or 3x4 matrix."""
    try:
        given = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{prefix}it takes a 4x4 matrix of numbers") from None
    if given.shape not in ((4, 4), (3, 4)):
        raise ArgumentError(f"{prefix}it takes a 4x4 matrix, not one of shape {given.shape}")
    if not np.isfinite(given).all() or not np.allclose(given[3:], (0, 0, 0, 1)):
        raise ArgumentError(f"{prefix}a matrix must be finite, and its last row 0, 0, 0, 1")
    return np.vstack([given[:3], (0, 0, 0, 1)])
