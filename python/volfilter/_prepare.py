import shlex
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _core, _running
from ._devices import Device
from ._errors import ArgumentError, Error, wrong_type
from ._inputs import Inputs
from ._job import Attendant
from ._options import Options, Progress
from ._pipeline import Pipeline
from ._volume import Volume


def prepare(
    *steps: str | Pipeline,
    types: Sequence[DTypeLike] = (),
    device: Device | int | str | None = None,
    path: Literal["auto", "texture", "buffer"] = "auto",
    on_progress: Callable[[Progress], object] | None = None,
) -> None:
    """Compiles now what first runs would wait for, for this process and, through the cache, for later ones.

        volfilter.prepare()                                     # the common steps
        volfilter.prepare("median", "keep_largest", types=["int16"])
        volfilter.prepare(Pipeline("median 1vox gaussian 1.5mm"))

    Give the names of steps, "all", or one pipeline. No `types` means uint8, int16, uint16 and float32.
    """
    if not isinstance(types, list | tuple):
        raise wrong_type('a list such as ["uint8", "float32"]', types, "types")
    names = ["uint8" if np.dtype(one) == np.bool_ else np.dtype(one).name for one in types]
    options: Options = {"device": device, "path": path, "on_progress": on_progress}
    job = _core.Job()
    try:
        words = []
        for step in steps:
            if isinstance(step, str):
                words += [
                    word.replace("_", "-") if word.isidentifier() else word for word in shlex.split(step)
                ]
            elif not isinstance(step, Pipeline):
                raise wrong_type("the name of a step, or a Pipeline", step, "steps")
            elif len(steps) > 1:
                raise ArgumentError("steps: give one pipeline at a time")
            else:
                like = Volume(np.zeros((2, 2, 2), np.uint8), spacing=1)
                _running.add_steps(job, step._steps, Inputs(job, like, options, "spacing"))
        Attendant(job, options).attend(lambda run: job.start_preparing(words, names, run))
        job.result()
    except Error as error:
        _running.explain(error)
        raise
    finally:
        job.close()
