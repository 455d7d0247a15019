import math
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _arrays, _core, _nibabel, _simpleitk, _xarray
from ._arrays import Array, Axes
from ._described import Described, mask_as_bools
from ._errors import ArgumentError, wrong_type
from ._images import library_of
from ._lengths import Length, is_number, spacing_of
from ._meaning import (
    Colour,
    Content,
    Gradient,
    Meaning,
    checked_content,
    checked_meaning,
    meaning_of,
    treated_as,
)


class Volume:
    """An array, where its voxels lie in the world, and what they mean. The array is not copied.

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
        "intensity", "mask", "labels", "vectors" or "colour". Steps treat each in its own way. Bools are a
        mask, and anything else is an intensity that may yet be taken for unmarked labels.
    metadata
        What a file held besides. Keys begin with its format. Of another volume's, a writer keeps only what
        holds for any voxels on any grid.
    unit, label_names, label_colours, channel_names, channel_colours, gradients, frame_times
        See the properties of those names.
    frame_of_reference
        Volumes with the same one share their world.
    """

    _readers: tuple[bool, int | None, str] = (True, None, "")
    """Who could read the files that it came from, and so may read those that are made of it."""
    _meaning: Mapping[str, Any] = MappingProxyType({})
    _content_is_stated = False
    _callers_axes = ""
    _has_other_values = _has_other_grid = False
    """Than those that its metadata was read with."""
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
        **meaning: Unpack[Meaning],
    ) -> None:
        if isinstance(array, Volume):
            raise TypeError("array: a Volume would lose its geometry; pass its .array, or use its with_array")
        voxels = _arrays.as_array(array, "array")
        if library_of(array) == "xarray":
            axes = _xarray.axes_of(array, axes, "array")
        given = self._callers_axes = _arrays.letters(axes, voxels.ndim, "array")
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
        self._content: Content = "mask" if voxels.dtype.kind == "b" else "intensity"
        if content is not None:
            self._content, self._content_is_stated = checked_content(content), True
        if content is not None or meaning:
            info = treated_as(Described.bare(voxels, given).info, self._content)
            self._meaning = checked_meaning(meaning, self._content, info.channels, info.times)
        if metadata is not None and not (
            isinstance(metadata, Mapping)
            and all(isinstance(key, str) and isinstance(value, bytes) for key, value in metadata.items())
        ):
            raise TypeError("metadata: it takes a mapping from str to bytes")
        self._metadata = dict(metadata or {})
        # Every reader sets this key. Without it, the caller has written the metadata for these very voxels.
        self._has_other_values = self._has_other_grid = "info.format" in self._metadata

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
    def content_is_stated(self) -> bool:
        """Whether somebody has said what the content is. If so, an intensity is never taken for labels."""
        return self._content_is_stated

    @property
    def metadata(self) -> dict[str, bytes]:
        return self._metadata

    @property
    def unit(self) -> str:
        """Of the values, such as "HU", "Bq/ml" or "Gy". This and what follows is empty if not known."""
        return cast(str, self._meaning.get("unit", ""))

    @property
    def label_names(self) -> Mapping[int, str]:
        return MappingProxyType(self._meaning.get("label_names", {}))

    @property
    def label_colours(self) -> Mapping[int, Colour]:
        """Red, green and blue, from 0 to 255."""
        return MappingProxyType(self._meaning.get("label_colours", {}))

    @property
    def channel_names(self) -> tuple[str, ...]:
        """One for each channel."""
        return tuple(self._meaning.get("channel_names", ()))

    @property
    def channel_colours(self) -> tuple[Colour | None, ...]:
        """One for each channel."""
        return tuple(self._meaning.get("channel_colours", ()))

    @property
    def gradients(self) -> tuple[Gradient, ...]:
        """For each time point, a b-value in s/mm^2 and a direction in RAS."""
        return tuple(self._meaning.get("gradients", ()))

    @property
    def frame_of_reference(self) -> str:
        """Volumes with the same one share their world."""
        return cast(str, self._meaning.get("frame_of_reference", ""))

    @property
    def frame_times(self) -> tuple[float, ...]:
        """Seconds, for each time point, where they are too uneven for a `time_step`."""
        return tuple(self._meaning.get("frame_times", ()))

    def __getattr__(self, name: str) -> Any:
        """What the steps that made it have found, such as the `level` that `threshold` chose."""
        if name not in self._found:
            raise AttributeError(f"a Volume has no attribute {name!r}", name=name, obj=self)
        return self._found[name]

    def with_array(
        self,
        array: ArrayLike,
        *,
        axes: Axes | None = None,
        content: Content | None = None,
        **meaning: Unpack[Meaning],
    ) -> "Volume":
        """Other voxels on the same grid: `head.with_array(head.array > 100)`.

        Their axes are in the order of the array that this volume was made from, or in that of its `.array`.
        The shape tells which or, if both fit, the layout in memory; `axes` leaves no doubt. Of this volume's
        meaning only the frame of reference stays, so give whatever else holds for them.
        """
        voxels = _arrays.as_array(array, "array")
        if axes is None:
            named = _xarray.named_axes(array) if library_of(array) == "xarray" else None
            axes = named or self._likeliest_axes(voxels)
        meaning.setdefault("frame_of_reference", self.frame_of_reference)
        other = Volume(
            voxels, axes=axes, time_step=self._time_step, content=content, metadata=self._metadata, **meaning
        )
        if other.shape[-3:] != self.shape[-3:]:
            raise ArgumentError(
                f"array: its (z, y, x) is {other.shape[-3:]}, and the grid's {self.shape[-3:]}"
            )
        other._affine, other._spacing_known = self._affine, self._spacing_known
        other._readers, other._has_other_grid = self._readers, self._has_other_grid
        return other

    def _likeliest_axes(self, voxels: Array) -> str | None:
        sizes = dict(zip(self._axes, self.shape, strict=True))
        layout = _arrays.memory_order(self._array, self._axes)

        def fit(axes: str) -> tuple[bool, bool, bool]:
            wrong = {axis for axis, size in zip(axes, voxels.shape, strict=True) if size != sizes[axis]}
            own = _arrays.memory_order(voxels, axes)
            # NumPy's arithmetic lays a result out as its operand is.
            return wrong <= {"c", "t"}, not wrong, own == "".join(axis for axis in layout if axis in own)

        orders = (self._callers_axes, self._axes, _arrays.spatial(self._callers_axes), "zyx")
        return max((axes for axes in orders if len(axes) == voxels.ndim), key=fit, default=None)

    @classmethod
    def from_simpleitk(cls, image: Any) -> "Volume":
        """A copy of a SimpleITK image. A fourth dimension becomes time.

        Components become channels, but for diffusion volumes and a segmentation's layers, which are time.
        """
        return cls._from_foreign(_simpleitk.take(image))

    def to_simpleitk(self) -> Any:
        """A copy as a SimpleITK image. A mask of bools becomes uint8."""
        return _simpleitk.give(self._described())

    @classmethod
    def from_nibabel(
        cls, image: Any, *, form: Literal["sform", "qform"] | None = None, lenient: bool = False
    ) -> "Volume":
        """The real values of a nibabel image, with no copy if they are in memory and not scaled.

        The options are those of `File`.
        """
        return cls._from_foreign(_nibabel.take(image, None, form, lenient))

    def to_nibabel(self) -> Any:
        """A NIfTI image of nibabel's, over the same voxels, with the header that `write` would give it."""
        return _nibabel.give(self._described())

    @classmethod
    def from_xarray(cls, image: Any, *, axes: Axes | None = None) -> "Volume":
        """A DataArray, with no copy. Even coordinates that have `units` give the spacing and the origin."""
        return cls._from_foreign(_xarray.take(image, axes))

    def to_xarray(self) -> Any:
        """A DataArray over the same voxels, with coordinates in millimetres."""
        return _xarray.give(self._described())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is None:  # which NumPy 1 does not take
            return np.asarray(self._array, dtype=dtype)
        return np.array(self._array, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        spacing = ", ".join(f"{size:g}" for size in self.spacing)
        where = f"spacing ({spacing}) mm" if self._spacing_known else "no spacing"
        what = "" if self._content == "intensity" else f" {self._content}"
        return f"<volfilter.Volume {self._axes} {self.shape} {self.dtype}{what}, {where}>"

    def _described(self) -> Described:
        info = _core.Info()
        info.affine, info.spacing_known = self._affine[:3].tolist(), self._spacing_known
        info.time_step, info.readers = self._time_step, self._readers
        info.content, info.content_is_stated = self._content, self._content_is_stated
        for name, part in self._meaning.items():
            setattr(info, name, part)
        info.metadata = {key: os.fsdecode(value) for key, value in self._metadata.items()}
        if self._has_other_values:
            info.note_other_voxels(self._has_other_grid)
        return Described.bare(self._array, self._axes, info)

    @classmethod
    def _from_native(cls, array: Array, axes: str, info: _core.Info) -> "Volume":
        volume = cls(array, axes=axes)
        volume._affine[:3], volume._spacing_known = info.affine, info.spacing_known
        volume._time_step, volume._readers = info.time_step, info.readers
        volume._content, volume._content_is_stated = cast(Content, info.content), info.content_is_stated
        volume._meaning = meaning_of(info)
        volume._metadata = {key: os.fsencode(value) for key, value in info.metadata.items()}
        return volume

    @classmethod
    def _from_foreign(cls, taken: Described) -> "Volume":
        array, axes, info = taken
        return cls._from_native(mask_as_bools(array, info) if info.content == "mask" else array, axes, info)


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
