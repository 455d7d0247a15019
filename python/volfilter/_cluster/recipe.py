import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from .. import _core, _running
from .._declarations import Step
from .._ends import Held, Inputs
from .._errors import Error
from .._file import File, read_options
from .._job import scratch_of
from .._options import Options
from .sources import Remote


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
    def planned(self) -> Iterator[Planned]:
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
                image = image.held
            inputs = Inputs(job, image, self.options.get("spacing"), self.options.get("axes"), "spacing")
            _running.add_steps(job, self.steps, inputs)
            plan = _core.Plan(job, self.block, self.keeps_result)
            yield Planned(job, inputs, plan, plan.passes())
        except Error as error:
            if self.topic is None:
                _running.explain(error)
            raise
        finally:
            job.close()
