"""From Dask arrays and Python's steps to a recipe, and from its graph to lazy results."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed, delayed

from .. import _arrays
from .._declarations import Step
from .._ends import Held
from .._errors import ArgumentError, wrong_type
from .._job import Attendant, check_options
from .._lengths import is_integer, is_sequence
from .._options import BLOCK_OPTIONS, Options
from .._pipeline import Pipeline
from .._running import Words
from . import tasks
from .graph import Chunks, Graph
from .recipe import Recipe

_MOST_VOXELS = 1 << 28


def apply(
    pipeline: Pipeline | str,
    image: da.Array,
    *,
    chunks: Sequence[int] | None = None,
    **options: Unpack[Options],
) -> da.Array:
    """The pipeline's result. Text is read as the command spells steps.

    The options are those of every step's function: see `help(volfilter.dask.gaussian)`.
    """
    return _result(_steps_of(pipeline), image, chunks, options)


def measure(
    pipeline: Pipeline | str,
    image: da.Array,
    *,
    chunks: Sequence[int] | None = None,
    **options: Unpack[Options],
) -> Delayed:
    """The list of reports that `Pipeline.measure` gives."""
    return _measured(_steps_of(pipeline), image, chunks, options, of_step=None)


def apply_step(
    name: str, values: dict[str, object], image: da.Array, chunks: Sequence[int] | None, options: Options
) -> da.Array:
    return _result([Step(name, values)], image, chunks, options)


def measure_step(
    name: str, values: dict[str, object], image: da.Array, chunks: Sequence[int] | None, options: Options
) -> Delayed:
    return _measured([Step(name, values)], image, chunks, options, of_step=name)


def _steps_of(pipeline: object) -> Sequence[Step | Words]:
    if not isinstance(pipeline, Pipeline | str):
        raise wrong_type("a Pipeline, or its words", pipeline, "pipeline")
    return (Pipeline(pipeline) if isinstance(pipeline, str) else pipeline)._steps


def _result(steps: Sequence[Step | Words], image: da.Array, chunks: object, options: Options) -> da.Array:
    return _graph(steps, image, chunks, options, True).result(
        _arrays.letters(options.get("axes"), image.ndim)
    )


def _measured(
    steps: Sequence[Step | Words], image: da.Array, chunks: object, options: Options, of_step: str | None
) -> Delayed:
    reports: Delayed = delayed(_reports, pure=True)(
        _graph(steps, image, chunks, options, False).totals(), of_step
    )
    return reports


def _reports(context: tasks.Context, of_step: str | None) -> Any:
    recipe, totals = context
    with recipe.planned() as planned:
        tasks.conclude(planned.plan, totals)
        attendant = Attendant(planned.job, {})
        attendant.pass_on_news()
        return attendant.measurement(of_step) if of_step else attendant.reports


def _graph(
    steps: Sequence[Step | Words], image: da.Array, chunks: object, options: Options, keeps_result: bool
) -> Graph:
    if not isinstance(image, da.Array):
        raise wrong_type("a Dask array", image, "image")
    if unknown := options.keys() - {*BLOCK_OPTIONS}:
        raise TypeError(f"there is no option {min(unknown)}; there are chunks, {', '.join(BLOCK_OPTIONS)}")
    check_options(options)
    arrays: dict[int, da.Array] = {}

    def held(value: Any, name: str) -> Any:
        if isinstance(value, Mapping):
            return {key: held(one, key) for key, one in value.items()}
        if not isinstance(value, da.Array):
            return value
        if np.isnan(value.shape).any():
            raise ArgumentError(f"{name}: its shape is not known; call its compute_chunk_sizes() first")
        _arrays.require_voxels(value.shape, value.dtype, name)
        stand_in = Held(tuple(map(int, value.shape)), value.dtype)
        arrays[id(stand_in)] = value
        return stand_in

    source = held(image, "image")
    steps = [Step(step.name, held(step.values, "")) if isinstance(step, Step) else step for step in steps]
    block = _block(image, _arrays.letters(options.get("axes"), image.ndim), chunks)
    recipe = Recipe(steps, source, block, keeps_result, options)
    with recipe.planned() as planned:
        if planned.plan.writes_files():
            raise ArgumentError("csv: a lazy result writes no file; compute the rows, and write those")
        Attendant(planned.job, {}).pass_on_news()
        volumes = [Chunks(arrays[id(stand_in)], axes) for stand_in, axes in planned.inputs.held]
        token = tokenize(recipe, [array.name for array in arrays.values()])
        return Graph(recipe, planned, dict(enumerate(volumes)), token)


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
