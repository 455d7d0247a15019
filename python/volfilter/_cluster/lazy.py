"""From Dask arrays and Python's steps to a recipe, and from its graph to lazy results."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, Unpack, cast

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed, delayed

from .. import _arrays, _xarray
from .._arrays import ORDER, Array
from .._declarations import Step
from .._errors import ArgumentError, wrong_type
from .._images import Xarray, library_of
from .._inputs import Held
from .._job import Attendant, check_options
from .._kinds import is_field
from .._lengths import is_integer, is_sequence
from .._options import BLOCK_OPTIONS, Options
from .._pipeline import Pipeline
from .._running import Words
from .._volume import Volume
from . import copies, tasks
from .boxes import Box
from .graph import Chunks, Graph
from .recipe import Planned, Reader, Recipe

Lazy = TypeVar("Lazy", bound=da.Array | Xarray)
_MOST_VOXELS = 1 << 28


def apply(
    pipeline: Pipeline | str,
    image: Lazy,
    *,
    chunks: Sequence[int] | None = None,
    **options: Unpack[Options],
) -> Lazy:
    """The pipeline's result. Text is read as the command spells steps.

    The options are those of every step's function: see `help(volfilter.dask.gaussian)`.
    """
    return _result(_steps_of(pipeline), image, chunks, options)


def measure(
    pipeline: Pipeline | str,
    image: Lazy,
    *,
    chunks: Sequence[int] | None = None,
    **options: Unpack[Options],
) -> Delayed:
    """The list of reports that `Pipeline.measure` gives."""
    return _measured(_steps_of(pipeline), image, chunks, options, of_step=None)


def apply_step(
    name: str, values: dict[str, object], image: Lazy, chunks: Sequence[int] | None, options: Options
) -> Lazy:
    return _result([Step(name, values)], image, chunks, options)


def measure_step(
    name: str, values: dict[str, object], image: Lazy, chunks: Sequence[int] | None, options: Options
) -> Delayed:
    return _measured([Step(name, values)], image, chunks, options, of_step=name)


def _steps_of(pipeline: object) -> Sequence[Step | Words]:
    if not isinstance(pipeline, Pipeline | str):
        raise wrong_type("a Pipeline, or its words", pipeline, "pipeline")
    return (Pipeline(pipeline) if isinstance(pipeline, str) else pipeline)._steps


def _result(steps: Sequence[Step | Words], image: Lazy, chunks: object, options: Options) -> Lazy:
    with _graph(steps, image, chunks, options, True) as (graph, planned):
        return cast(Lazy, planned.inputs.in_kind(graph.result(planned.inputs.array_axes), image))


def _measured(
    steps: Sequence[Step | Words], image: object, chunks: object, options: Options, of_step: str | None
) -> Delayed:
    with _graph(steps, image, chunks, options, False) as (graph, _):
        reports: Delayed = delayed(_reports, pure=True)(graph.totals(), of_step)
    return reports


def _reports(context: tasks.Context, of_step: str | None) -> Any:
    recipe, totals = context
    with recipe.planned() as planned:
        tasks.conclude(planned.plan, totals)
        attendant = Attendant(planned.job, {})
        attendant.pass_on_news()
        return attendant.measurement(of_step) if of_step else attendant.reports


def _is_lazy_xarray(value: Any) -> bool:
    return library_of(value) == "xarray" and value.chunks is not None


@contextmanager
def _graph(
    steps: Sequence[Step | Words], image: object, chunks: object, options: Options, keeps_result: bool
) -> Iterator[tuple[Graph, Planned]]:
    if not isinstance(image, da.Array) and not _is_lazy_xarray(image):
        raise wrong_type("a Dask array, or a DataArray over one", image, "image")
    if unknown := options.keys() - {*BLOCK_OPTIONS}:
        raise TypeError(f"there is no option {min(unknown)}; there are chunks, {', '.join(BLOCK_OPTIONS)}")
    check_options(options)
    arrays: dict[int, da.Array] = {}

    def held(value: Any, name: str, axes: str | None = None) -> Any:
        if isinstance(value, Mapping):
            return {key: held(one, key) for key, one in value.items()}
        if isinstance(value, list | tuple) and any(map(is_field, value)):
            return [held(one, name) for one in value]
        array = value.data if _is_lazy_xarray(value) else value
        if not isinstance(array, da.Array):
            return value
        if np.isnan(array.shape).any():
            raise ArgumentError(f"{name}: its shape is not known; call its compute_chunk_sizes() first")
        _arrays.require_voxels(array.shape, array.dtype, name)
        like = None
        if array is not value and (axes := axes or _xarray.named_axes(value)):
            like = Volume._from_native(np.zeros(1, np.uint8), "x", _xarray.take(value, axes, array).info)
        stand_in = Held(tuple(map(int, array.shape)), array.dtype, like, axes)
        arrays[id(stand_in)] = array
        return stand_in

    given = options.get("axes")
    axes = (
        _arrays.letters(given, image.ndim) if isinstance(image, da.Array) else _xarray.axes_of(image, given)
    )
    source = held(image, "image", axes)
    steps = [Step(step.name, held(step.values, "")) if isinstance(step, Step) else step for step in steps]
    recipe = Recipe(steps, source, _block(arrays[id(source)], axes, chunks), keeps_result, options)
    # What the caller's own tasks cost is not known, so only an array that is there already is looked at.
    readers: dict[int, Reader] = {}
    if copies.is_at_hand(arrays[id(source)]):
        readers[id(source)] = partial(_read, arrays[id(source)], axes)
    with recipe.planned(readers) as planned:
        if planned.plan.writes_files():
            raise ArgumentError("csv: a lazy result writes no file; compute the rows, and write those")
        Attendant(planned.job, {}).pass_on_news()
        volumes = [Chunks(arrays[id(stand_in)], axes) for stand_in, axes in planned.inputs.held]
        token = tokenize(recipe, [array.name for array in arrays.values()])
        yield Graph(recipe, planned, dict(enumerate(volumes)), token), planned


def _read(array: da.Array, axes: str, box: Box) -> Array:
    part = array[tuple(slice(*box[ORDER.index(axis)]) for axis in axes)]
    return _arrays.expanded(_arrays.as_array(part.compute(), "a chunk"), axes)


def _block(image: da.Array, axes: str, chunks: Any) -> tuple[int, ...]:
    if chunks is not None and not (is_sequence(chunks) and all(map(is_integer, chunks))):
        raise wrong_type("an integer for each axis", chunks, "chunks")
    if chunks is not None and (len(chunks) != len(axes) or min(chunks) < 1):
        raise ArgumentError(f"chunks: {chunks} is not a size for each of ({', '.join(axes)})")
    sizes = dict(zip(axes, image.chunksize if chunks is None else chunks, strict=True))
    block = [int(sizes.get(axis, 1)) for axis in "zyx"]
    while math.prod(block) > _MOST_VOXELS or max(block) > 1 << 20:
        block[block.index(max(block))] = (max(block) + 1) // 2
    return tuple(block)
