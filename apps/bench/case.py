"""What a row of the filters' benchmark consists of. Each file under cases/ has a list of them, CASES."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import SimpleITK as sitk

Operation = Callable[[sitk.Image], sitk.Image]


@dataclass
class Case:
    words: str
    """Steps, as a shell would be given them. The voxels are 1 mm wide."""
    peers: Mapping[str, Operation] = field(default_factory=dict)
    """ITK's ways to do the same, by name. The fastest counts."""
    tolerance: float = 0
    """By how much of the range of its result a peer may differ."""
    outliers: float = 0
    """The share of voxels that may differ by more."""
    shrink: int = 1
    """Divides the volume's side, where ITK would take minutes."""
    files: Mapping[str, Operation] = field(default_factory=dict)
    """Volumes that the words name, made from the input."""
    margin: int = 0
    """Voxels at each face that are not compared, where ITK has a border rule of its own."""
    input: Operation | None = None
    """Makes the input from the usual one. The row is marked with its name."""
    columns: str = ""
    """For a step that gives a table: the names of the columns that its peers give, as an image."""


def median_seconds(actions: list[Callable[[], object]], runs: int) -> list[float]:
    """The actions take turns, and each has run once before. Those that take seconds are run less often."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(runs + 1):
        for action, own in zip(actions, times, strict=True):
            if sum(own) < 0.4 * runs or len(own) < 2:
                start = time.perf_counter()
                action()
                own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]
