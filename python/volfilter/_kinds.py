"""The Python values that each type of parameter takes, and the words that they become.

A declaration names a type by its alternatives: "number|volume". One that is not in FORMS is a choice, if it
is a plain word among others. Any other takes text or a number, as the command does, so a new type needs no
entry.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import is_array_like, spatial
from ._errors import ArgumentError, wrong_type
from ._file import File, Path, is_path, path_word
from ._images import Foreign, library_of
from ._lengths import LENGTH_NOTE, is_integer, is_number, is_sequence, length_word, number_word, x_first
from ._transform import Transform
from ._volume import Volume, checked_affine

Image = ArrayLike | Volume | File | Path | Foreign


@dataclass
class Context:
    """What a value's words depend on. The axes are None for a check before the input is known."""

    axes: str | None = None
    spacing_known: bool = False
    parameter: str = ""
    volumes: dict[str, tuple[str, object]] = field(default_factory=dict)
    """By its word, each volume that was given as an object, after the name of its parameter."""
    transforms: dict[str, Transform] = field(default_factory=dict)
    """By the names that their words refer to."""


class Form(NamedTuple):
    annotation: str
    note: str
    accepts: Callable[[Any], bool]
    word: Callable[[Any, Context], str]


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_pair(value: Any) -> bool:
    return is_sequence(value) and all(is_number(end) or _is_text(end) for end in value)


def _plain(value: Any, context: Context) -> str:
    return number_word(value) if is_number(value) else value if _is_text(value) else path_word(value)


def _pair(separator: str) -> Callable[[Any, Context], str]:
    def word(value: Any, context: Context) -> str:
        if _is_text(value):
            return str(value)
        if len(value) != 2:
            raise ArgumentError(f"it takes two values, the low and the high, not {len(value)}")
        return separator.join(_plain(end, context) for end in value)

    return word


def _length(value: Any, context: Context) -> str:
    # A spacing is in the unit of Volume.spacing, so that one volume's can be given to another.
    in_millimetres = context.parameter == "spacing" and (context.spacing_known or context.axes is None)
    return length_word(value, context.axes, "mm" if in_millimetres else "vox")


def _size(value: Any, context: Context) -> str:
    if not all(map(is_integer, value)):
        raise TypeError(f"it takes an integer for each axis, not {value}")
    return "x".join(map(number_word, x_first(value, context.axes, 1)))


def _picture_size(value: Any, context: Context) -> str:
    if len(value) != 2 or not all(map(is_integer, value)):
        raise TypeError(f"it takes two integers, the height and the width, not {value}")
    return f"{value[1]}x{value[0]}"


def _direction(value: Any, context: Context) -> str:
    if not all(map(is_number, value)):
        raise TypeError(f"it takes three numbers, not {value}")
    return ",".join(map(number_word, value))


def _point(value: Any, context: Context) -> str:
    if not all(map(is_number, value)):
        raise TypeError(f"it takes a number for each axis, not {value}")
    return ",".join(map(number_word, x_first(value, context.axes, 0))) + "vox"


def _ranges(value: Any, context: Context) -> str:
    parts = [value] if isinstance(value, slice) else list(value)
    for part in parts:
        if part is not ... and not (
            isinstance(part, slice) and all(end is None or is_integer(end) for end in (part.start, part.stop))
        ):
            raise TypeError(f"it takes slices of integers, as in np.s_[0:32, :, 10:74], not {part!r}")
        if part is not ... and part.step not in (None, 1):
            raise ArgumentError("a slice cannot have a step")
    # As in NumPy, the ellipsis, or else the end, stands for the axes that are left out.
    at = parts.index(...) if ... in parts else len(parts)
    before, after = parts[:at], parts[at + 1 :]
    if ... in after:
        raise ArgumentError("there can be only one ellipsis")
    axes, given = context.axes or "zyx", len(before + after)
    if given == len(spatial(axes)) == len(parts):
        axes = spatial(axes)
    whole = slice(None)
    slices = before + [whole] * (len(axes) - given) + after
    return ",".join(
        ":".join("" if end is None else number_word(end) for end in (part.start, part.stop))
        for part in x_first(slices, context.axes, whole)
    )


