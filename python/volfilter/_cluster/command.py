"""volfilter-cluster."""

import argparse
import hashlib
import json
import logging
import math
import os
import re
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import distributed
from dask.base import compute
from dask.delayed import delayed
from dask.graph_manipulation import checkpoint
from fsspec.implementations.local import LocalFileSystem

from .. import _core
from .._arrays import ORDER
from .._errors import ArgumentError, Error
from .._file import File
from .._job import check_options
from .._options import Options
from . import boxes, command_line, local, pyramid, sources, tasks
from .graph import Graph
from .progress import Progress
from .recipe import Planned, Recipe
from .store import Level, Store, image_of, require_zarr_name


def main(words: Sequence[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        Run(command_line.parse(words)).run()
    except ArgumentError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail(
            "interrupted; an output that was begun goes on with --resume, in place of any --force", 1
        )
    except distributed.KilledWorker:
        return _fail("one block has ended several workers; give them more memory, or a smaller --block", 1)
    except Exception as error:  # also those of Dask, and of whichever file system a URL brings in
        return _fail(str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}", 1)
    return 0


def _fail(message: str, status: int) -> int:
    print("volfilter-cluster:", re.sub("[\0-\x08\x0b-\x1f]", "?", message), file=sys.stderr)
    return status


class Run:
    def __init__(self, line: argparse.Namespace) -> None:
        self._line = line
        self._console = _core.Console(line.quiet)
        self._progress = Progress(self._console)
        self._output = sources.location(line.output) if line.output else None
        if self._output:
            require_zarr_name(self._output)
        picks = ("raw", "spacing", "series", "channel", "time", "level", "even_slices", "trust_paths")
        self._picks = {
            name: getattr(line, name) for name in (*picks, "series_number", "content", "form", "lenient")
        }
        self._options: Options = {
            "device": line.device,
            "path": line.path,
            "host_memory": line.host_memory,
            "memory": line.memory,
            "scratch": line.scratch,
        }
        check_options(self._options)

    def run(self) -> None:
        line, start = self._line, time.monotonic()
        source = sources.source_of(File(line.words[0], **self._picks), self._progress.warn)
        recipe = self._recipe(source)
        with recipe.planned(readers={}) as planned:
            self._pass_on_warnings(planned)
            store = self._store(recipe, planned) if self._output else None
            layout = self._layout(store, planned) if store else None
            stores = [store.url] if store and store.is_local else []
            planned.plan.begin_outputs(self._console, stores, line.force)
            with self._cluster() as client:
                client.subscribe_topic(self._progress.topic, self._progress.on_event)
                if store and layout:
                    if store.replaces_another:
                        client.submit(tasks.rehearse, recipe).result()
                    self._write(store, layout, recipe, planned)
                else:
                    self._compute(recipe, planned, None, set())
            planned.plan.commit_outputs()
        self._console.show(1, 0)
        self._log(f"done in {time.monotonic() - start:.3f} s")

    def _recipe(self, source: File | sources.Remote) -> Recipe:
        words, block = tuple(self._line.words[1:]), self._line.block
        options = self._options | {"axes": ORDER if isinstance(source, sources.Remote) else None}
        # To open a folder of slices is to read the header of each.
        token = os.urandom(8).hex() if isinstance(source, File) and os.path.isdir(source.path) else ""
        return Recipe([words], source, block, self._output is not None, options, self._progress.topic, token)

    def _store(self, recipe: Recipe, planned: Planned) -> Store:
        assert self._output
        inputs = planned.plan.files_read()
        named = sources.location(self._line.words[0])
        image = image_of(self._output)
        is_for_input = image is not None and _resolved(image) == _resolved(named)
        if isinstance(recipe.source, sources.Remote):
            inputs.append(f"{named}/{recipe.source.array}" if is_for_input else named)
        # The store is filled in place, so not even --force could let it replace what is still to be read.
        output = _resolved(self._output)
        read = inputs if is_for_input else [named, *inputs]
        if any(one.startswith(output) or output.startswith(one) for one in map(_resolved, read)):
            raise ArgumentError(
                f"{self._output} would replace an input, or lie within one; name another output"
            )
        result = planned.passes[-1].info
        steps = json.dumps([self._line.words[1:], self._picks, self._line.path, self._line.zarr_version])
        job = {
            "input files": sources.fingerprint(set(inputs)),
            "steps": hashlib.sha256(steps.encode()).hexdigest(),
            "grids": hashlib.sha256(repr((result.shape, result.dtype, result.affine)).encode()).hexdigest(),
            "blocks": "x".join(map(str, reversed(recipe.block))),
            "versions of volfilter": _core.version,
        }
        store = Store(self._output, job)
        store.inspect(self._line.resume, self._line.force)
        return store

    def _layout(self, store: Store, planned: Planned) -> _core.ZarrLayout:
        line, info = self._line, planned.passes[-1].info
        with sources.documents_at_hand(store.image) if store.image else nullcontext() as image:
            layout, warnings = _core.zarr_layout(
                info, store.url, line.zarr_version, line.strip_metadata, image
            )
            for message in warnings:
                self._progress.warn(message.replace(image, store.image) if image and store.image else message)
        return layout

    def _write(self, store: Store, layout: _core.ZarrLayout, recipe: Recipe, planned: Planned) -> None:
        store.begin(planned.plan.restrict_folder)
        frames = planned.passes[-1].info.shape[:2]
        levels = [store.level(layout, 0, frames, planned.passes[-1].block)]
        for number, sides in enumerate(layout.levels[1:], 1):
            levels.append(
                store.level(layout, number, frames, pyramid.block_for(levels[-1], (*frames, *sides)))
            )
        coarser = [level for level in levels[1:] if not store.has_level(level.number)]
        self._progress.total = sum(math.prod(level.shape) for level in coarser)

        if not store.has_level(0):
            self._compute(recipe, planned, levels[0], store.finished_blocks(levels[0]))
            store.finish_level(layout, levels[0])
        elif any(one.reports for one in planned.passes):
            self._compute(recipe, planned, None, set())  # for the reports
        picks = bool(coarser) and pyramid.needs_picking(layout, levels[0])
        for level in coarser:
            self._shrink(levels[level.number - 1], level, picks, store.finished_blocks(level))
            store.finish_level(layout, level)
        store.finish(layout, levels[-1])

    def _shrink(self, finer: Level, level: Level, picks: bool, finished: set[boxes.Box]) -> None:
        blocks = self._blocks_to_do(level, finished)
        self._progress.total -= sum(map(boxes.voxels, finished))
        self._progress.expect((level.number, box) for box in blocks)
        shrink = delayed(partial(pyramid.shrink_block, finer, level, picks, self._progress.topic))
        compute(*map(shrink, blocks))

    def _blocks_to_do(self, level: Level, finished: set[boxes.Box]) -> list[boxes.Box]:
        tiles = boxes.tiles(level.shape, level.block)
        self._log(f"level {level.number}: {len(tiles) - len(finished)} of {len(tiles)} blocks to do")
        return [box for box in tiles if box not in finished]

    def _compute(
        self, recipe: Recipe, planned: Planned, level: Level | None, finished: set[boxes.Box]
    ) -> None:
        graph = Graph(recipe, planned, {}, os.urandom(8).hex())
        blocks = [
            (number, box)
            for number, one in enumerate(planned.passes)
            if one.kind != "map" or one.is_kept
            for box in boxes.tiles(one.info.shape, one.block)
        ]
        wanted: list[Any] = [graph.totals()]
        if level:
            blocks += [(len(planned.passes) - 1, box) for box in self._blocks_to_do(level, finished)]
            wanted.append(checkpoint(graph.delivered(level, finished)))
        self._progress.total += sum(boxes.voxels(box) for _, box in blocks)
        self._progress.expect(blocks)
        tasks.conclude(planned.plan, compute(*wanted)[0][1])
        self._pass_on_warnings(planned)

    @contextmanager
    def _cluster(self) -> Iterator[distributed.Client]:
        line = self._line
        for name in ("distributed", "asyncio"):
            logging.getLogger(name).setLevel(logging.WARNING if line.verbose else logging.CRITICAL)
        with ExitStack() as stack:
            address = line.scheduler or stack.enter_context(local.cluster(line.workers, line.verbose))
            client = stack.enter_context(distributed.Client(address))
            threads = client.nthreads()
            self._log(f"{len(threads)} worker(s) with {sum(threads.values())} thread(s)")
            if not threads:
                self._progress.warn("the scheduler has no workers yet; the job waits for them")
            yield client

    def _pass_on_warnings(self, planned: Planned) -> None:
        for message in planned.job.take_news()[0]:
            self._progress.warn(message)

    def _log(self, message: str) -> None:
        if self._line.verbose:
            self._console.log(message)


def _resolved(location: str) -> str:
    """One spelling for each place, whatever caches and links lie before it."""
    fs, path = sources.open_url(location if location.startswith("/") else location.split("::")[-1])
    return f"{type(fs).__name__}:{os.path.realpath(path) if isinstance(fs, LocalFileSystem) else path}/"
