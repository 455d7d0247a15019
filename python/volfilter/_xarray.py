"""To and from xarray's DataArray. Its dims name the axes, and its coordinates follow the grid."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from . import _arrays, _core, _xarray_meaning
from ._arrays import ORDER, Array, Axes
from ._described import Described, affine_of, place
from ._errors import ArgumentError, wrong_type
from ._images import library_of

_SPELLINGS = {
    "x": "x col cols column columns width",
    "y": "y row rows height",
    "z": "z plane planes pln slice slices depth",
    "t": "t time times timepoint timepoints frame frames",
    "c": "c ch chan channel channels band bands component components rgb rgba color colour",
}
_LETTERS = {word: letter for letter, words in _SPELLINGS.items() for word in words.split()}
_MILLIMETRES = {
    word: size
    for size, prefix, words in [
        (1e3, "", "m"),
        (10.0, "centi", "cm"),
        (1.0, "milli", "mm"),
        (1e-3, "micro", "um \u00b5m \u03bcm micron"),
        (1e-6, "nano", "nm"),
    ]
    for word in [*words.split(), f"{prefix}meter", f"{prefix}metre"]
}
_SECONDS = {"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "millisecond": 1e-3, "min": 60, "minute": 60}
_DIRECTIONS = "ras_directions"
"""Where x, y and z point to, if that is not R, A and S: the columns of a matrix, given row after row."""

IndexMap = Callable[[], Array | None]
"""Gives the matrix from a result's indices to its input's, if there is one."""


def named_axes(image: Any) -> str | None:
    """None unless each of its dims is understood."""
    axes = "".join(_LETTERS.get(str(dim).lower(), "") for dim in image.dims)
    return axes if len(set(axes)) == image.ndim and _arrays.spatial(axes) else None


def axes_of(image: Any, given: Axes | None, name: str = "image") -> str:
    """With dims such as dim_0, of which none is understood, it counts as a plain array."""
    if given is None and (axes := named_axes(image)):
        return axes
    if given is None and any(str(dim).lower() in _LETTERS for dim in image.dims):
        raise ArgumentError(
            f"{name}: its dims {image.dims} do not tell which axis is which; rename them to letters of "
            f'{ORDER}, or give those as in axes="{ORDER[-image.ndim :]}"'
        )
    return _arrays.letters(given, image.ndim, name)


def take(image: Any, given: Axes | None = None, array: Any = None) -> Described:
    """With no copy. `array` stands for its values, which are then not touched."""
    if library_of(image) != "xarray":
        raise wrong_type("an xarray.DataArray", image, "image")
    axes = axes_of(image, given)
    array, _, info = Described.bare(_arrays.as_array(image.values, "image") if array is None else array, axes)
    lines = {axis: image[dim] for axis, dim in zip(axes, image.dims, strict=True) if dim in image.coords}
    lines |= {axis: image[name] for name, axis in _picked(image).items() if axis not in axes + "ct"}

    affine = np.eye(4)
    found = {axis: _measured(lines[axis], _MILLIMETRES) for axis in "xyz" if axis in lines}
    needed = [axis for axis in "xyz" if info.shape[ORDER.index(axis)] > 1]
    if any(found.values()) and all(found.get(axis) for axis in needed):
        for i, axis in enumerate("xyz"):
            affine[i, 3], affine[i, i] = found.get(axis) or (0, 1)
        affine[:3] = _directions(image) @ affine[:3]
        place(info, affine)
    if info.times > 1 and "t" in lines:
        if times := _measured(lines["t"], _SECONDS):
            info.time_step = max(times[1], 0)
        elif (seconds := _in_our_unit(lines["t"], _SECONDS)) is not None and (np.diff(seconds) > 0).all():
            info.frame_times = seconds.tolist()

    info = _xarray_meaning.take(image, Described(array, axes, info))
    if "c" in lines and all(isinstance(name, str) for name in lines["c"].values.tolist()):
        info.channel_names = lines["c"].values.tolist()
    return Described(array, axes, info)


def _picked(image: Any) -> dict[Hashable, str]:
    """The coordinates that are left of axes along which one place was picked, and those axes."""
    names = (name for name, one in image.coords.items() if one.ndim == 0)
    return {name: _LETTERS[str(name).lower()] for name in names if str(name).lower() in _LETTERS}


def _directions(image: Any) -> Array:
    try:
        return np.asarray(image.attrs.get(_DIRECTIONS, np.eye(3)), np.float64).reshape(3, 3)
    except (TypeError, ValueError):
        raise ArgumentError(f"image: its attribute {_DIRECTIONS} must be nine numbers") from None


def _even(values: Array) -> tuple[float, float] | None:
    """The start and the step of numbers that lie within a hundredth of a step of an even line."""
    if values.dtype.kind not in "uif":
        return None
    start = float(values[0])
    step = (float(values[-1]) - start) / (len(values) - 1) if len(values) > 1 else 1.0
    is_even = step != 0 and (abs(values - (start + step * np.arange(len(values)))) <= abs(step) / 100).all()
    return (start, step) if is_even else None


def _measured(line: Any, units: dict[str, float]) -> tuple[float, float] | None:
    """The same in our unit, if the coordinate says what its own is."""
    values, size = _with_unit(line, units)
    even = _even(values) if size else None
    return (even[0] * size, even[1] * size) if even and size else None


def _in_our_unit(line: Any, units: dict[str, float]) -> Array | None:
    values, size = _with_unit(line, units)
    return values * float(size) if size and values.dtype.kind in "uif" and np.isfinite(values).all() else None


def _with_unit(line: Any, units: dict[str, float]) -> tuple[Array, float | None]:
    values, word = (
        np.atleast_1d(line.values),
        str(line.attrs.get("units", line.attrs.get("unit", ""))).strip(),
    )
    if values.dtype.kind in "mM":
        values, word = (values - values[0]) / np.timedelta64(1, "s"), "s"
    return values, units.get(word.lower().removesuffix("s") if len(word) > 2 else word)


def give(result: Described, like: Any = None, its_axes: str = "", index_map: IndexMap = lambda: None) -> Any:
    """Over the same voxels, with the dims, name, attributes and coordinates of `like`."""
    import xarray

    array, axes, info = result
    dims: dict[str, Hashable] = {axis: axis for axis in axes}
    sizes = dict(zip(axes, array.shape, strict=True))
    coords, attrs, matrix = xarray.Dataset(), {}, None
    if like is not None:
        dims |= dict(zip(its_axes, like.dims, strict=True))
        coords, attrs = like.coords.to_dataset(), dict(like.attrs)
        matrix = index_map() if info.spacing_known or like.coords else None
        if matrix is not None and not _keeps_axes(matrix, its_axes, axes):
            matrix = None
        outdated = axes + "xyz" * (matrix is None)
        coords = coords.drop_vars(
            [name for name, axis in _picked(like).items() if axis in outdated and (axis not in its_axes)]
        )

    for axis in its_axes:
        dim, size = dims[axis], sizes[axis]
        if axis in "xyz" and matrix is not None:
            i = "xyz".index(axis)
            coords = _followed(coords, dim, matrix[i, 3] + matrix[i, i] * np.arange(size))
        elif axis in "xyz" or size != like.sizes[dim]:
            coords = coords.drop_dims([dim], errors="ignore")
    if matrix is None and info.spacing_known:
        attrs.pop(_DIRECTIONS, None)
        coords = coords.assign_coords(_lines_in_millimetres(info, dims, attrs))
    if like is None and info.time_step and "t" in axes:
        coords = coords.assign_coords(t=("t", np.arange(info.times) * info.time_step, {"units": "s"}))
    if info.frame_times and "t" in axes and dims["t"] not in coords:
        coords = coords.assign_coords({dims["t"]: ((dims["t"],), info.frame_times, {"units": "s"})})
    names = info.channel_names
    if names and "c" in axes and (dims["c"] not in coords or coords[dims["c"]].values.tolist() != names):
        coords = coords.assign_coords({dims["c"]: names})

    coords, attrs = _xarray_meaning.give(result, dims, coords, attrs)
    image = xarray.DataArray(array, coords.coords, [dims[axis] for axis in axes], attrs=attrs)
    image.name = getattr(like, "name", None)  # else it would take a Dask array's
    return image


def _keeps_axes(matrix: Array, before: str, after: str) -> bool:
    """Whether each axis is only stretched and shifted along itself, and a flat image stays in its plane."""
    stays_flat = all(
        axis in before or (axis not in after and abs(matrix[i, 3]) < 1e-6) for i, axis in enumerate("xyz")
    )
    return stays_flat and np.allclose(matrix[:3, :3], np.diag(matrix.diagonal()[:3]), atol=1e-7)


def _followed(coords: Any, dim: Hashable, places: Array) -> Any:
    """The coordinates at those indices. Between them and beyond them, only an even one can be told."""
    if dim not in coords.dims:
        return coords
    whole = np.rint(places).astype(int)
    if (abs(places - whole) < 1e-6).all() and 0 <= whole.min() <= whole.max() < coords.sizes[dim]:
        return coords.isel({dim: whole})
    rest = coords.drop_dims([dim])
    for name, line in coords.coords.items():
        if line.dims == (dim,) and line.size > 1 and (even := _even(line.values)):
            rest = rest.assign_coords({name: ((dim,), even[0] + even[1] * places, line.attrs)})
    return rest


def _lines_in_millimetres(
    info: _core.Info, dims: dict[str, Hashable], attrs: dict[Any, Any]
) -> dict[Any, Any]:
    """Distances along each axis, so that they still hold for a slice of the array."""
    affine = affine_of(info)[:3]
    steps = np.linalg.norm(affine[:, :3], axis=0)
    directions = affine[:, :3] / steps
    if np.array_equal(abs(directions), np.eye(3)):
        steps, directions = affine.diagonal(), np.eye(3)
    else:
        attrs[_DIRECTIONS] = directions.ravel().tolist()
    starts = np.linalg.solve(directions, affine[:, 3])
    lines = {}
    for axis, start, step, size in zip("xyz", starts, steps, info.shape[::-1], strict=False):
        line = ((dims[axis],), start + step * np.arange(size)) if axis in dims else ((), start)
        lines[dims.get(axis, axis)] = (*line, {"units": "mm"})
    return lines
