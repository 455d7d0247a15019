"""What a row of the filters' benchmark consists of. Each file under cases/ has a list of them, CASES."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import SimpleITK as sitk
from peers import Peer

Operation = Callable[[sitk.Image], sitk.Image]


@dataclass
class Case:
    words: str
    """Steps, as a shell would be given them. The voxels are 1 mm wide."""
    peers: Sequence[Peer] = ()
    """Others' ways to do the same. The fastest counts."""
    tolerance: float = 0
    """By how much of the range of its result a peer may differ. Above 0, it may truncate integers too."""
    outliers: float = 0
    """The share of voxels that may differ by more."""
    margin: int = 0
    """Voxels at each face that are not compared, where peers have border rules of their own."""
    shrink: int = 1
    """Divides the volume's side, where peers would take minutes."""
    files: Mapping[str, Operation] = field(default_factory=dict)
    """Volumes that the words name, made from the input."""
    input: Operation | None = None
    """Makes a mask or labels from the usual input. The row is marked with its name, and has one type."""
    any_numbering: bool = False
    """Peers may number the same objects in another order."""
    columns: str = ""
    """For a step that gives a table: the names of the columns that its peers give, as an image."""
