import time
import uuid
from collections.abc import Iterable
from typing import Any

from .. import _core
from . import boxes
from .boxes import Box


class Progress:
    """Shows what the workers tell: each warning once, and how many voxels they have done."""

    def __init__(self, console: _core.Console) -> None:
        self.topic = f"volfilter-{uuid.uuid4().hex}"
        self.total = 0
        """The voxels of all passes that this run has to do."""
        self._console = console
        self._said: set[str] = set()
        self._awaited: set[tuple[int, Box]] = set()
        self._done = 0
        self._first: tuple[float, int] | None = None

    def warn(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._console.warn(message)

    def expect(self, blocks: Iterable[tuple[int, Box]]) -> None:
        """Only these count, and each once, however often Dask runs it."""
        self._awaited = set(blocks)
        self._show()

    def on_event(self, event: tuple[float, Any]) -> None:
        messages, done = event[1]
        for message in messages:
            self.warn(message)
        if done and (block := (done[0], tuple(map(tuple, done[1])))) in self._awaited:
            self._awaited.discard(block)
            self._done += boxes.voxels(block[1])
            self._first = self._first or (time.monotonic(), self._done)
            self._show()

    def _show(self) -> None:
        remaining = None
        if self._first and self._done > self._first[1]:  # the first block includes compiling
            pace = (time.monotonic() - self._first[0]) / (self._done - self._first[1])
            remaining = pace * max(self.total - self._done, 0)
        self._console.show(min(self._done / max(self.total, 1), 0.999), remaining)
