"""A plan's passes as Dask's tasks."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from itertools import accumulate, product
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, Task, TaskRef
from dask.typing import Key

from .. import _core
from .._arrays import ORDER, Array, arranged, as_bools, result_axes
from .._described import Described
from .._output import gives_bools
from . import boxes, copies, tasks
from .boxes import Box
from .recipe import Planned, Recipe

_FAN_IN = 16
"""How many partial values one task adds up."""


class Chunks:
    """A volume that lies in a Dask array."""

    def __init__(self, array: da.Array, axes: str) -> None:
        self.array, self.axes = array, axes
        self._edges = [[0, *accumulate(sizes)] for sizes in array.chunks]

    def parts(self, box: Box) -> list[tuple[tuple[int, ...], tuple[slice, ...] | None, Box]]:
        """For each chunk that the box touches: its index, the slices unless it is all, and where they lie."""
        along = []
        for axis, edges in zip(self.axes, self._edges, strict=True):
            start, end = box[ORDER.index(axis)]
            numbers = range(bisect_right(edges, start) - 1, bisect_left(edges, end))
            along.append([(i, max(start, edges[i]), min(end, edges[i + 1])) for i in numbers])
        found = []
        for parts in product(*along):
            where, slices, is_all = list(box), [], True
            for axis, edges, (i, start, end) in zip(self.axes, self._edges, parts, strict=True):
                where[ORDER.index(axis)] = start, end
                slices.append(slice(start - edges[i], end - edges[i]))
                is_all &= (start, end) == (edges[i], edges[i + 1])
            if boxes.voxels(tuple(where)) > 0:
                index = tuple(part[0] for part in parts)
                found.append((index, None if is_all else tuple(slices), tuple(where)))
        return found


class Layer:
    """The tasks of one pass, and the collections that they draw on."""

    def __init__(self, name: str, context: Delayed) -> None:
        self.name = name
        self.context = TaskRef(context.key)
        self.tasks: dict[Key, Any] = {}
        self.uses: dict[Key, Any] = {context.key: context}

    def add(self, key: Key, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def take(self, chunks: Chunks, index: tuple[int, ...], slices: tuple[slice, ...] | None) -> TaskRef:
        self.uses[chunks.array.name] = chunks.array
        chunk = TaskRef((chunks.array.name, *index))
        return self.add((f"halo-{self.name}", len(self.tasks)), tasks.cut, chunk, slices) if slices else chunk

    def graph(self) -> HighLevelGraph:
        return HighLevelGraph.from_collections(self.name, self.tasks, list(self.uses.values()))

    def array(self, shape: Sequence[int], block: Sequence[int], dtype: str, axes: str) -> Chunks:
        spans = dict(zip(ORDER, map(boxes.spans, shape, block), strict=True))
        chunks = tuple(tuple(end - start for start, end in spans[axis]) for axis in axes)
        return Chunks(da.Array(self.graph(), self.name, chunks, meta=np.empty((0,) * len(axes), dtype)), axes)


class Use(NamedTuple):
    """What voxels are computed for."""

    leader: int
    """The pass that takes them in the end: their own, or a later one."""
    halos_of: int | None = None
    """The volume whose halos they lead to, if that is all."""

    def __str__(self) -> str:
        return f"{self.leader}" if self.halos_of is None else f"{self.leader}-halos{self.halos_of}"


class Graph:
    """Reductions are computed once, and so are the passes over whole lines or frames. Other voxels are
    computed again for every pass that needs them, and only once that pass can use them, so that none is kept.

    Halos are cut from a copy of their own. Else Dask would keep each chunk from the first of its neighbours'
    turns until its own, and that is whole slabs of the volume.
    """

    def __init__(self, recipe: Recipe, planned: Planned, held: Mapping[int, Chunks], token: str) -> None:
        self._recipe, self._plan, self._passes = recipe, planned.plan, planned.passes
        self._held, self._token = held, token
        self._gives_bools = gives_bools(self._passes[-1].info, planned.job.step_names())
        # What the caller's own tasks cost is not known, so they are not repeated for halos.
        self._costly = {volume for volume, one in held.items() if not copies.is_only_read(one.array)}
        self._givers = {one.gives: number for number, one in enumerate(self._passes) if one.gives is not None}
        self._outcomes: dict[int, Delayed] = {}
        self._contexts: dict[int, Delayed] = {}
        self._groups: dict[int, Delayed] = {}
        self._haloed: dict[int, set[int]] = {}
        self._volumes: dict[tuple[int, Use | None], Chunks] = {}

    def result(self, axes: str) -> Described:
        last, info = len(self._passes) - 1, self._passes[-1].info
        axes = result_axes(info.shape, axes)
        deliver, dtype = (_arrange_bools, "bool") if self._gives_bools else (_arrange, info.dtype)
        return Described(
            self._map(last, Use(last), axes, partial(deliver, axes), dtype=dtype).array, axes, info
        )

    def delivered(self, deliver: tasks.Delivery, finished: Container[Box]) -> da.Array:
        """In place of each block of the result, what `deliver` gives for it; None for those in `finished`."""
        last = len(self._passes) - 1
        return self._map(last, Use(last), ORDER, deliver, finished).array

    def totals(self) -> Delayed:
        """A context that has all that `tasks.conclude` takes."""
        reports = [n for n, one in enumerate(self._passes) if one.reports]
        return self._gather(reports, f"{self._token}-all")

    def _context(self, number: int) -> Delayed:
        if number not in self._contexts:
            shared = [earlier for earlier in range(number) if self._passes[earlier].has_shares]
            self._contexts[number] = self._gather(
                self._passes[number].after + shared, f"{self._token}-{number}"
            )
        return self._contexts[number]

    def _gather(self, numbers: list[int], suffix: str) -> Delayed:
        name = f"{copies.KEPT}-{suffix}"
        outcomes: list[Any] = [
            self._rows(number) if self._passes[number].kind == "whole" else self._outcome(number)
            for number in numbers
        ]
        task = Task(name, tasks.context, self._recipe, numbers, *(TaskRef(one.key) for one in outcomes))
        return Delayed(name, HighLevelGraph.from_collections(name, {name: task}, outcomes))

    def _layer(self, kind: str, number: int, use: Use) -> Layer:
        return Layer(f"volfilter-{kind}-{self._token}-{number}-{use}", self._context(use.leader))

    def _outcome(self, number: int) -> Delayed:
        if number not in self._outcomes:
            own, use = self._passes[number], Use(number)
            layer = self._layer("outcome", number, use)
            each = self._layer("reduce", number, use).name
            sums = [
                layer.add(
                    (each, i),
                    tasks.reduce_block,
                    layer.context,
                    number,
                    box,
                    *self._feed(layer, number, use, box),
                )
                for i, box in enumerate(boxes.tiles(own.info.shape, own.block))
            ]
            while len(sums) > 1:
                name = f"{self._layer('sum', number, use).name}-{len(sums)}"
                sums = [
                    layer.add((name, i), tasks.add_up, layer.context, number, *sums[i : i + _FAN_IN])
                    for i in range(0, len(sums), _FAN_IN)
                ]
            if own.has_shares:
                layer.add(layer.name, tasks.share_out, layer.context, number, sums[0])
            else:
                layer.tasks[layer.name] = Alias(layer.name, sums[0].key)
            self._outcomes[number] = Delayed(layer.name, layer.graph())
        return self._outcomes[number]

    def _map(
        self,
        number: int,
        use: Use,
        axes: str,
        deliver: tasks.Delivery,
        finished: Container[Box] = (),
        dtype: str = "",
    ) -> Chunks:
        own, layer = self._passes[number], self._layer("chain", number, use)
        for box in boxes.tiles(own.info.shape, own.block):
            place = boxes.place(box, own.block)
            key: Key = (layer.name, *(place[ORDER.index(axis)] for axis in axes))
            if box in finished:
                layer.tasks[key] = DataNode(key, None)
            else:
                parts = self._feed(layer, number, use, box)
                layer.add(key, tasks.map_block, layer.context, number, box, deliver, *parts)
        return layer.array(own.info.shape, own.block, dtype or own.info.dtype, axes)

    def _fold(self, number: int) -> Chunks:
        """The blocks along a line take their turns, so that floats are summed in the same order as ever."""
        own, use = self._passes[number], Use(number)
        layer = self._layer("folded", number, use)
        each, axis = self._layer("fold", number, use).name, own.axis
        states: dict[tuple[int, ...], TaskRef] = {}
        for box in boxes.tiles(own.info.shape, own.block):
            place = boxes.place(box, own.block)
            line = (*place[:axis], 0, *place[axis + 1 :])
            parts = self._feed(layer, number, use, box)
            before = states.get(line, b"")
            states[line] = layer.add(
                (each, *place), tasks.fold_block, layer.context, number, box, before, *parts
            )
            if box[axis][1] == own.info.shape[axis]:
                layer.add((layer.name, *line), tasks.fold_outcome, layer.context, number, box, states[line])
        info = self._given_by(number)
        return layer.array(info.shape, own.block, info.dtype, ORDER)

    def _run_whole(self, layer: Layer, number: int) -> dict[tuple[int, ...], TaskRef]:
        """The task of each group of frames, by its place. The layer draws on them."""
        own, use = self._passes[number], Use(number)
        each = self._layer("whole", number, use)
        groups = {boxes.place(box, own.block): box for box in boxes.tiles(own.info.shape, own.block)}
        if number not in self._groups:
            for place, box in groups.items():
                parts = self._feed(each, number, use, box)
                each.add((each.name, *place), tasks.run_whole, each.context, number, box, *parts)
            self._groups[number] = Delayed((each.name, *next(iter(groups))), each.graph(), layer=each.name)
        layer.uses[each.name] = self._groups[number]
        return {place: TaskRef((each.name, *place)) for place in groups}

    def _frames(self, number: int) -> Chunks:
        own, layer = self._passes[number], self._layer("frames", number, Use(number))
        for place, group in self._run_whole(layer, number).items():
            layer.add((layer.name, *place), getitem, group, 0)
        info = self._given_by(number)
        # Along an axis that the groups do not part, a step may give more than it takes.
        block = [
            given if side == taken else side
            for side, taken, given in zip(own.block, own.info.shape, info.shape, strict=True)
        ]
        return layer.array(info.shape, block, info.dtype, ORDER)

    def _rows(self, number: int) -> Delayed:
        layer = self._layer("rows", number, Use(number))
        groups = self._run_whole(layer, number)
        rows = [layer.add((layer.name, *place), getitem, group, 1) for place, group in groups.items()]
        layer.add(layer.name, tasks.join_rows, *rows)
        return Delayed(layer.name, layer.graph())

    def _given_by(self, number: int) -> _core.Info:
        volume = self._passes[number].gives
        assert volume is not None
        return self._plan.volume(volume)

    def _feed(self, layer: Layer, number: int, use: Use, box: Box) -> list[Any]:
        """The places, and then the parts, that a block's task is handed."""
        places, parts = [], []
        for volume, need in self._needs(number, box):
            chunks, for_halos = self._volume(volume, use), Use(use.leader, volume)
            halos = self._volume(volume, for_halos) if volume in self._with_halos(number) else chunks
            for index, slices, where in chunks.parts(need):
                places.append((volume, where, chunks.axes))
                is_own = boxes.overlap(where, box)
                part: TaskRef | Task = layer.take(chunks if is_own else halos, index, slices)
                if is_own and halos is not chunks:
                    # Both copies are read before this block is done, so that it may be stored over its input.
                    part = Task(None, copies.first, part, layer.take(halos, index, (slice(0),)))
                parts.append(part)
        return [tuple(places), *parts]

    def _needs(self, number: int, box: Box) -> list[tuple[int, Box]]:
        """Without the volumes that a task fetches itself."""
        needs = self._plan.needs(number, box)[0]
        return [(volume, need) for volume, need in needs if volume in self._held or volume in self._givers]

    def _with_halos(self, number: int) -> set[int]:
        """The volumes of which some block of that pass needs its own place, and more."""
        if number not in self._haloed:
            own = self._passes[number]
            if own.is_kept and own.kind != "fold":
                return set()  # its blocks cut across their input's, which has to wait for them anyway
            self._haloed[number] = {
                volume
                for box in boxes.tiles(own.info.shape, own.block)
                for volume, need in self._needs(number, box)
                if need != box and boxes.contains(need, box)
            }
        return self._haloed[number]

    def _computed(self, number: int, use: Use) -> Chunks:
        if self._passes[number].kind == "map":
            return self._map(number, use, ORDER, partial(_arrange, ORDER))
        return self._fold(number) if self._passes[number].kind == "fold" else self._frames(number)

    def _volume(self, volume: int, use: Use) -> Chunks:
        if volume in self._costly:
            use = Use(use.leader)
        giver = self._givers.get(volume)
        key = volume, None if giver is not None and self._passes[giver].is_kept else use
        if key in self._volumes:
            return self._volumes[key]
        if giver is not None:
            chunks = self._computed(giver, key[1] or Use(giver))
        elif not any(other == volume for other, _ in self._volumes):
            chunks = self._held[volume]
        else:
            held = self._held[volume]
            chunks = Chunks(
                copies.again(held.array, self._context(use.leader), f"{self._token}-{use}"), held.axes
            )
        return self._volumes.setdefault(key, chunks)


def _arrange(axes: str, voxels: Array, _: Box) -> Array:
    return arranged(voxels, axes)


def _arrange_bools(axes: str, voxels: Array, _: Box) -> Array:
    return as_bools(arranged(voxels, axes))
