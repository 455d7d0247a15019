import argparse
import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from .. import _core
from .._errors import ArgumentError

_USAGE = "volfilter-cluster INPUT [STEP [ARGUMENTS]]... [-o OUTPUT.zarr] [OPTIONS]"
_SUMMARY = """\
Runs volfilter's steps on a Dask cluster, and writes OME-Zarr with a pyramid.

  volfilter-cluster big.zarr median 1vox gaussian 2vox -o out.zarr

Steps are spelled as for volfilter: see 'volfilter list'. The input and the output are
paths that all workers see, or URLs that fsspec knows. Options may stand anywhere."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ArgumentError(f"{message}; see 'volfilter-cluster --help'")


def _count(least: int) -> Callable[[str], int]:
    def count(word: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", word) or int(word) < least:
            raise argparse.ArgumentTypeError(f"'{word}' is not a count from {least}")
        return int(word)

    return count


def _block(word: str) -> tuple[int, ...]:
    if not re.fullmatch("[0-9]{1,9}x[0-9]{1,9}x[0-9]{1,9}", word.lower()):
        raise argparse.ArgumentTypeError(f"'{word}' is not a size such as 512x512x128")
    return tuple(map(int, word.lower().split("x")))[::-1]


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Its `words` are the input and the steps."""
    parser = _Parser(
        "volfilter-cluster",
        _USAGE,
        _SUMMARY,
        formatter_class=argparse.RawTextHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument_group("Input").add_argument
    add("--raw", metavar="XxYxZ:TYPE", help="Describes a file that has no header")
    add("--spacing", metavar="LENGTH", help="The size of a voxel, in place of any file's own")
    add("--series", metavar="PLACE|TEXT|UID", help="Picks a series; places count from 0")
    add("--series-number", metavar="N", type=_count(0), help="Picks a DICOM series by the scanner's number")
    add("--channel", metavar="N", type=_count(0), help="Picks a channel")
    add("--time", metavar="N", type=_count(0), help="Picks a time point")
    add("--level", metavar="N", type=_count(0), help="Picks a pyramid level")
    add("--even-slices", action="store_true", help="Interpolates uneven DICOM slices onto an even grid")
    add("--trust-paths", action="store_true", help="Lets a header name data outside its own folder")
    add("--content", metavar="KIND", help="What the values are: intensity, mask, labels, vectors or colour")
    add("--form", metavar="sform|qform", help="Where the voxels of NIfTI files lie; default: sform")
    add("--lenient", action="store_true", help="Reads what is otherwise refused as probably damaged")

    group = parser.add_argument_group("Output")
    group.add_argument(
        "-o", "--output", metavar="STORE", help="A path or URL that ends in .zarr, or in .zarr/labels/NAME"
    )
    group.add_argument(
        "--pyramid", action="store_true", help="Adds coarser levels, which this command always does"
    )
    group.add_argument(
        "--zarr-version",
        type=int,
        choices=(2, 3),
        metavar="2|3",
        help="2 writes OME-Zarr 0.4, and 3 writes 0.5; default: 2",
    )
    group.add_argument("--strip-metadata", action="store_true", help="Writes no text, patient or study")
    add = group.add_mutually_exclusive_group().add_argument
    add("--resume", action="store_true", help="Does only the blocks that an earlier run left unfinished")
    add("--force", action="store_true", help="Deletes a store of that name first")

    group = parser.add_argument_group("Cluster")
    add = group.add_mutually_exclusive_group().add_argument
    add("--scheduler", metavar="ADDRESS", help="Joins that cluster, rather than start one here")
    add(
        "--workers",
        metavar="N",
        type=_count(1),
        help="Of the local cluster; default: one for each GPU, or Dask's",
    )
    add = group.add_argument
    add(
        "--block",
        metavar="XxYxZ",
        type=_block,
        default="512x512x128",
        help="A task's voxels; default: 512x512x128",
    )
    add(
        "--device",
        metavar="INDEX|NAME|cpu|gpu|all",
        help="Default: each worker's share of the GPUs, else the CPU",
    )
    add("--path", metavar="auto|texture|buffer", default="auto", help="How kernels read")
    add("--host-memory", metavar="auto|use|alloc|copy", default="auto", help="How voxels reach the device")
    add("--memory", metavar="SIZE", help="The budget of each task; default: from its worker's limit")
    add("--scratch", metavar="FOLDER", help="Where the rest goes, on the workers")

    add = parser.add_argument_group("Messages").add_argument
    add("-v", "--verbose", action="store_true", help="Tells of workers, blocks and timings")
    add("-q", "--quiet", action="store_true", help="No progress bar and no warnings")
    add("--version", action="version", version=f"volfilter-cluster {_core.version}", help="Shows the version")

    # An expression such as "-v*2" gets a space in front, or it would be read as short options.
    line, rest = parser.parse_known_args(
        [
            f" {word}" if before.lower() == "calc" and re.match("-(?!-|[ohq]$)", word) else word
            for before, word in zip(["", *words], words, strict=False)
        ]
    )
    if not rest or rest[0].startswith("-"):
        parser.error(
            f"there is no option {rest[0]}" if rest and rest[0] != "-" else "name an input and its steps"
        )
    line.words = rest
    return line
