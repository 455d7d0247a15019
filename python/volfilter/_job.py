"""Starts a native job, and attends to it from the calling thread until it ends."""

import logging
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _core
from ._declarations import DECLARATIONS, in_python_terms, python_name
from ._devices import Device
from ._errors import CancelledError, warn, wrong_type
from ._file import flag, path_word
from ._futures import stop_request
from ._lengths import is_integer, is_number
from ._options import Options, Progress, Report
from ._transform import Transform

_logger = logging.getLogger("volfilter")
_PATIENCE = 0.05
"""Seconds between looks at Ctrl-C, a future's stop request and the job's news."""
_GRACE = 0.5
"""Seconds that a job gets to stop after Ctrl-C."""
_SILENCE = 0.9
"""Seconds that a run may wait for the compiler before a terminal is told."""


class _Notice:
    """A line that tells a terminal why a run stands still, and leaves no trace."""

    def __init__(self) -> None:
        self._is_shown = False

    def show(self) -> None:
        if not self._is_shown and sys.stderr is not None and sys.stderr.isatty():
            print("volfilter: compiling kernels, on first use", end="", file=sys.stderr, flush=True)
            self._is_shown = True

    def erase(self) -> None:
        if self._is_shown:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
            self._is_shown = False


class Attendant:
    def __init__(self, job: _core.Job, options: Options) -> None:
        self._job = job
        self._options = options
        self._on_progress = _callback(options.get("on_progress"), "on_progress")
        self._on_report = _callback(options.get("on_report"), "on_report")
        self._continues = False
        self._notice = _Notice()
        self.reports: list[Report] = []

    def found(self) -> dict[str, Any]:
        """The last value of each name."""
        return {python_name(one.name): one.value for one in self.reports}

    def measurement(self, step: str) -> Any:
        """What a measuring step gives: its one result, or all as attributes."""
        is_one = len(DECLARATIONS[step].info.results) < 2
        return self.reports[-1].value if is_one else SimpleNamespace(**self.found())

    def run(self, writes_to_caller: bool) -> _core.Voxels:
        logs = _logger.isEnabledFor(logging.DEBUG)
        self.attend(lambda options: self._job.start(options, logs), writes_to_caller)
        return self._job.result()

    def attend(self, start: Callable[[_core.RunOptions], None], writes_to_caller: bool = False) -> None:
        job, stop = self._job, stop_request.get()
        if stop is not None and stop.is_set():
            raise CancelledError
        try:
            start(run_options(self._options))
            while not job.wait(_PATIENCE):
                if stop is not None and stop.is_set():
                    job.cancel()
                self.pass_on_news()
        except BaseException as error:
            # Until it has stopped, it may write to the caller's array, or have a part of a file on disk.
            # Ctrl-C does not wait for a compiler or a long launch just to see that part removed.
            job.cancel()
            may_leave = isinstance(error, KeyboardInterrupt) and not writes_to_caller
            while not job.wait(_GRACE) and not may_leave:
                pass
            raise
        else:
            self.pass_on_news()
        finally:
            self._notice.erase()

    def pass_on_news(self) -> None:
        messages, log, parts, news = self._job.take_news()
        for line in log:
            _logger.debug("%s", line)
        for message in messages:
            warn(in_python_terms(message))
        for step, columns, rows, continues, is_record, name, kind, arrays in parts:
            if self._continues:
                self.reports[-1].rows.extend(rows)
            else:
                report = Report(step, columns, rows)
                report.name, report.kind, report._is_record = name, kind, is_record
                if isinstance(arrays, _core.Transform):
                    report._transform = transform = Transform(arrays)
                    report.arrays = {"matrix": transform.matrix[:3]} if transform.is_linear else {}
                else:
                    report.arrays = {
                        key: np.require(np.frombuffer(data, dtype).reshape(shape), requirements="W")
                        for key, dtype, shape, data in arrays
                    }
                self.reports.append(report)
            self._continues = continues
            if self._on_report and not continues:
                self._on_report(self.reports[-1])
        if news is None:
            return
        progress = Progress(*news[1:])
        progress.compiling = news[0]
        if self._on_progress:
            self._on_progress(progress)
        elif progress.compiling and progress.elapsed > _SILENCE:
            self._notice.show()
        else:
            self._notice.erase()


def scratch_of(options: Options) -> str:
    scratch = options.get("scratch")
    return "" if scratch is None else path_word(scratch, "scratch")


def run_options(options: Options) -> _core.RunOptions:
    return _core.run_options(
        _device_word(options.get("device")),
        _choice(options.get("path", "auto"), "path"),
        _choice(options.get("host_memory", "auto"), "host_memory"),
        _memory_word(options.get("memory")),
        scratch_of(options),
        flag(options.get("force", False), "force"),
    )


def check_options(options: Options) -> None:
    """For a run elsewhere, whose device need not be here."""
    _device_word(options.get("device"))
    run_options(options | {"device": None})


def _callback(value: object, name: str) -> Callable[[Any], object] | None:
    if value is None or callable(value):
        return value
    raise wrong_type("a function", value, name)


def _choice(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise wrong_type('text such as "auto"', value, name)
    return value


def _device_word(value: object) -> str | None:
    if isinstance(value, Device):
        return str(value.index)
    if value is None or isinstance(value, str):
        return value
    if not is_integer(value):
        raise wrong_type('an index, a part of a name, "cpu", "gpu" or "all"', value, "device")
    return str(value)


def _memory_word(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if not is_number(value):
        raise wrong_type('bytes, or text such as "2GiB"', value, "memory")
    return f"{value:.0f}B"
