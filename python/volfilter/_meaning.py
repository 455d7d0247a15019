"""What the values of a volume stand for."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, get_args

from . import _core
from ._errors import ArgumentError, wrong_type
from ._lengths import is_integer, is_number, is_sequence

Content = Literal["intensity", "mask", "labels", "vectors", "colour"]
Colour = tuple[int, int, int]
"""Red, green and blue, from 0 to 255."""
T = TypeVar("T")


class Gradient(NamedTuple):
    """The diffusion weighting of one time point."""

    b_value: float
    """In s/mm^2."""
    direction: tuple[float, float, float]
    """In RAS; of length 1, or 0."""


class Meaning(TypedDict, total=False):
    """The keywords of Volume. Each is named as a field of the native Info is."""

    unit: str
    label_names: Mapping[int, str]
    label_colours: Mapping[int, Colour]
    channel_names: Sequence[str]
    channel_colours: Sequence[Colour | None]
    gradients: Sequence[tuple[float, Sequence[float]]]
    frame_of_reference: str
    frame_times: Sequence[float]


def checked_content(value: object) -> Content:
    if not isinstance(value, str):
        raise wrong_type('text such as "labels"', value, "content")
    word = value.lower().replace("color", "colour")
    contents: tuple[Content, ...] = get_args(Content)
    if word not in contents:
        raise ArgumentError(f"content: {value!r} is none of {', '.join(contents)}")
    return contents[contents.index(word)]


def treated_as(info: _core.Info, content: object) -> _core.Info:
    """`info` must have its shape already."""
    word = checked_content(content)
    try:
        return info.treated_as(word)
    except ArgumentError as error:
        raise ArgumentError(f"content: {error}") from None


def meaning_of(info: _core.Info) -> dict[str, Any]:
    """The parts that are known, as plain values that can be pickled."""
    parts = {
        "unit": info.unit,
        "label_names": info.label_names,
        "label_colours": {label: tuple(colour) for label, colour in info.label_colours.items()},
        "channel_names": tuple(info.channel_names),
        "channel_colours": tuple(colour and tuple(colour) for colour in info.channel_colours),
        "gradients": tuple(Gradient(b_value, (x, y, z)) for b_value, (x, y, z) in info.gradients),
        "frame_of_reference": info.frame_of_reference,
        "frame_times": tuple(info.frame_times),
    }
    return {name: part for name, part in parts.items() if part}


def checked_meaning(given: Mapping[str, Any], content: Content, channels: int, times: int) -> dict[str, Any]:
    """The same, from a caller's keywords."""
    checks: dict[str, Callable[[Any], Any]] = {
        "unit": _text,
        "label_names": lambda value: _by_label(value, _text, content),
        "label_colours": lambda value: _by_label(value, _colour, content),
        "channel_names": lambda value: _one_each(value, _text, channels, "channel"),
        "channel_colours": lambda value: _one_each(value, _colour_or_none, channels, "channel"),
        "gradients": lambda value: _one_each(value, _gradient, times, "time point"),
        "frame_of_reference": _text,
        "frame_times": lambda value: _one_each(value, _seconds, times, "time point"),
    }
    parts = {}
    for name, value in given.items():
        if name not in checks:
            raise TypeError(f"there is no keyword {name}; the parts of a meaning are {', '.join(checks)}")
        try:
            if value is not None and (part := checks[name](value)):
                parts[name] = part
        except (TypeError, ArgumentError) as error:
            raise type(error)(f"{name}: {error}") from None
    return parts


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type("text", value)
    return str(value)


def _seconds(value: object) -> float:
    if not is_number(value):
        raise wrong_type("a number", value)
    if not math.isfinite(value):
        raise ArgumentError(f"a time is finite, unlike {value}")
    return float(value)


def _colour(value: object) -> Colour:
    if not (is_sequence(value) and len(value) == 3 and all(map(is_integer, value))):
        raise TypeError(f"a colour is three integers, unlike {value!r}")
    red, green, blue = map(int, value)
    if not all(0 <= one <= 255 for one in (red, green, blue)):
        raise ArgumentError(f"red, green and blue are from 0 to 255, unlike {value}")
    return red, green, blue


def _colour_or_none(value: object) -> Colour | None:
    return None if value is None else _colour(value)


def _gradient(value: object) -> Gradient:
    is_pair = is_sequence(value) and len(value) == 2 and is_sequence(value[1])
    numbers: list[Any] = [value[0], *value[1]] if is_pair and is_sequence(value) else []
    if len(numbers) != 4 or not all(map(is_number, numbers)):
        raise TypeError(f"a gradient is (b_value, (x, y, z)), unlike {value!r}")
    b_value, x, y, z = map(float, numbers)
    length = math.hypot(x, y, z)
    if not (0 <= b_value < math.inf and length < math.inf):
        raise ArgumentError(f"a gradient is finite, and its b-value not negative, unlike {value}")
    if length == 0 or abs(length - 1) < 1e-12:
        return Gradient(b_value, (x, y, z))
    return Gradient(b_value, (x / length, y / length, z / length))


def _by_label(value: object, check: Callable[[Any], T], content: Content) -> dict[int, T]:
    if not isinstance(value, Mapping) or not all(map(is_integer, value)):
        raise TypeError("it takes a mapping whose keys are integers")
    if value and content != "labels":
        raise ArgumentError('only labels have them; give content="labels"')
    if not all(-(2**63) <= int(label) < 2**63 for label in value):
        raise ArgumentError("its keys must fit int64")
    return {int(label): check(one) for label, one in value.items()}


def _one_each(value: object, check: Callable[[Any], T], count: int, noun: str) -> tuple[T, ...]:
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        raise wrong_type(f"a list with an entry for each {noun}", value)
    entries = tuple(map(check, value))
    if len(entries) not in (0, count):
        raise ArgumentError(f"it has {len(entries)} entries, and the array {count} {noun}(s)")
    return entries
