"""Parts of volumes, along the library's five axes."""

import math
from collections.abc import Sequence
from itertools import product

Box = tuple[tuple[int, int], ...]
"""The start and the end along c, t, z, y and x."""


def spans(size: int, block: int) -> list[tuple[int, int]]:
    return [(start, min(start + block, size)) for start in range(0, size, block)]


def tiles(shape: Sequence[int], block: Sequence[int]) -> list[Box]:
    """Frame by frame, and x fastest."""
    return list(product(*map(spans, shape, block)))


def place(box: Box, block: Sequence[int]) -> tuple[int, ...]:
    return tuple(start // side for (start, _), side in zip(box, block, strict=True))


def voxels(box: Box) -> int:
    return math.prod(end - start for start, end in box)


def overlap(one: Box, other: Box) -> bool:
    return all(a[0] < b[1] and b[0] < a[1] for a, b in zip(one, other, strict=True))


def contains(outer: Box, inner: Box) -> bool:
    return all(a[0] <= b[0] and b[1] <= a[1] for a, b in zip(outer, inner, strict=True))
