import copy
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _running
from ._arrays import Array
from ._declarations import DECLARATIONS, Step, python_name
from ._errors import ArgumentError, wrong_type
from ._file import File, Path
from ._futures import Future, submit
from ._images import SameKind
from ._kinds import Image, is_field, is_several
from ._options import Options, Report
from ._steps import Steps
from ._volume import Volume


class Pipeline(Steps):
    """Steps that run as one: voxels stay on the device between them, and files are streamed.

        denoise = Pipeline().median(radius=1).gaussian(sigma="1.5mm")
        denoise = Pipeline("median 1vox gaussian 1.5mm")

    Each step's method gives a longer pipeline, and `|` joins two. A pipeline never changes, any number of
    threads may run it at once, and it can be pickled. It does not copy the volumes that its steps are given.
    """

    def __init__(self, words: str | Sequence[str] = ()) -> None:
        """`words` are steps as the command spells them."""
        if isinstance(words, str):
            try:
                words = shlex.split(words)
            except ValueError as error:
                raise ArgumentError(f"words: {error}") from None
        if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
            raise wrong_type("text, or a list of words", words, "words")
        if any("\0" in word for word in words):
            raise ArgumentError("words: text cannot hold a null character")
        self._steps: tuple[Step | _running.Words, ...] = (tuple(words),) if words else ()
        _running.check(tuple(words))

    def _then(self, name: str, values: dict[str, object]) -> Self:
        _running.check(Step(name, values))
        step = Step(name, {key: _kept(name, key, value) for key, value in values.items()})
        return self._with((*self._steps, step))

    def _with(self, steps: tuple[Step | _running.Words, ...]) -> Self:
        longer = copy.copy(self)
        longer._steps = steps
        return longer

    def __or__(self, other: "Pipeline") -> Self:
        if not isinstance(other, Pipeline):
            return NotImplemented
        return self._with(self._steps + other._steps)

    @overload
    def __call__(self, image: Image, *, out: Path, **options: Unpack[Options]) -> None: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, image: SameKind, *, out: Array | None = None, **options: Unpack[Options]
    ) -> SameKind: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, image: Volume | File | Path, *, out: Array | None = None, **options: Unpack[Options]
    ) -> Volume: ...
    @overload
    def __call__(
        self, image: ArrayLike, *, out: Array | None = None, **options: Unpack[Options]
    ) -> Array: ...
    def __call__(self, image: Image, *, out: Array | Path | None = None, **options: Unpack[Options]) -> Any:
        """Gives a Volume for a file, and otherwise what it was given; or None, if `out` names a file.

        The options are those of every step's function: see `help(volfilter.gaussian)`.
        """
        return _running.run(self._steps, image, out, options)[0]

    def measure(
        self, image: Image, *, out: Array | Path | None = None, **options: Unpack[Options]
    ) -> list[Report]:
        """Runs for the steps' reports and files, and gives the reports. Only `out` keeps the last volume."""
        return _running.run(self._steps, image, out, options, keeps_result=False)[1].reports

    def run_async(
        self, image: Image, *, out: Array | Path | None = None, **options: Unpack[Options]
    ) -> Future[Any]:
        """The same as a call, on another thread. See `submit`."""
        return submit(lambda: _running.run(self._steps, image, out, options)[0])

    def __repr__(self) -> str:
        parts: list[str] = []
        for step in self._steps:
            if not isinstance(step, Step):
                parts.append(f"Pipeline({shlex.join(step)!r})")
                continue
            defaults = getattr(Steps, python_name(step.name)).__kwdefaults__ or {}
            values = (
                f"{name}={f'<array {value.shape}>' if isinstance(value, np.ndarray) else repr(value)}"
                for name, value in step.values.items()
                if name not in defaults or repr(value) != repr(defaults[name])
            )
            parts.append(
                f"{parts.pop() if parts else 'Pipeline()'}.{python_name(step.name)}({', '.join(values)})"
            )
        return " | ".join(parts) or "Pipeline()"


def _kept(step: str, keyword: str, value: object) -> object:
    """A copy, unless it is a volume, so that the caller may go on to change a list or a matrix."""
    if isinstance(value, Mapping):
        return dict(value)
    parameter = DECLARATIONS[step].parameters[keyword]
    if parameter.kind.repeats and is_several(value):
        return [_kept(step, keyword, one) for one in value]
    return value if "volume" in parameter.info.type or is_field(value) else copy.deepcopy(value)