def _volume(value: Any, context: Context) -> str:
    if _is_text(value):
        return path_word(value)
    if is_path(value):
        return os.path.join(".", path_word(value))  # never a number or a name
    word = f"<{context.parameter}>"
    if word in context.volumes:  # one of a list
        word = f"<{context.parameter} {len(context.volumes)}>"
    context.volumes[word] = context.parameter, value
    return word


def _transform(value: Transform, context: Context) -> str:
    name = f"_given_{len(context.transforms)}"
    context.transforms[name] = value
    return f"@{name}"


def _matrix(value: Any, context: Context) -> str:
    return ",".join(map(number_word, checked_affine(value)[:3].ravel()))


def _array_axis(value: Any, context: Context) -> str:
    if context.axes is None:
        return "x"
    if not -len(context.axes) <= value < len(context.axes):
        raise ArgumentError(f"there is no axis {value} among ({', '.join(context.axes)})")
    return str(context.axes[value])


def _is_length(value: object) -> bool:
    return is_number(value) or _is_text(value) or is_sequence(value)


def _is_volume(value: object) -> bool:
    return is_path(value) or is_array_like(value) or isinstance(value, File) or library_of(value) is not None


def is_field(value: object) -> bool:
    """Whether a transform is given as a volume. Lists, and arrays of two axes, are matrices."""
    is_image = isinstance(value, Volume | File) or library_of(value) is not None
    return (is_image or hasattr(value, "__array__")) and getattr(value, "ndim", 3 * is_image) > 2


def is_several(value: object) -> TypeGuard[Sequence[object]]:
    """Whether it is a list of transforms, and not the rows of one."""
    return isinstance(value, list | tuple) and not any(
        is_sequence(item) and len(item) > 0 and is_number(item[0]) for item in value
    )


def _text(note: str) -> Form:
    return Form("str", note, _is_text, _plain)


NUMBER = Form("float", "a number", is_number, _plain)
FORMS: dict[str, list[Form]] = {
    "flag": [
        Form("bool", "True or False", lambda v: isinstance(v, bool | np.bool_), lambda v, _: str(v).lower())
    ],
    "integer": [Form("int", "an integer", is_integer, _plain)],
    "number": [NUMBER],
    "text": [Form("str | os.PathLike[str]", "text", is_path, _plain)],
    "file": [Form("Path", "a path", is_path, lambda value, _: path_word(value))],
    "volume": [Form("Image", 'an array, a Volume, an image, a file or "@name"', _is_volume, _volume)],
    "transform": [
        Form("Transform", "a Transform", lambda value: isinstance(value, Transform), _transform),
        Form("Image", 'a file or "@name"', is_path, lambda value, _: path_word(value)),
        Form("Image", "a displacement field", is_field, _volume),
        Form("Image", "a 4x4 matrix", is_array_like, _matrix),
    ],
    "length": [Form("Length", LENGTH_NOTE, _is_length, _length)],
    "angle": [
        Form("float", "degrees", is_number, lambda value, _: f"{number_word(value)}deg"),
        _text('text such as "0.5rad"'),
    ],
    "size": [
        Form("Sequence[int]", "an integer for each axis in array order", is_sequence, _size),
        _text('text such as "256x256x128", x first'),
    ],
    "picture size": [
        Form("Sequence[int]", "a pair (height, width)", is_sequence, _picture_size),
        _text('text such as "800x600", the width first'),
    ],
    "direction": [
        Form("Sequence[float]", "three numbers in RAS", is_sequence, _direction),
        _text('"axial", "coronal", "sagittal" or text such as "1,0,1"'),
    ],
    "point": [
        Form("Sequence[float]", "a voxel's index in array order", is_sequence, _point),
        _text('text such as "12,-30,4mm" in RAS, or "64,80,20vox", x first'),
    ],
    "axes": [_text('letters such as "xy"')],
    "object size": [
        Form("float", "a number of voxels", is_number, lambda value, _: f"{number_word(value)}vox"),
        _text('text such as "20mm3"'),
    ],
    "ranges": [
        Form(
            "builtins.slice | Sequence[builtins.slice | EllipsisType]",  # there is a step of that name
            "a slice for each axis in array order",
            lambda value: isinstance(value, slice | tuple | list),
            _ranges,
        ),
        _text('text such as "10:74,:,0:32", x first'),
    ],
    "percentile%": [_text('text such as "99%"')],
    "low..high": [Form("tuple[float, float]", "a pair (low, high)", _is_pair, _pair(".."))],
    "level width": [
        Form("tuple[float, float]", "a pair (level, width)", _is_pair, _pair(" ")),
        _text('text such as "40 400"'),
    ],
    "low high": [
        Form(
            "tuple[float | str, float | str] | str",
            "a pair (low, high)",
            lambda value: _is_pair(value) or _is_text(value),
            _pair(" "),
        )
    ],
}
ARRAY_AXIS = Form("int", "the number of an axis", is_integer, _array_axis)


