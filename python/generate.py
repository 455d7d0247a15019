"""Writes _steps.py, _lazysteps.py and __init__.pyi, with functions and a method for each declared step.

The build runs it on the folder that holds the native module, and the files appear there.
"""

import ast
import sys
import textwrap
import types
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).with_name("volfilter")
if __name__ == "__main__":
    # The package's own __init__ imports what is yet to be written.
    sys.modules["volfilter"] = types.ModuleType("volfilter")
    sys.modules["volfilter"].__path__ = [str(PACKAGE), sys.argv[1]]

from volfilter._declarations import (  # noqa: E402
    DECLARATIONS,
    Declaration,
    Parameter,
    in_python_terms,
    python_name,
)
from volfilter._options import BLOCK_OPTIONS, OPTIONS  # noqa: E402

HEAD = """\
# Generated from the steps' declarations by python/generate.py.
import builtins
import os
from collections.abc import Callable, Mapping, Sequence
from types import EllipsisType
from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike, DTypeLike

from ._arrays import Array, Axes
from ._file import Path
from ._images import SameKind
from ._kinds import Image
from ._lengths import Length
from ._meaning import Content
from ._transform import Transform
"""
MODULE = """\
from . import _running
from ._devices import Device
from ._options import Progress, Report
from ._volume import Volume

__all__ = {names}


class Steps:
    def _then(self, name: str, values: dict[str, object]) -> Self:
        raise NotImplementedError
"""
LAZY_MODULE = """\
from dask.delayed import Delayed

from ._cluster import lazy
from ._cluster.lazy import Lazy
from ._devices import Device

__all__ = {names}
"""
IMAGE_HELP = (
    "An array gives an array, and an image of SimpleITK, nibabel or xarray one of its kind. A Volume, a path "
    "or a File gives a Volume. A mask comes back as bools."
)
OUT_HELP = "An array of the result's shape and type to write into, or a file to stream the result to."
OVERLOADS = [
    ("Image", "out: Path", "None"),
    # To a type checker a DataArray is a path too, since it has any attribute.
    ("SameKind", "out: Array | None = None", "SameKind"),
    ("Volume | File | Path", "out: Array | None = None", "Volume"),
    ("ArrayLike", "out: Array | None = None", "Array"),
]
WITH_FOUND = {"SameKind": "Any", "Array": "FoundArray"}
"""The results of a step that gives them attributes."""


class Keyword(NamedTuple):
    name: str
    annotation: str
    default: str | None
    help: str

    def __str__(self) -> str:
        return f"{self.name}: {self.annotation}" + ("" if self.default is None else f" = {self.default}")


CHUNKS = Keyword(
    "chunks",
    "Sequence[int] | None",
    "None",
    "The shape of a block, in array order. Default: the input's chunks.",
)


def keyword_of(name: str, parameter: Parameter) -> Keyword:
    info, annotation = parameter.info, parameter.kind.annotation
    takes = parameter.kind.note + (" from {:g} to {:g}".format(*info.range) if info.range else "")
    if "length" in info.type:
        unit = "millimetres, if the input has a spacing, and else voxels" if name == "spacing" else "voxels"
        takes += f". Bare numbers are {unit}"
    text = f"{in_python_terms(info.help)}. It takes {takes}."
    if info.required:
        return Keyword(name, annotation, None, text)
    if parameter.may_be_none:
        return Keyword(name, f"{annotation} | None", "None", text)
    return Keyword(name, annotation, default_of(info.type, info.default_words[0]), text)


def default_of(type_name: str, word: str) -> str:
    if type_name == "flag":
        return str(word == "true")
    if (type_name, word) == ("number,...", "none"):
        return "()"
    try:
        value = ast.literal_eval(word)  # a number, or several
    except (ValueError, SyntaxError):
        return f"float({word!r})" if type_name == "number" else repr(word)
    return repr(word if type_name in ("text", "file") else value)


def run_options(declaration: Declaration) -> dict[str, Keyword]:
    """By their usual names. A step's own parameter keeps its name, and the option then begins with input_."""
    (options,) = (
        node
        for node in ast.parse((PACKAGE / "_options.py").read_text()).body
        if isinstance(node, ast.ClassDef) and node.name == "Options"
    )
    annotations = {
        ast.unparse(line.target): ast.unparse(line.annotation)
        for line in options.body
        if isinstance(line, ast.AnnAssign)
    }
    return {
        name: Keyword(
            f"input_{name}" if name in declaration.parameters else name,
            annotations[name],
            repr(default),
            text,
        )
        for name, (default, text) in OPTIONS.items()
    }


def docstring(declaration: Declaration, entries: list[tuple[str, str]], returns: str = "") -> str:
    info = declaration.info
    lines = [f"{info.summary}.", "", *textwrap.wrap(in_python_terms(info.definition), 100)]
    if entries:
        lines += ["", "Parameters", "----------"]
    for name, text in entries:
        lines += [name, *textwrap.wrap(text, 100, initial_indent="    ", subsequent_indent="    ")]
    if returns:
        lines += ["", "Returns", "-------", returns]
    lines += ["", "Examples", "--------", f"In the command's words: Pipeline({info.example!r})", ""]
    return '"""' + "\n".join(lines).replace("\\", "\\\\").replace('"""', '\\"\\"\\"') + '"""'


