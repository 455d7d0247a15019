"""Turns Python's steps, volumes and options into a native job, and its outcome into Python's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._declarations import DECLARATIONS, JSON_FLAG, Step, in_python_terms, python_name
from ._ends import Inputs, Output
from ._errors import ArgumentError, BuildError, Error
from ._file import flag
from ._job import Attendant, scratch_of
from ._kinds import Context
from ._options import OPTIONS, Options

Words = tuple[str, ...]
"""Any number of steps, as the command spells them."""


def check(step: Step | Words) -> None:
    """Raises whatever is wrong with a step, whichever volume it is given."""
    job = _core.Job()
    job.skip_files()
    if not isinstance(step, Step):
        return job.add_words(step)
    try:
        _add(job, step, None)
    except Error as error:
        explain(error, [])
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
    given: list[tuple[str, str, str]] = []
    try:
        attendant = Attendant(job, options)
        job.set_write_options(
            *(flag(options.get(name, False), name) for name in ("compress", "strip_metadata"))
        )
        job.set_scratch(scratch_of(options))
        inputs = Inputs(job, image, options.get("spacing"), options.get("axes"), spacing_name)
        add_steps(job, steps, inputs, given)
        output = Output(job, out, inputs) if keeps_result or out is not None else None
        voxels = attendant.run(writes_to_caller=isinstance(out, np.ndarray))
        return output and output.result(voxels), attendant
    except Error as error:
        explain(error, given, spacing_name)
        raise
    finally:
        job.close()


def apply(name: str, values: dict[str, object], image: object, out: object, options: Options) -> Any:
    """The body of a step's function."""
    spacing_name = "input_spacing" if "spacing" in values else "spacing"
    return run([Step(name, values)], image, out, options, spacing_name=spacing_name)[0]


def measure(name: str, values: dict[str, object], image: object, options: Options) -> Any:
    """The body of a measurement's function."""
    return run([Step(name, values)], image, None, options, keeps_result=False)[1].last_measurement()


def add_steps(
    job: _core.Job, steps: Sequence[Step | Words], inputs: Inputs, given: list[tuple[str, str, str]]
) -> None:
    """It adds to `given` what `explain` takes."""
    for step in steps:
        if isinstance(step, Step):
            given += [(step.name, name, word) for name, word in _add(job, step, inputs)]
        else:
            job.add_words(step)


def _add(job: _core.Job, step: Step, inputs: Inputs | None) -> list[tuple[str, str]]:
    """Returns the words that it set, after the names of their parameters."""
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
            inputs.add(word, value, f"{python_name(step.name)}: {name}")
    job.add_step(step.name, words)
    return words


def explain(error: Error, given: list[tuple[str, str, str]], spacing_name: str = "spacing") -> None:
    """Puts a message into Python's terms. Where it names only a value, it gains the name of the parameter.

    `given` has the step, the parameter and the word of each value.
    """
    if isinstance(error, BuildError):  # it quotes the user's source
        return
    message = str(error)
    step, _, rest = message.partition(": ")
    if message.startswith("the output volume"):
        message = f"out: {message} (sizes are x first)"
    elif step in DECLARATIONS:
        name, _, fault = rest.partition(": ")
        value = rest.removeprefix("it takes a volume, and ").partition(" ")[0]
        blamed = {name for owner, name, word in given if owner == step and value in word.split(",")}
        if python_name(name) in DECLARATIONS[step].parameters:
            rest = f"{python_name(name)}: {fault}"
        elif len(blamed) == 1:
            rest = f"{python_name(blamed.pop())}: {rest}"
        message = f"{python_name(step)}: {rest}"
    error.args = (in_python_terms(message).replace("one with spacing=", f"one with {spacing_name}="),)
