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
from contextlib import ExitStack, contextmanager
from typing import Any

import distributed
from dask.base import compute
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
from .store import Level, Store, require_zarr_name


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
        self._picks = {name: getattr(line, name) for name in (*picks, "content", "form", "lenient")}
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
        recipe = self._recipe(source, tuple(line.words[1:]), line.block)
        with recipe.planned(readers={}) as planned:
            self._pass_on_warnings(planned)
            store = self._store(recipe, planned) if self._output else None
            stores = [store.url] if store and store.is_local else []
            planned.plan.begin_outputs(self._console, stores, line.force)
            with self._cluster() as client:
                client.subscribe_topic(self._progress.topic, self._progress.on_event)
                if store:
                    if store.replaces_another:
                        client.submit(tasks.rehearse, recipe).result()
                    self._write(store, recipe, planned)
                else:
                    self._compute(recipe, planned, None, set())
            planned.plan.commit_outputs()
        self._console.show(1, 0)
        self._log(f"done in {time.monotonic() - start:.3f} s")

    def _recipe(
        self, source: File | sources.Remote, words: tuple[str, ...], block: tuple[int, ...]
    ) -> Recipe:
        options = self._options | {"axes": ORDER if isinstance(source, sources.Remote) else None}
        # To open a folder of slices is to read the header of each.
        token = os.urandom(8).hex() if isinstance(source, File) and os.path.isdir(source.path) else ""
        return Recipe([words], source, block, self._output is not None, options, self._progress.topic, token)

    def _store(self, recipe: Recipe, planned: Planned) -> Store:
        assert self._output
        inputs = planned.plan.files_read()
        named = sources.location(self._line.words[0])
        if isinstance(recipe.source, sources.Remote):
            inputs.append(named)
        # The store is filled in place, so not even --force could let it replace what is still to be read.
        output = _resolved(self._output)
        if any(one.startswith(output) or output.startswith(one) for one in map(_resolved, [named, *inputs])):
            raise ArgumentError(
                f"{self._output} would replace an input, or lie within one; name another output"
            )
        result = planned.passes[-1].info
        steps = json.dumps([self._line.words[1:], self._picks, self._line.path])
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

    def _write(self, store: Store, recipe: Recipe, planned: Planned) -> None:
        info = planned.passes[-1].info
        documents = _core.zarr_documents(info, (1, 1, 1), self._line.strip_metadata)
        attributes, shapes = json.loads(documents[".zattrs"]), pyramid.shapes(info)
        if info.dtype.endswith("int64") and info.content not in ("labels", "mask") and len(shapes) > 1:
            self._progress.warn(
                "64-bit integers cannot be averaged, so the store gets no pyramid; add 'treat-as labels' if "
                "they are labels, or 'cast uint32' if they fit that"
            )
            del shapes[1:]
        if isinstance(attributes.get("volfilter", {}).get("affine"), list):
            self._progress.warn(
                f"OME-Zarr holds no rotation or orientation: other programs see the spacing of {store.url}, "
                "but not the directions of its axes or its origin"
            )
        store.begin(planned.plan.restrict_folder)
        self._progress.total = sum(
            math.prod(shapes[n]) for n in range(1, len(shapes)) if not store.has_level(n)
        )

        def write_level(number: int, recipe: Recipe, planned: Planned) -> None:
            # The plan's own shape: read by itself, a level of four axes has channels where it had time.
            level = store.level(number, planned.passes[-1].info.shape, planned.passes[-1].block, info.dtype)
            self._compute(recipe, planned, level, store.finished_blocks(level))
            store.finish_level(level, json.loads(documents["0/.zarray"]))

        if not store.has_level(0):
            write_level(0, recipe, planned)
        elif any(one.kind == "reduce" and not one.has_shares for one in planned.passes):
            self._compute(recipe, planned, None, set())  # for the reports
        for number in range(1, len(shapes)):
            if store.has_level(number):
                continue
            self._progress.total -= math.prod(shapes[number])
            step = pyramid.step_to(shapes[number], info.content)
            # A level by itself names no axes, which is not worth a warning.
            finer = sources.source_of(File(f"{store.url}/{number - 1}"), warn=lambda _: None)
            smaller = self._recipe(
                finer, step, pyramid.block_for(recipe.block, *shapes[number - 1 : number + 1])
            )
            with smaller.planned() as its_plan:
                write_level(number, smaller, its_plan)
        store.finish(pyramid.described(attributes, shapes), documents[".zgroup"])

    def _compute(
        self, recipe: Recipe, planned: Planned, level: Level | None, finished: set[boxes.Box]
    ) -> None:
        graph = Graph(recipe, planned, {}, os.urandom(8).hex())
        blocks = [
            (number, box)
            for number, one in enumerate(planned.passes)
            if one.kind != "map"
            for box in boxes.tiles(one.info.shape, one.block)
        ]
        wanted: list[Any] = [graph.totals()]
        if level:
            tiles = boxes.tiles(level.shape, level.block)
            self._log(f"level {level.number}: {len(tiles) - len(finished)} of {len(tiles)} blocks to do")
            blocks += [(len(planned.passes) - 1, box) for box in tiles if box not in finished]
            wanted.append(checkpoint(graph.delivered(level, finished)))
        self._progress.total += sum(boxes.voxels(box) for _, box in blocks)
        self._progress.expect(blocks)
        tasks.conclude(planned.plan, compute(*wanted)[0][1])
        if not level or level.number == 0:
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