def function(name: str, first: str, keywords: list[str], returns: str, *body: str) -> str:
    parameters = "".join(f"    {line},\n" for line in [first, *["*"][: len(keywords)], *keywords])
    return f"def {name}(\n{parameters}) -> {returns}:\n" + textwrap.indent("\n".join(body), "    ") + "\n"


def code_of(declaration: Declaration) -> tuple[str, str, str]:
    """The method, the function and the function's stub."""
    word, measures = declaration.info.name, declaration.info.measures
    name = python_name(word)
    own = [keyword_of(*item) for item in declaration.parameters.items()]
    options = run_options(declaration)
    values = "{" + ", ".join(f"{one.name!r}: {one.name}" for one in own) + "}"
    passed = "{" + ", ".join(f"{usual!r}: {one.name}" for usual, one in options.items()) + "}"
    own_help = [(one.name, one.help) for one in own]
    option_help = [(one.name, one.help) for one in options.values()]
    before, after = [str(one) for one in own], [str(one) for one in options.values()]

    found = "\n".join(f"{python_name(key)} ({kind}): {text}." for key, kind, text in declaration.info.results)

    method = function(
        name,
        "self",
        before,
        "Self",
        docstring(declaration, own_help),
        f"return self._then({word!r}, {values})",
    )
    if measures:
        is_table = [kind for _, kind, _ in declaration.info.results] == ["table"]
        returns = "A dict of numbers or, for a table, a list with a dict for each row." if is_table else found
        text = docstring(
            declaration,
            [("image", "An array, a Volume, an image or a file."), *own_help, *option_help],
            returns,
        )
        head = (name, "image: Image", before + after, "Any")
        call = f"return _running.measure({word!r}, {values}, image, {passed})"
        return method, function(*head, text, call), function(*head, text)

    text = docstring(
        declaration,
        [("image", IMAGE_HELP), *own_help, ("out", OUT_HELP), *option_help],
        found
        and f"The result. {'It' if declaration.finds_more else 'A Volume'} also has as attributes:\n{found}",
    )
    call = f"return _running.apply({word!r}, {values}, image, out, {passed})"
    keywords = [*before, "out: Array | Path | None = None", *after]
    results = WITH_FOUND if declaration.finds_more else {}
    stubs = (
        "@overload\n"
        + function(name, f"image: {image}", [*before, out, *after], results.get(result, result), text)
        for image, out, result in OVERLOADS
    )
    return method, function(name, "image: Image", keywords, "Any", text, call), "".join(stubs)


def lazy_code_of(declaration: Declaration) -> str:
    """The function in volfilter.dask."""
    word, measures = declaration.info.name, declaration.info.measures
    own = [keyword_of(*item) for item in declaration.parameters.items()]
    options = {usual: one for usual, one in run_options(declaration).items() if usual in BLOCK_OPTIONS}
    keywords = [*own, CHUNKS, *options.values()]
    values = "{" + ", ".join(f"{one.name!r}: {one.name}" for one in own) + "}"
    passed = "{" + ", ".join(f"{usual!r}: {one.name}" for usual, one in options.items()) + "}"
    returns = "A Delayed of what the plain function gives." if measures else "The same kind of array."
    return function(
        python_name(word),
        "image: Lazy",
        [str(one) for one in keywords],
        "Delayed" if measures else "Lazy",
        docstring(
            declaration,
            [("image", "A Dask array, or a DataArray over one."), *((k.name, k.help) for k in keywords)],
            returns,
        ),
        f"return lazy.{'measure' if measures else 'apply'}_step({word!r}, {values}, image, chunks, {passed})",
    )


def stub_head(names: list[str]) -> str:
    """What __init__.py imports and exports, with the steps spelled out."""
    body = ast.parse((PACKAGE / "__init__.py").read_text()).body
    imports = [
        ast.unparse(node)
        for node in body
        if isinstance(node, ast.ImportFrom) and node.module not in (None, "_steps", "_transform")
    ]
    (exported,) = (
        ast.literal_eval(node.value)
        for node in body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
    )
    if taken := set(exported) & set(names):
        sys.exit(f"a step cannot be called {', '.join(taken)}: the Python package has that name already")
    # A Volume can be made into an array, so the overloads overlap. The first that fits is the right one.
    setting = '# mypy: disable-error-code="overload-overlap"\n'
    return setting + HEAD + "\n".join(imports) + f"\n\n__version__: str\n__all__ = {exported + names}\n"


def main(folder: Path) -> None:
    names = [python_name(name) for name in DECLARATIONS]
    methods, functions, stubs = zip(*map(code_of, DECLARATIONS.values()), strict=True)
    module = [
        "from __future__ import annotations\n",
        HEAD + MODULE.format(names=names),
        textwrap.indent("\n".join(methods), "    "),
        *functions,
    ]
    (folder / "_steps.py").write_text("\n".join(module), encoding="utf-8")
    lazy_module = [
        module[0],
        HEAD + LAZY_MODULE.format(names=names),
        *map(lazy_code_of, DECLARATIONS.values()),
    ]
    (folder / "_lazysteps.py").write_text("\n".join(lazy_module), encoding="utf-8")
    (folder / "__init__.pyi").write_text("\n".join([stub_head(names), *stubs]), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
