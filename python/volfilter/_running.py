"""Turns Python's steps, volumes and options into a native job, and its outcome into Python's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._declarations import DECLARATIONS, JSON_FLAG, Step, in_python_terms, python_name
from ._errors import ArgumentError, BuildError, Error
from ._file import flag, path_word
from ._found import with_found
from ._inputs import Inputs
from ._job import Attendant, scratch_of
from ._kinds import Context
from ._options import OPTIONS, Options
from ._output import Output
from ._volume import Volume

Words = tuple[str, ...]
"""Any number of steps, as the command spells them."""
_IN_THE_WORLD = ("register", "motion-correct", "transform", "jacobian")
"""The steps whose second volumes may lie on any grid, and so need a spacing."""


def check(step: Step | Words) -> None:
    """Raises whatever is wrong with a step, whichever volume it is given."""
    job = _core.Job()
    job.skip_files()
    if not isinstance(step, Step):
        return job.add_words(step)
    try:
        _add(job, step, None)
    except Error as error:
        explain(error)
        raise


def run(
    steps: Sequence[Step | Words],
    image: object,
    out: object,
    options: Options,
    *,
    keeps_result: bool = True,
    spacing_name: str = "spacing",
) -> tuple[Any, Attendant]:
    """Without `keeps_result`, the last volume is computed only for `out`."""
    if unknown := options.keys() - OPTIONS.keys():
        raise TypeError(f"there is no option {min(unknown)}; there are out, {', '.join(OPTIONS)}")
    job = _core.Job()
    try:
        attendant = Attendant(job, options)
        job.set_write_options(*_write_options(options))
        job.set_scratch(scratch_of(options))
        inputs = Inputs(job, image, options, spacing_name)
        add_steps(job, steps, inputs)
        output = Output(job, out, inputs) if keeps_result or out is not None else None
        voxels = attendant.run(writes_to_caller=isinstance(out, np.ndarray))
        result = output and output.result(voxels)
        if isinstance(result, Volume):
            result._found = attendant.found()
        elif result is not None and any(DECLARATIONS[one.step].finds_more for one in attendant.reports):
            result = with_found(result, attendant.found())
        return result, attendant
    except Error as error:
        explain(error, spacing_name)
        raise
    finally:
        job.close()


def apply(name: str, values: dict[str, object], image: object, out: object, options: Options) -> Any:
    """The body of a step's function."""
    spacing_name = "input_spacing" if "spacing" in values else "spacing"
    return run([Step(name, values)], image, out, options, spacing_name=spacing_name)[0]


def measure(name: str, values: dict[str, object], image: object, options: Options) -> Any:
    """The body of a measurement's function."""
    return run([Step(name, values)], image, None, options, keeps_result=False)[1].measurement(name)


def save_transform(transform: _core.Transform, path: object, options: Options) -> None:
    job = _core.Job()
    try:
        job.set_write_options(*_write_options(options))
        job.save_transform(transform, path_word(path, "path"))
        Attendant(job, options).run(writes_to_caller=False)
    except Error as error:
        explain(error)
        raise
    finally:
        job.close()


def add_steps(job: _core.Job, steps: Sequence[Step | Words], inputs: Inputs) -> None:
    for step in steps:
        if isinstance(step, Step):
            _add(job, step, inputs)
        else:
            job.add_words(step)


def _add(job: _core.Job, step: Step, inputs: Inputs | None) -> None:
    declaration = DECLARATIONS[step.name]
    context = Context(inputs.axes, inputs.spacing_known) if inputs else Context()
    words = [(JSON_FLAG, "true")] if declaration.has_json_flag else []
    for name, value in step.values.items():
        parameter = declaration.parameters[name]
        if value is None and parameter.may_be_none:
            continue
        context.parameter = name
        try:
            words += [(parameter.word, word) for word in parameter.kind.words(value, context)]
        except (TypeError, ArgumentError) as error:
            raise type(error)(f"{python_name(step.name)}: {name}: {error}") from None
    if inputs:
        for word, (name, value) in context.volumes.items():
            inputs.add(word, value, f"{python_name(step.name)}: {name}", step.name in _IN_THE_WORLD)
    for name, transform in context.transforms.items():
        job.name_transform(name, transform._native)
    job.add_step(step.name, words)


def explain(error: Error, spacing_name: str = "spacing") -> None:
    """Puts an error into Python's terms: its names, and the options that its message speaks of."""
    if isinstance(error, BuildError):  # it quotes the user's source
        return
    is_about_out = (error.step, error.parameter) == ("", "output")
    if error.step == "out":  # the step that makes bools
        error.step, error.parameter = "", "out"
    error.step = python_name(error.step)
    error.parameter = "out" if is_about_out else python_name(error.parameter)
    error.remedy = spacing_name if error.remedy == "spacing" else python_name(error.remedy)
    reason = in_python_terms(error.reason or str(error)).replace(
        "one with spacing=", f"one with {spacing_name}="
    )
    error.reason = reason + (" (sizes are x first)" if is_about_out else "")
    error.args = (": ".join(filter(None, (error.step, error.parameter, error.reason))),)


def _write_options(options: Options) -> tuple[bool, bool, bool, int | None, str]:
    compress, strips, pyramid = (
        flag(options.get(name, False), name) for name in ("compress", "strip_metadata", "pyramid")
    )
    version = options.get("zarr_version")
    if version not in (None, 2, 3):
        raise ArgumentError(f"zarr_version: give 2 or 3, and not {version!r}")
    reference = options.get("dicom_reference")
    reference = "" if reference is None else path_word(reference, "dicom_reference")
    return compress, strips, pyramid, version and int(version), reference
