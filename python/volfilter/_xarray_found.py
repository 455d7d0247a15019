from typing import Any

import xarray


class FoundDataArray(xarray.DataArray):  # type: ignore[no-untyped-call]
    """A DataArray with what its steps have found. Among its `attrs`, that would keep it from being saved."""

    __slots__ = ("_found",)
    _found: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        found = {} if name.startswith("_") else getattr(self, "_found", {})
        return found[name] if name in found else super().__getattr__(name)
