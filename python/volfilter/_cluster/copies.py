"""Computing a Dask array a second time, rather than keeping it between two uses.

dask.graph_manipulation.bind is meant for this, but does not rename what a Task object refers to.
"""

from typing import Any

import dask.array as da
from dask._task_spec import convert_legacy_graph
from dask.core import flatten
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, Task, TaskRef
from dask.typing import Key

KEPT = "volfilter-context"
"""Tasks whose keys begin so are not repeated: they are small, and took whole passes to find."""


def is_only_read(array: da.Array) -> bool:
    """Whether it is `from_zarr` or `from_array` of a store, or a slice of that: cheap to have again."""
    others = [name for name in array.dask.layers if not name.startswith("getitem-")]
    return len(others) == 2 and any(f"original-{name}" in others for name in others)


def is_at_hand(array: da.Array) -> bool:
    """Whether it is that, or `from_array` of an array in memory, or a slice of one."""
    others = [name for name in array.dask.layers if not name.startswith("getitem-")]
    return is_only_read(array) or (len(others) == 1 and others[0].startswith("array-"))


def again(array: da.Array, after: Delayed, seed: str) -> da.Array:
    """The same array from tasks of its own, of which none begins until `after` is there."""
    nodes = convert_legacy_graph(dict(array.dask))

    def renamed(key: Any) -> Key:
        return (f"{key[0]}-{seed}", *key[1:]) if isinstance(key, tuple) else f"{key}-{seed}"

    def is_repeated(key: Key) -> bool:
        return key in nodes and not isinstance(nodes[key], DataNode) and not str(key).startswith(KEPT)

    layer: dict[Key, Any] = {}
    waiting = list(flatten(array.__dask_keys__()))
    while waiting:
        key = waiting.pop()
        own = renamed(key)
        if own in layer:
            continue
        if not is_repeated(key):
            layer[own] = Alias(own, key)
            continue
        inputs = [other for other in nodes[key].dependencies if is_repeated(other)]
        layer[own] = nodes[key].substitute({other: renamed(other) for other in inputs}, key=own)
        if not inputs:
            layer[own] = Task(own, first, layer[own], TaskRef(after.key))
        waiting += inputs
    name = f"{array.name}-{seed}"
    uses: list[Any] = [array, after]
    return da.Array(HighLevelGraph.from_collections(name, layer, uses), name, array.chunks, meta=array._meta)


def first(value: Any, _: object) -> Any:
    """As a task, it makes a value wait for another."""
    return value
