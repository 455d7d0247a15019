import os
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypedDict

import numpy as np

from . import _core
from ._errors import ArgumentError, wrong_type
from ._lengths import Length, is_integer, spacing_of
from ._meaning import Content, checked_content

Path = str | os.PathLike[str]


class FileOptions(TypedDict, total=False):
    raw: str | None
    spacing: Length | None
    series: str | int | None
    series_number: int | None
    channel: int | None
    time: int | None
    level: int | None
    even_slices: bool
    trust_paths: bool
    content: Content | None
    form: Literal["sform", "qform"] | None
    lenient: bool


@dataclass(frozen=True, eq=False)
class File:
    """A file or folder, and how to read it. It stands wherever a volume may, and is streamed by each run.

    A plain path does as well, where none of the options is needed. Counts start at 0.

    Parameters
    ----------
    raw
        Describes a file that has no header: "XxYxZ:TYPE[:be][:skip=N]".
    spacing
        The size of a voxel, in place of the file's own: millimetres along (z, y, x), or text such as "5um".
    series
        Picks a DICOM series, by its place in `list_series`, its description or its UID.
    series_number
        Picks a DICOM series by the number that the scanner gave it.
    channel, time, level
        Pick a channel, a time point or a pyramid level.
    even_slices
        Interpolates uneven DICOM slices onto an even grid.
    trust_paths
        Lets a header name data outside its own folder.
    content
        What the values are, whatever the file says.
    form
        Where the voxels of a NIfTI file lie. Default: the sform, unless the two contradict each other.
    lenient
        Reads what is otherwise refused as probably damaged.
    """

    path: Path
    _: KW_ONLY
    raw: str | None = None
    spacing: Length | None = None
    series: str | int | None = None
    series_number: int | None = None
    channel: int | None = None
    time: int | None = None
    level: int | None = None
    even_slices: bool = False
    trust_paths: bool = False
    content: Content | None = None
    form: Literal["sform", "qform"] | None = None
    lenient: bool = False

    def __post_init__(self) -> None:
        path_word(self.path, "path")
        read_options(self)


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def path_word(value: object, name: str = "") -> str:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type("a path", value, name)
    word = os.fsdecode(value)
    if "\0" in word or not word:
        raise ArgumentError(f"{name}{': ' if name else ''}{word!r} is not a path")
    return word


def flag(value: object, name: str = "") -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type("True or False", value, name)
    return bool(value)


def _count(value: object, name: str) -> int | None:
    if value is None:
        return None
    if not is_integer(value):
        raise wrong_type("an integer", value, name)
    if not 0 <= value < 2**63:
        raise ArgumentError(f"{name}: {value} is not a count from 0")
    return int(value)


def read_options(file: File) -> _core.ReadOptions:
    if not isinstance(file.raw, str | None):
        raise wrong_type('text such as "256x256x128:uint16"', file.raw, "raw")
    if not isinstance(file.form, str | None):
        raise wrong_type('"sform" or "qform"', file.form, "form")
    spacing = None if file.spacing is None else "x".join(map(repr, spacing_of(file.spacing, "zyx"))) + "mm"
    series = file.series if isinstance(file.series, str | None) else str(_count(file.series, "series"))
    return _core.read_options(
        file.raw,
        spacing,
        series,
        _count(file.channel, "channel"),
        _count(file.time, "time"),
        _count(file.level, "level"),
        flag(file.even_slices, "even_slices"),
        flag(file.trust_paths, "trust_paths"),
        None if file.content is None else checked_content(file.content),
        file.form,
        flag(file.lenient, "lenient"),
        _count(file.series_number, "series_number"),
    )
