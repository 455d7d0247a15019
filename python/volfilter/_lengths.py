"""Values for each axis, which Python gives in array order and the library takes x first."""

import re
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeGuard, TypeVar

import numpy as np

from . import _core
from ._arrays import Array, spatial
from ._errors import ArgumentError, wrong_type

Length = float | str | Sequence[float | str] | Array
T = TypeVar("T")

LENGTH_NOTE = 'a number, text such as "2mm", or one of those for each axis in array order'
_ONE_LENGTH = re.compile(r"\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(vox|[mun\u00b5\u03bc]m)\s*", re.IGNORECASE)


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float | int | Real) and not isinstance(value, bool)


def is_integer(value: object) -> TypeGuard[int]:
    return isinstance(value, int | Integral) and not isinstance(value, bool)


def is_sequence(value: object) -> TypeGuard[Sequence[Any]]:
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def number_word(value: float) -> str:
    return str(int(value)) if is_integer(value) else repr(float(value)).removesuffix(".0")


def x_first(values: Sequence[T], axes: str | None, neutral: T) -> list[T]:
    """`neutral` leaves an axis alone. With no axes, for a check before they are known, any order does."""
    if axes is None:
        axes = "xyzct"[: len(values) or 3]
    elif len(values) == len(axes):
        for axis, value in zip(axes, values, strict=True):
            if axis in "ct" and value != neutral:
                raise ArgumentError(f"steps work along x, y and z, so leave out the value for {axis}")
    else:
        axes = spatial(axes)
    if len(values) != len(axes):
        raise ArgumentError(f"{len(values)} values do not suit the axes ({', '.join(axes)})")
    by_axis = dict(zip(axes, values, strict=True))
    return [by_axis.get(axis, neutral) for axis in "xyz"]


def length_word(value: object, axes: str | None, bare_unit: str) -> str:
    """An axis that the array lacks gets 0, so that a 2D array is filtered in 2D."""
    if isinstance(value, str) and not _ONE_LENGTH.fullmatch(value):
        return value
    if is_sequence(value):
        parts = [_split(one, bare_unit) for one in value]
    else:
        parts = [_split(value, bare_unit)] * len(spatial(axes or "zyx"))
    units = sorted({unit for number, unit in parts if number != 0} or {bare_unit})
    if len(units) > 1:
        raise ArgumentError(f"give every axis in one unit, not in {' and '.join(units)}")
    x, y, z = map(number_word, x_first([number for number, _ in parts], axes, 0.0))
    return f"{x}{units[0]}" if x == y == z else f"{x}x{y}x{z}{units[0]}"


def _split(value: object, bare_unit: str) -> tuple[float, str]:
    if is_number(value):
        return float(value), bare_unit
    if not isinstance(value, str):
        raise wrong_type(LENGTH_NOTE, value)
    try:
        if match := _ONE_LENGTH.fullmatch(value):
            return float(match[1]), match[2].lower()
    except ValueError:
        pass
    raise ArgumentError(f"{value!r} is not a length; write it like 2mm, 500um or 1.5vox")


def spacing_of(value: object, axes: str, name: str = "spacing") -> list[float]:
    """Millimetres, x first. An axis that the array lacks gets 1, so that volumes equal areas."""
    try:
        sizes = _core.millimetres(length_word(value, axes, "mm"))
    except (TypeError, ArgumentError) as error:
        raise type(error)(f"{name}: {error}") from None
    if any(size == 0 for axis, size in zip("xyz", sizes, strict=True) if axis in axes):
        raise ArgumentError(f"{name}: a voxel's size must be above 0, unlike {value}")
    return [size or 1.0 for size in sizes]
