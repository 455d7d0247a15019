import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from .. import _arrays, _core, _running
from .._arrays import Array
from .._declarations import Step
from .._errors import Error
from .._file import File, read_options
from .._inputs import Held, Inputs
from .._job import scratch_of
from .._options import Options
from .boxes import Box
from .sources import Remote

Reader = Callable[[Box], Array]
"""Gives those voxels, with all five axes."""


@dataclass(frozen=True)
class Planned:
    job: _core.Job
    inputs: Inputs
    plan: _core.Plan
    passes: list[_core.Pass]


@dataclass(frozen=True)
class Recipe:
    """All that a task needs to plan the job for itself. So it holds no state, and any worker can redo it."""

    steps: Sequence[Step | _running.Words]
    source: File | Held | Remote
    block: tuple[int, ...]
    """z, y and x."""
    keeps_result: bool
    options: Options
    topic: str | None = None
    """Where the command listens for progress and warnings. With none, messages are put in Python's terms."""
    input_token: str = ""
    """If there is one, each thread opens the input once for all of its tasks."""
    folder: str = field(default_factory=os.getcwd)
    version: str = _core.version

    @contextmanager
    def planned(self, readers: Mapping[int, Reader] | None = None) -> Iterator[Planned]:
        """Only the client gives `readers`, and so only it examines the inputs for being unmarked labels.

        They are for those held arrays at which a look is cheap, by their ids.
        """
        if self.version != _core.version:
            raise Error(f"a worker has volfilter {_core.version}; install the client's {self.version} there")
        job = _core.Job()
        try:
            job.set_folder(self.folder)
            job.set_scratch(scratch_of(self.options))
            job.share_input(self.input_token)
            image = self.source
            if isinstance(image, Remote):
                job.set_read_options(read_options(image.file))
                readers = None if readers is None else {id(image.held): image.read}
                image = image.held
            inputs = Inputs(job, image, self.options, "spacing")
            _running.add_steps(job, self.steps, inputs)
            for number, (held, _) in enumerate(inputs.held):
                if readers and id(held) in readers:
                    _core.Plan.let_sample(job, number, partial(_fetch, readers[id(held)]))
            plan = _core.Plan(job, self.block, self.keeps_result, readers is not None)
            yield Planned(job, inputs, plan, plan.passes())
        except Error as error:
            if self.topic is None:
                _running.explain(error)
            raise
        finally:
            job.close()


def _fetch(read: Reader, box: Box) -> _core.Voxels:
    return _core.Voxels.over(_arrays.packed(read(box)), _core.Info(), False)
