"""The coarser levels of a store: their shapes, the steps that make them, and their metadata."""

import copy
from typing import Any

import numpy as np

from .. import _core
from .._running import Words

_SMALL_ENOUGH = 256
"""The longest side of the last level, which is the one that napari shows in 3D."""


def shapes(info: _core.Info) -> list[tuple[int, ...]]:
    """From the full size on. An axis is halved unless its voxels are twice as long as another's already."""
    lengths = np.linalg.norm(np.array(info.affine)[:, :3], axis=0)[::-1] * info.shape[2:]
    levels = [np.array(info.shape[2:])]
    while (sides := levels[-1]).max() > _SMALL_ENOUGH:
        spacing = lengths / sides
        halved = spacing < 1.999 * spacing[sides > 1].min()
        levels.append(np.where(halved, (sides + 1) // 2, sides))
    return [(*info.shape[:2], *sides.tolist()) for sides in levels]


def block_for(block: tuple[int, ...], finer: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...]:
    """One that is made from about one `block` of the finer level."""
    return tuple(
        side if a == b else (side + 1) // 2 for side, a, b in zip(block, finer[2:], shape[2:], strict=True)
    )


def step_to(shape: tuple[int, ...], content: str) -> Words:
    size = "x".join(map(str, shape[:1:-1]))
    return (
        "resample",
        "--size",
        size,
        "--interpolation",
        "nearest" if content in ("labels", "mask") else "linear",
    )


def described(attributes: dict[str, Any], levels: list[tuple[int, ...]]) -> dict[str, Any]:
    """The attributes of a store of one level, with the others added. All cover the same field of view."""
    attributes = copy.deepcopy(attributes)
    datasets = attributes["multiscales"][0]["datasets"]
    for number, shape in enumerate(levels[1:], 1):
        datasets.append(copy.deepcopy(datasets[0]) | {"path": str(number)})
        scaling, shift = datasets[-1]["coordinateTransformations"]
        for axis in (-3, -2, -1):
            full = scaling["scale"][axis]
            scaling["scale"][axis] = full * (levels[0][axis] / shape[axis])
            shift["translation"][axis] += (scaling["scale"][axis] - full) / 2
    return attributes
