"""The command's input: a path that workers open as `volfilter` does, or a Zarr store behind a URL."""

import dataclasses
import hashlib
import json
import os
import posixpath
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec
import numpy as np
import zarr
from fsspec.implementations.local import LocalFileSystem
from zarr.storage import WrapperStore

from .. import _arrays, _core
from .._arrays import Array
from .._errors import Error, FileError
from .._file import File, read_options
from .._inputs import Held
from .._volume import Volume
from .boxes import Box

_DOCUMENTS = ("zarr.json", ".zgroup", ".zattrs", ".zarray", "unfinished/job.json")
_SIGNS_OF_CHANGE = ("size", "mtime", "modify", "ETag", "etag", "LastModified", "last_modified", "updated")
"""What the file systems of fsspec call them."""


def location(name: str) -> str:
    """An absolute path for what is local, and else the URL."""
    if "://" not in name:
        return os.path.abspath(name)
    fs, path = open_url(name)
    return str(path) if type(fs) is LocalFileSystem else name.rstrip("/")


def open_url(url: str) -> tuple[Any, str]:
    """An absolute path is taken as it is, whatever characters it holds."""
    if url.startswith("/"):
        return LocalFileSystem(), url
    try:
        fs, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise FileError(f"cannot open {url}: {error}") from None
    return fs, path.rstrip("/")


def fingerprint(locations: Iterable[str]) -> str:
    """It changes with the name, size or time of any file that lies there."""
    digest = 0  # a sum, as folders are listed in any order
    for url in locations:
        fs, path = open_url(url)
        if url.startswith("/"):
            path = os.path.realpath(path)
        for _, _, files in fs.walk(path, detail=True):
            for details in files.values():
                name = details["name"]
                if details.get("islink") and url.startswith("/") and os.path.exists(name):
                    details = fs.info(os.path.realpath(name))
                signs = repr((name, [str(details.get(sign)) for sign in _SIGNS_OF_CHANGE]))
                digest += int.from_bytes(hashlib.sha256(signs.encode()).digest())
            fs.invalidate_cache()  # which would else keep every listing
    return f"{digest:x}"


@dataclass(frozen=True)
class Remote:
    """An image in a store. The library reads its metadata from a copy, and zarr fetches its voxels."""

    file: File
    array: str
    """Its path in the store."""
    dimensions: str
    """A letter of "tczyx-" for each."""
    held: Held
    token: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def read(self, box: Box) -> Array:
        first = {"c": self.file.channel or 0, "t": self.file.time or 0}
        slices = {
            axis: slice(start + first.get(axis, 0), end + first.get(axis, 0))
            for axis, (start, end) in zip(_arrays.ORDER, box, strict=True)
        }
        array = open_array(str(self.file.path), self.array, self.token)
        voxels = np.asarray(array[tuple(slices.get(axis, 0) for axis in self.dimensions)], self.held.dtype)
        return _arrays.expanded(voxels, self.dimensions.replace("-", ""))


class _FlatOrNested(WrapperStore[Any]):
    """From OME-Zarr 0.2 on, chunks may lie in nested folders though their array does not say so."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        found = await super().get(key, prototype, byte_range)
        folder, name = posixpath.split(key)
        if found is None and name[0].isdigit():
            return await super().get(posixpath.join(folder, name.replace(".", "/")), prototype, byte_range)
        return found


@lru_cache(maxsize=2)
def open_array(url: str, path: str, token: str) -> Any:
    """A worker keeps it for one job, but nothing that an earlier job's file system may have cached."""
    if url.startswith("/"):
        return zarr.open_array(zarr.storage.LocalStore(url, read_only=True), path=path, mode="r")
    store = zarr.storage.FsspecStore.from_url(url, {"skip_instance_cache": True}, read_only=True)
    array = zarr.open_array(store, path=path, mode="r")
    if getattr(array.metadata, "dimension_separator", None) == ".":
        return zarr.open_array(_FlatOrNested(store), path=path, mode="r")
    return array


@contextmanager
def documents_at_hand(url: str) -> Iterator[str]:
    """A folder with the metadata of an image, of its levels and of its group of labels."""
    if url.startswith("/"):
        yield url
        return
    with tempfile.TemporaryDirectory() as folder:
        fs, path = open_url(url)
        _copy_documents(fs, path, Path(folder), depth=1)
        _copy_documents(fs, f"{path}/labels", Path(folder, "labels"), depth=0)
        try:
            yield folder
        except Error as error:
            raise type(error)(str(error).replace(folder, url)) from None


def source_of(file: File, warn: Callable[[str], object]) -> File | Remote:
    url = location(str(file.path))
    file = dataclasses.replace(file, path=url)
    if url.startswith("/"):
        return file
    file = dataclasses.replace(file, trust_paths=False)  # a path in a store elsewhere means nothing here
    job = _core.Job()
    with tempfile.TemporaryDirectory() as folder:
        fs, path = open_url(url)
        above, name = posixpath.split(path)
        may_be_level = "." not in name and name != ""  # whose axes and spacing are in the group above
        copy = Path(folder, "above.zarr", name if may_be_level else "copy.zarr")
        if not _copy_documents(fs, path, copy, depth=3):
            raise FileError(f"there is no Zarr store at {url}; other formats are read from paths only")
        if may_be_level:
            with suppress(PermissionError):
                _copy_documents(fs, above, copy.parent, depth=0)
        try:
            info = job.open_input(str(copy), read_options(file))
            array, dimensions = _core.zarr_array(str(copy), read_options(file))
            for message in job.take_news()[0]:
                warn(message.replace(str(copy), url))
        except Error as error:
            raise type(error)(str(error).replace(str(copy), url)) from None
        finally:
            job.close()
    like = Volume._from_native(np.zeros((1, 1, 1), np.uint8), "zyx", info)
    within = os.path.relpath(array, copy)
    return Remote(
        file, "" if within == "." else within, dimensions, Held(info.shape, np.dtype(info.dtype), like)
    )


def _copy_documents(fs: Any, path: str, copy: Path, depth: int) -> bool:
    """Whether there is a group or an array."""
    found = {}
    for name in _DOCUMENTS:
        try:
            found[name] = fs.cat_file(f"{path}/{name}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(found[name])
    if found and depth > 0:
        for child in _children(fs, path, found):
            if ".." not in child.parts and not child.is_absolute():
                _copy_documents(fs, f"{path}/{child}", copy / child, depth - 1)
    return bool(found)


def _children(fs: Any, path: str, documents: dict[str, bytes]) -> list[PurePosixPath]:
    """An image names its levels, which spares a listing that a web server may not give."""
    try:
        document = json.loads(documents.get("zarr.json") or documents.get(".zattrs") or "{}")
        if ".zarray" in documents or ("zarr.json" in documents and "shape" in document):
            return []
        attributes = document.get("attributes", document)
        if multiscales := attributes.get("ome", attributes).get("multiscales"):
            return [PurePosixPath(level["path"]) for level in multiscales[0]["datasets"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []  # the library says what is wrong with it
    entries = fs.ls(path, detail=True)
    return [
        PurePosixPath(PurePosixPath(entry["name"]).name) for entry in entries if entry["type"] == "directory"
    ]
