"""Gives a result of any kind what its steps have found, such as a transform, as attributes."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from ._arrays import Array
from ._images import library_of


class FoundArray(np.ndarray[Any, np.dtype[Any]]):
    """An array with what the steps that made it have found. Arithmetic on it gives plain arrays."""

    _found: Mapping[str, Any] = MappingProxyType({})

    def __getattr__(self, name: str) -> Any:
        if name not in self._found:
            raise AttributeError(f"this array has no attribute {name!r}", name=name, obj=self)
        return self._found[name]

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False, /) -> Any:
        return array[()] if array.ndim == 0 else np.asarray(array)

    def __reduce_ex__(self, protocol: object, /) -> tuple[Any, ...]:
        return with_found, (np.asarray(self), dict(self._found))


def with_found(result: Any, found: dict[str, Any]) -> Any:
    match library_of(result):
        case None:
            array: Array = result
            result = array.view(FoundArray)
            result._found = found
        case "xarray":
            from ._xarray_found import FoundDataArray  # which imports xarray

            result = FoundDataArray(result)
            result._found = found
        case _:
            for name, value in found.items():
                setattr(result, name, value)
    return result
