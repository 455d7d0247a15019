"""The command's output: an OME-Zarr store that workers fill, and that can be taken up again.

While it is unfinished, it has no group metadata, and this folder:

    unfinished/job.json            digests of the input and of the steps
    unfinished/NAME/LEVEL/BLOCK    written once all of that block's chunks are; it may hold their range

NAME is drawn when the store is begun, so a task left over from another job finds no folder to write in. A
level's metadata is written once all of its blocks are, and the store is complete once job.json is gone.
"""

import json
import os
import posixpath
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from .. import _arrays, _core
from .._arrays import Array
from .._errors import ArgumentError, FileError
from . import boxes
from .boxes import Box
from .sources import documents_at_hand, open_array, open_url

_JOB = "unfinished/job.json"
_ATTRIBUTE = "volfilter-cluster"
LARGEST_CHUNK = (1, 1, 128, 128, 128)


class Store:
    def __init__(self, url: str, job: dict[str, str]) -> None:
        """`job` has a digest of each thing that a resumed run must share with the first."""
        self.url, self._job = url, job
        self._fs, self._path = open_url(url)
        self.is_local = url.startswith("/")
        self.image = image_of(url)
        self._name = uuid.uuid4().hex
        self.is_complete = self.replaces_another = False

    def inspect(self, resume: bool, force: bool) -> None:
        """Refuses what must not be overwritten or taken up, and changes nothing."""
        self._is_new = True
        if not self._fs.exists(self._path) or not self._fs.ls(self._path):
            if self.is_local and not self.image and not os.path.isdir(os.path.dirname(self._path)):
                raise FileError(f"cannot write {self.url}: its folder does not exist")
            return
        begun = self._read(_JOB)
        if begun is None and not any(map(self._has, (".zgroup", ".zarray", "zarr.json", "unfinished"))):
            raise FileError(f"cannot write {self.url}: it exists and is no Zarr store; choose another name")
        attributes = self._read(".zattrs") or (self._read("zarr.json") or {}).get("attributes", {})
        earlier = begun or attributes.get(_ATTRIBUTE)
        if resume and earlier:
            if changed := [what for what, digest in self._job.items() if earlier.get(what) != digest]:
                raise FileError(
                    f"cannot resume {self.url}: it was begun with different {' and '.join(changed)}; "
                    "--force in place of --resume starts again"
                )
            self._is_new, self.is_complete = False, begun is None
            self._name = earlier.get("name", self._name)
        elif not force:
            state = "is unfinished; --resume goes on with it, and" if begun else "exists;"
            raise FileError(f"{self.url} {state} --force replaces it")
        self.replaces_another = self._is_new

    def begin(self, restrict: Callable[[str], None]) -> None:
        """`restrict` takes rights away from a local folder. Nothing in it gets more than the folder has."""
        existed = self._fs.exists(self._path)
        if self.is_local:
            self._make_folders("")
            restrict(self._path)
        if not self._is_new:
            return
        if existed:
            # First what makes it look whole, in case this is cut short.
            self._write(_JOB, json.dumps({"name": self._name}))
            for entry in sorted(self._fs.ls(self._path, detail=False), key=_is_no_document):
                if posixpath.basename(entry.rstrip("/")) != "unfinished":
                    _remove(self._fs, entry)
            _remove(self._fs, f"{self._path}/unfinished")
        self._write(_JOB, json.dumps(self._job | {"name": self._name}))

    def level(
        self, layout: _core.ZarrLayout, number: int, frames: tuple[int, ...], block: tuple[int, ...]
    ) -> "Level":
        """`frames` has the numbers of channels and of time points."""
        level = Level(
            self.url,
            f"unfinished/{self._name}/{number}",
            number,
            layout.chunk_prefix(number),
            (*frames, *layout.levels[number]),
            block,
            notes_range=layout.needs_ranges and number + 1 == len(layout.levels),
        )
        self._make_folders(level.marks)
        return level

    def has_level(self, number: int) -> bool:
        return self._has(f"{number}/.zarray") or self._has(f"{number}/zarr.json")

    def finished_blocks(self, level: "Level") -> set[Box]:
        self._fs.invalidate_cache()
        marks = {posixpath.basename(name) for name in self._fs.find(f"{self._path}/{level.marks}")}
        return {box for box in boxes.tiles(level.shape, level.block) if level.mark_of(box) in marks}

    def finish_level(self, layout: _core.ZarrLayout, level: "Level") -> None:
        if len(self.finished_blocks(level)) < len(boxes.tiles(level.shape, level.block)):
            raise FileError(f"the workers' blocks are not in {self.url}; name a place that all of them share")
        for name, text in layout.array_documents(level.number, level.chunk[2:]).items():
            self._write(name, text)

    def finish(self, layout: _core.ZarrLayout, last: "Level") -> None:
        if not self.is_complete:
            # .zgroup sorts after .zattrs, and it is what makes the folder a group.
            for name, text in sorted(layout.group_documents(self._ranges(last)).items()):
                document = json.loads(text)
                if name != ".zgroup":
                    document.get("attributes", document)[_ATTRIBUTE] = self._job
                self._write(name, json.dumps(document, indent=2))
            if self.image:
                self._list_as_labels(self.image, layout.version)
            self._fs.rm_file(f"{self._path}/{_JOB}")
        if self._has("unfinished"):
            _remove(self._fs, f"{self._path}/unfinished")

    def _ranges(self, level: "Level") -> list[tuple[float, float]]:
        """Of each channel's first time point."""
        if not level.notes_range:
            return []
        blocks = [box for box in boxes.tiles(level.shape, level.block) if box[1][0] == 0]
        ranges = [(np.inf, -np.inf)] * level.shape[0]
        for box in blocks:
            channel, (lowest, highest) = box[0][0], self._read(f"{level.marks}/{level.mark_of(box)}")
            ranges[channel] = min(ranges[channel][0], lowest), max(ranges[channel][1], highest)
        return ranges

    def _list_as_labels(self, image: str, version: int) -> None:
        with documents_at_hand(image) as folder:
            documents = _core.zarr_labels_documents(folder, posixpath.basename(self.url), version)
        _put(image, {f"labels/{name}": text.encode() for name, text in documents.items()}, "labels")

    def _has(self, name: str) -> bool:
        self._fs.invalidate_cache()
        return bool(self._fs.exists(f"{self._path}/{name}"))

    def _read(self, name: str) -> Any:
        try:
            return json.loads(self._fs.cat_file(f"{self._path}/{name}")) if self._has(name) else None
        except ValueError:
            return None

    def _make_folders(self, name: str) -> None:
        if not self.is_local:
            self._fs.makedirs(f"{self._path}/{name}", exist_ok=True)
            return
        try:
            os.makedirs(self._path, exist_ok=True)
            _make_within(self._path, name)
        except OSError as error:
            raise FileError(f"cannot write {self.url}: {error.strerror or error}") from None

    def _write(self, name: str, text: str) -> None:
        self._make_folders("unfinished")
        _put(self.url, {name: text.encode()}, "unfinished")


