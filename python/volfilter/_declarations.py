"""The library's steps, as Python names them."""

import keyword
import re
from dataclasses import dataclass
from typing import NamedTuple

from . import _core
from ._kinds import Kind, kind_of
from ._options import OPTIONS

JSON_FLAG = "json"
"""Python gets values, so it hides this flag. It sets it, for a report then says if it is always one row."""

_RENAMED = {"axes": "border_axes"}
"""In every function, axes= describes the array."""


def python_name(name: str) -> str:
    name = _RENAMED.get(name, name).replace("-", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


@dataclass(frozen=True)
class Parameter:
    info: _core.Parameter
    word: str
    kind: Kind
    may_be_none: bool


@dataclass(frozen=True)
class Declaration:
    info: _core.StepInfo
    parameters: dict[str, Parameter]
    has_json_flag: bool

    @property
    def finds_more(self) -> bool:
        """Whether it gives more than numbers beside its volume, which then has them whatever its kind."""
        return not self.info.measures and any(kind != "number" for _, kind, _ in self.info.results)


class Step(NamedTuple):
    """A step's name, and its values by their keywords."""

    name: str
    values: dict[str, object]


def _declaration(info: _core.StepInfo) -> Declaration:
    parameters = {
        python_name(one.name): Parameter(
            one, one.name, kind_of(one.type), not one.required and not one.default_words
        )
        for one in info.parameters
    }
    has_json_flag = parameters.pop(JSON_FLAG, None) is not None
    return Declaration(info, parameters, has_json_flag)


DECLARATIONS = {info.name: _declaration(info) for info in _core.steps()}

_KEYWORDS = {
    *OPTIONS,
    "raw",
    "series",
    "series_number",
    "channel",
    "time",
    "level",
    "even_slices",
    "trust_paths",
}.union(*(declaration.parameters for declaration in DECLARATIONS.values()))
_FLAGS = {"force", "compress", "strip_metadata", "pyramid", "even_slices", "trust_paths", "lenient"} | {
    name
    for declaration in DECLARATIONS.values()
    for name, parameter in declaration.parameters.items()
    if parameter.info.type == "flag"
}
_OPTION = re.compile(
    r"(?<![\w/.-])--([a-z][a-z-]*)"
    r"(?: (\d[\w.]*\w|\d|[A-Z]+x[\w:]+|[a-z]+(?:\|[a-z]+)+|"
    r"(?:buffer|constant|label|linear|nearest|direct|fft|vox|sato|[sq]form|intensity|labels|vectors)\b))?"
)
_TREAT_FIRST = re.compile(r"([Pp])ut 'treat-as (\w+)'(?: or 'treat-as (\w+)')? first")


def in_python_terms(text: str) -> str:
    """The library's messages name the command's options: "--memory 2GiB" becomes 'memory="2GiB"'."""

    def keyword_for(match: re.Match[str]) -> str:
        name = python_name(match[1])
        if name not in _KEYWORDS:
            return match[0]
        if name in _FLAGS:
            return f"{name}=True" + match[0].removeprefix(f"--{match[1]}")
        value = match[2] or ""
        return f'{name}="{value}"' if value and not value.isdigit() else f"{name}={value}"

    def content_for(match: re.Match[str]) -> str:
        kinds = " or ".join(f'content="{kind}"' for kind in match.groups()[1:] if kind)
        return f"{'Give' if match[1] == 'P' else 'give'} {kinds} (the step treat_as, within a pipeline)"

    text = _TREAT_FIRST.sub(content_for, text)
    text = re.sub(r"'treat-as (\w+)'", r'treat_as(kind="\1")', text).replace("'treat-as'", "treat_as")
    return _OPTION.sub(keyword_for, text).replace("an output with -o", "an output with out=")