def _choices(words: list[str]) -> Form:
    listed = ", ".join(word if word.isdigit() else f'"{word}"' for word in words)
    annotation, note = f"Literal[{listed}]", f"one of {listed}" if len(words) > 1 else listed
    if "float32" in words:
        return Form(
            "DTypeLike",
            note,
            lambda value: isinstance(value, str | type | np.dtype),
            lambda value, _: value if _is_text(value) else np.dtype(value).name,
        )
    takes_integers = any(word.isdigit() for word in words)
    return Form(
        annotation, note, lambda value: _is_text(value) or (takes_integers and is_integer(value)), _plain
    )


@dataclass(frozen=True)
class Kind:
    forms: list[Form]
    by_name: bool = False
    """Whether it takes a mapping from names to such values."""
    repeats: bool = False
    """Whether it also takes a list of such values, as an option that is given several times."""

    @property
    def annotation(self) -> str:
        one = " | ".join(dict.fromkeys(form.annotation for form in self.forms))
        if self.repeats:
            return f"{one} | Sequence[object]"  # mypy infers no more for a list of several kinds
        return f"Mapping[str, {one}]" if self.by_name else one

    @property
    def note(self) -> str:
        one = ", or ".join(form.note for form in self.forms)
        if self.repeats:
            return f"{one}; or a list of such"
        return f"a dict that gives each name {one}" if self.by_name else one

    def words(self, value: object, context: Context) -> list[str]:
        if self.repeats and is_several(value):
            return [self._word(one, context) for one in value]
        if not self.by_name:
            return [self._word(value, context)]
        if not isinstance(value, Mapping):
            raise wrong_type(self.note, value)
        words = []
        for name, one in value.items():
            if not (isinstance(name, str) and name.isidentifier()):
                raise ArgumentError(f"{name!r} is not a name")
            context.parameter = name
            words.append(f"{name}={self._word(one, context)}")
        return words

    def _word(self, value: Any, context: Context) -> str:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value.item()
        for form in self.forms:
            if form.accepts(value):
                word = form.word(value, context)
                if "\0" in word:
                    raise ArgumentError("text cannot hold a null character")
                return word
        raise wrong_type(self.note, value)


def _list_of(kind: Kind) -> Form:
    def word(value: Any, context: Context) -> str:
        items = value if is_sequence(value) else [value]
        return ",".join(kind.words(item, context)[0] for item in items) or "none"

    annotation = f"{kind.annotation} | Sequence[{kind.annotation}]"
    return Form(annotation, f"{kind.note}; or a list of such", _is_length, word)


@cache
def kind_of(type_name: str) -> Kind:
    if type_name.endswith(",..."):
        return Kind([_list_of(kind_of(type_name.removesuffix(",...")))])
    if type_name.endswith("..."):
        return Kind(kind_of(type_name.removesuffix("...")).forms, repeats=True)
    by_name = type_name.startswith("name=")
    alternatives = type_name.removeprefix("name=").split("|")
    forms = [form for name in alternatives for form in FORMS.get(name, [])]
    others = [name for name in alternatives if name not in FORMS]
    choices = [name for name in others if len(alternatives) > 1 and re.fullmatch(r"[a-z0-9-]+", name)]
    if choices:
        forms.append(_choices(choices))
    if len(others) > len(choices):
        forms += [NUMBER, _text(f'text for "{type_name}", as the command takes it')]
    if {"x", "y", "z"} <= set(choices):
        forms.append(ARRAY_AXIS)
    return Kind(forms, by_name)