@dataclass(frozen=True)
class Level:
    """Writes the blocks of one level, and reads them back, on the workers."""

    url: str
    marks: str
    number: int
    chunk_prefix: str
    shape: tuple[int, ...]
    block: tuple[int, ...]
    notes_range: bool

    @property
    def chunk(self) -> tuple[int, ...]:
        """No chunk lies in two blocks."""
        return tuple(
            min(size, most) if block >= size else _part_of(block, most)
            for size, block, most in zip(self.shape, self.block, LARGEST_CHUNK, strict=True)
        )

    def mark_of(self, box: Box) -> str:
        return ".".join(map(str, boxes.place(box, self.block)))

    def __call__(self, block: Array, box: Box) -> None:
        voxels, chunk = as_voxels(block), self.chunk
        first = boxes.place(box, chunk)
        frame = [first[axis] for axis in (1, 0) if self.shape[axis] > 1]
        files = {}
        for spans in product(*map(boxes.spans, block.shape, chunk)):
            if encoded := _core.zarr_chunk(voxels, spans[2:], chunk[2:]):
                place = np.add(first, boxes.place(spans, chunk))[2:]
                files[self.chunk_prefix + "/".join(map(str, [*frame, *place]))] = encoded
        _put(self.url, files, self.marks)
        mark = json.dumps(_core.zarr_range(voxels)) if self.notes_range else ""
        _put(self.url, {f"{self.marks}/{self.mark_of(box)}": mark.encode()}, self.marks)

    def read(self, box: Box) -> Array:
        """A part of one frame, once the level is finished."""
        frame = [box[axis][0] for axis in (1, 0) if self.shape[axis] > 1]
        array = open_array(self.url, str(self.number), self.marks)
        return np.asarray(array[(*frame, *(slice(*span) for span in box[2:]))])[None, None]


def as_voxels(array: Array) -> _core.Voxels:
    return _core.Voxels.over(_arrays.packed(array), _core.Info(), False)


def image_of(url: str) -> str | None:
    """If it names labels within a store."""
    match = re.fullmatch(r"(.*(?i:\.zarr)(?:/.*)?)/labels/[^/]+", url)
    return match[1] if match else None


def require_zarr_name(url: str) -> None:
    if not url.lower().endswith(".zarr") and not image_of(url):
        raise ArgumentError(
            f"the output is OME-Zarr, so its name ends in .zarr or .zarr/labels/NAME, unlike {url}"
        )


def _part_of(block: int, most: int) -> int:
    """A divisor of the block that is near `most`, or else the block."""
    return next((size for size in range(min(block, most), most // 4, -1) if block % size == 0), block)


def _is_no_document(name: str) -> bool:
    return not posixpath.basename(name).startswith((".z", "zarr.json"))


def _remove(fs: Any, path: str) -> None:
    if os.path.islink(path):
        fs.rm_file(path)
    else:
        fs.rm(path, recursive=True)


def _make_within(root: str, folder: str) -> None:
    path, mode = root, os.stat(root).st_mode & 0o777
    for name in PurePosixPath(folder).parts:
        path += f"/{name}"
        with suppress(FileExistsError):
            os.mkdir(path, mode)


def _put(url: str, files: dict[str, bytes], workshop: str) -> None:
    """On a path, each is written in `workshop` and then renamed. An object appears whole anyway."""
    fs, root = open_url(url)
    try:
        if not url.startswith("/"):
            for folder in () if fs.async_impl else {posixpath.dirname(name) for name in files}:
                fs.makedirs(f"{root}/{folder}", exist_ok=True)
            return fs.pipe({f"{root}/{name}": data for name, data in files.items()})  # type: ignore[no-any-return]
        opener = partial(os.open, mode=os.stat(root).st_mode & 0o666)
        for name, data in files.items():
            draft = f"{root}/{workshop}/draft-{uuid.uuid4().hex}"
            with open(draft, "wb", opener=opener) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())  # or a block's mark could outlast its chunks when a node crashes
            _make_within(root, posixpath.dirname(name))
            os.replace(draft, f"{root}/{name}")
    except FileNotFoundError:
        raise FileError(f"a worker does not see {url}; name a place that all of them share") from None
    except OSError as error:
        raise FileError(f"cannot write {url}: {error.strerror or error}") from None
