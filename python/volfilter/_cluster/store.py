"""The command's output: an OME-Zarr store that workers fill, and that can be taken up again.

While it is unfinished, it has no group metadata, and this folder:

    unfinished/job.json            digests of the input and of the steps
    unfinished/NAME/LEVEL/BLOCK    empty; written once all of that block's chunks are

NAME is drawn when the store is begun, so a task left over from another job finds no folder to write in. A
level's .zarray is written once all of its blocks are, and the store is complete once job.json is gone.
"""

import json
import os
import posixpath
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numcodecs import Blosc

from .._arrays import Array
from .._errors import ArgumentError, FileError
from . import boxes
from .boxes import Box
from .sources import open_url

_JOB = "unfinished/job.json"
_ATTRIBUTE = "volfilter-cluster"
_LARGEST_CHUNK = (1, 1, 128, 128, 128)


class Store:
    def __init__(self, url: str, job: dict[str, str]) -> None:
        """`job` has a digest of each thing that a resumed run must share with the first."""
        self.url, self._job = url, job
        self._fs, self._path = open_url(url)
        self.is_local = url.startswith("/")
        self._name = uuid.uuid4().hex
        self.is_complete = self.replaces_another = False

    def inspect(self, resume: bool, force: bool) -> None:
        """Refuses what must not be overwritten or taken up, and changes nothing."""
        self._is_new = True
        if not self._fs.exists(self._path) or not self._fs.ls(self._path):
            if self.is_local and not os.path.isdir(os.path.dirname(self._path)):
                raise FileError(f"cannot write {self.url}: its folder does not exist")
            return
        begun = self._read(_JOB)
        if begun is None and not any(map(self._has, (".zgroup", ".zarray", "zarr.json", "unfinished"))):
            raise FileError(f"cannot write {self.url}: it exists and is no Zarr store; choose another name")
        earlier = begun or (self._read(".zattrs") or {}).get(_ATTRIBUTE)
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

    def level(self, number: int, shape: tuple[int, ...], block: tuple[int, ...], dtype: str) -> "Level":
        level = Level(self.url, f"unfinished/{self._name}/{number}", number, shape, block, dtype)
        self._make_folders(level.marks)
        return level

    def has_level(self, number: int) -> bool:
        return self._has(f"{number}/.zarray")

    def finished_blocks(self, level: "Level") -> set[Box]:
        self._fs.invalidate_cache()
        marks = {posixpath.basename(name) for name in self._fs.find(f"{self._path}/{level.marks}")}
        return {box for box in boxes.tiles(level.shape, level.block) if level.mark_of(box) in marks}

    def finish_level(self, level: "Level", array: dict[str, Any]) -> None:
        """`array` is the .zarray of any level."""
        if len(self.finished_blocks(level)) < len(boxes.tiles(level.shape, level.block)):
            raise FileError(f"the workers' blocks are not in {self.url}; name a place that all of them share")
        own = {
            "shape": [*array["shape"][:-3], *level.shape[2:]],
            "chunks": [*array["chunks"][:-3], *level.chunk[2:]],
        }
        self._write(f"{level.number}/.zarray", json.dumps(array | own, indent=2))

    def finish(self, attributes: dict[str, Any], group: str) -> None:
        if not self.is_complete:
            self._write(".zattrs", json.dumps(attributes | {_ATTRIBUTE: self._job}, indent=2))
            self._write(".zgroup", group)
            self._fs.rm_file(f"{self._path}/{_JOB}")
        if self._has("unfinished"):
            _remove(self._fs, f"{self._path}/unfinished")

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
    """Writes the blocks of one level, on the workers."""

    url: str
    marks: str
    number: int
    shape: tuple[int, ...]
    block: tuple[int, ...]
    dtype: str

    @property
    def chunk(self) -> tuple[int, ...]:
        """No chunk lies in two blocks."""
        return tuple(
            min(size, most) if block >= size else _part_of(block, most)
            for size, block, most in zip(self.shape, self.block, _LARGEST_CHUNK, strict=True)
        )

    def mark_of(self, box: Box) -> str:
        return ".".join(map(str, boxes.place(box, self.block)))

    def __call__(self, voxels: Array, box: Box) -> None:
        codec, chunk = Blosc("zstd", clevel=1, shuffle=Blosc.SHUFFLE), self.chunk
        first = boxes.place(box, chunk)
        frame = [first[axis] for axis in (1, 0) if self.shape[axis] > 1]
        files = {}
        for spans in product(*map(boxes.spans, voxels.shape, chunk)):
            part = voxels[tuple(slice(*span) for span in spans)]
            whole = np.zeros(chunk, self.dtype)  # chunks at the edge are stored whole
            whole[tuple(map(slice, part.shape))] = part
            if whole.view(np.uint8).max() > 0:  # one that is left out reads as the fill value, 0
                place = np.add(first, boxes.place(spans, chunk))[2:]
                files["/".join(map(str, [self.number, *frame, *place]))] = codec.encode(whole)
        _put(self.url, files, self.marks)
        _put(self.url, {f"{self.marks}/{self.mark_of(box)}": b""}, self.marks)


def require_zarr_name(url: str) -> None:
    if not url.lower().endswith(".zarr"):
        raise ArgumentError(f"the output is OME-Zarr, so its name ends in .zarr, unlike {url}")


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
