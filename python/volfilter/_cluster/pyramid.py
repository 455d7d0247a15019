"""The coarser levels of a store. The library says what they are, and makes their voxels as on one machine."""

from .. import _core
from . import worker
from .boxes import Box
from .store import LARGEST_CHUNK, Level, as_voxels


def block_for(finer: Level, shape: tuple[int, ...]) -> tuple[int, ...]:
    """One that is made from about one block of the finer level, unless its chunks would then be small."""
    return tuple(
        side if old == new else max((side + 1) // 2, min(side, chunk))
        for side, old, new, chunk in zip(finer.block, finer.shape, shape, LARGEST_CHUNK, strict=True)
    )


def needs_picking(layout: _core.ZarrLayout, finest: Level) -> bool:
    def fetch(time: int, box: Box) -> _core.Voxels:
        return as_voxels(finest.read(((0, 1), (time, time + 1), *box)))

    return layout.needs_picking(finest.chunk[2:], fetch)


def shrink_block(finer: Level, level: Level, picks: bool, topic: str, box: Box) -> None:
    """Runs on a worker."""
    how = finer.shape[2:], level.shape[2:], picks, box[2:]
    needed = finer.read((*box[:2], *_core.zarr_needs(*how)))
    level(_core.zarr_shrink(*how, as_voxels(needed)).array(), box)
    worker.tell(topic, [], (level.number, box))
