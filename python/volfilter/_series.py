import os
from dataclasses import dataclass

from . import _core
from ._errors import FileError, MissingFileError
from ._file import Path, path_word


@dataclass(frozen=True)
class Series:
    """The images of a DICOM series that make one volume. `series=` takes its place."""

    place: int
    number: int | None
    """The scanner's, which `series_number=` takes."""
    description: str
    modality: str
    kind: str
    """What tells it from other parts of its series: image type, echo and the like."""
    uid: str
    images: int
    shape: tuple[int, int]
    """The rows and columns of one image."""


def list_series(path: Path) -> list[Series]:
    """The series of a DICOM file or folder; none for other formats."""
    word = path_word(path, "path")
    try:
        found = _core.list_series(word)
    except FileError as error:
        if os.path.exists(word):
            raise
        raise MissingFileError(*error.args) from None
    return [
        Series(place, number, description, modality, kind, uid, images, (rows, columns))
        for place, (number, description, modality, kind, uid, images, (rows, columns)) in enumerate(found)
    ]
