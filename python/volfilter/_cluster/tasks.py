"""What runs on the workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from .. import _arrays, _core
from .._arrays import Array
from .._job import run_options
from . import boxes, worker
from .boxes import Box
from .recipe import Planned, Recipe
from .sources import Remote

Context = tuple[Recipe, Mapping[int, Any]]
"""With the outcome of each earlier reduction, by its pass: its partial values, or each block's share.
That of a step that takes whole frames is its rows."""
Places = Sequence[tuple[int, Box, str]]
"""For each part that a task is handed: its volume, where in that it lies, and its axes."""
Delivery = Callable[[Array, Box], Any]
"""What becomes of a block's voxels, which have all five axes."""


def context(recipe: Recipe, numbers: Sequence[int], *outcomes: Any) -> Context:
    return recipe, dict(zip(numbers, outcomes, strict=True))


def cut(chunk: Array, slices: tuple[slice, ...]) -> Array:
    """A copy, so that a halo neither keeps its chunk in memory nor takes it to another worker."""
    return chunk[slices].copy()


def map_block(
    context: Context, number: int, box: Box, deliver: Delivery, places: Places, *parts: Array
) -> Any:
    with _fed(context, number, box, places, parts) as plan:
        return deliver(plan.map(number, box).array(), box)


def reduce_block(context: Context, number: int, box: Box, places: Places, *parts: Array) -> bytes:
    with _fed(context, number, box, places, parts) as plan:
        return plan.reduce(number, box)


def fold_block(context: Context, number: int, box: Box, state: bytes, places: Places, *parts: Array) -> bytes:
    with _fed(context, number, box, places, parts) as plan:
        return plan.fold(number, box, state)


def fold_outcome(context: Context, number: int, box: Box, state: bytes) -> Array:
    with _resumed(context, number) as planned:
        return planned.plan.outcome(number, box, state).array()


def run_whole(
    context: Context, number: int, box: Box, places: Places, *parts: Array
) -> tuple[Array | None, bytes]:
    """The voxels and the rows that a step gives for a group of whole frames."""
    with _fed(context, number, box, places, parts) as plan:
        voxels, rows = plan.run_whole(number, box)
        return None if voxels is None else voxels.array(), rows


def join_rows(*rows: bytes) -> bytes:
    return b"".join(rows)


def add_up(context: Context, number: int, *partials: bytes) -> bytes:
    with _resumed(context, number) as planned:
        return planned.plan.sum(number, partials)


def share_out(context: Context, number: int, partials: bytes) -> dict[Box, bytes]:
    with _resumed(context, number) as planned:
        plan, own = planned.plan, planned.passes[number]
        plan.merge(number, partials)
        plan.finish(number)
        return {box: plan.share_for(number, box) for box in boxes.tiles(own.info.shape, own.block)}


def rehearse(recipe: Recipe) -> None:
    """Computes one block for nothing, which shows that the input, the device and the first kernels work."""
    with recipe.planned() as planned:
        kind, box = planned.passes[0].kind, tuple((0, side) for side in planned.passes[0].block)
    with _fed((recipe, {}), 0, box, (), ()) as plan:
        if kind == "fold":
            plan.fold(0, box, b"")
        else:
            (plan.map if kind == "map" else plan.reduce)(0, box)


def conclude(plan: _core.Plan, outcomes: Mapping[int, bytes]) -> None:
    """Finishes reductions from their partial values, which makes them report."""
    for number in sorted(outcomes):
        plan.merge(number, outcomes[number])
        plan.finish(number)


@contextmanager
def _resumed(context: Context, number: int, box: Box | None = None) -> Iterator[Planned]:
    """The plan, as it stands when that pass begins."""
    recipe, outcomes = context
    with recipe.planned() as planned:
        conclude(planned.plan, {earlier: outcomes[earlier] for earlier in planned.passes[number].after})
        repeated = planned.job.take_news()[0]
        yield planned
        # The command has said those itself. A lazy result has only its tasks to say them.
        messages = ([] if recipe.topic else repeated) + planned.job.take_news()[0]
        worker.tell(recipe.topic, messages, (number, box) if box else None)


@contextmanager
def _fed(
    context: Context, number: int, box: Box, places: Places, parts: Sequence[Array]
) -> Iterator[_core.Plan]:
    """The plan, with all that one block needs."""
    recipe, outcomes = context
    with _resumed(context, number, box) as planned:
        plan = planned.plan
        plan.set_options(run_options(worker.options_here(recipe.options)))

        def hold(volume: int, where: Box, axes: str, part: Array) -> None:
            full = _arrays.packed(_arrays.expanded(_arrays.as_array(part, "a chunk"), axes))
            plan.hold(volume, where, _core.Voxels.over(full, _core.Info(), False))

        for place, part in zip(places, parts, strict=True):
            hold(*place, part)
        voxels, shares = plan.needs(number, box)
        for volume, where in voxels:
            if volume == 0 and isinstance(recipe.source, Remote):
                hold(volume, where, _arrays.ORDER, recipe.source.read(where))
        for earlier, cell in shares:
            plan.take_share(earlier, cell, outcomes[earlier][cell])
        yield plan
