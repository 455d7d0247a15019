"""Times every step beside each peer that has it, and checks that the results agree."""

import argparse
import re
import runpy
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from case import Case
from files import HEAD
from numpy.typing import NDArray
from peers import ITK, LIBRARIES, SCIPY, THREADS, Library, Peer

TYPES = ("uint8", "int16", "float32")


@dataclass
class Timings:
    own: float
    copy: float
    peers: dict[Library, float]
    disagreements: list[str]

    def ratio(self, *among: Library) -> str:
        """To the fastest of these, or of all."""
        times = [seconds for library, seconds in self.peers.items() if library in (among or LIBRARIES)]
        return f"{min(times) / self.own:.{0 if min(times) > 20 * self.own else 1}f}" if times else ""


@cache
def volume(data: str, kind: str, side: int) -> NDArray[Any]:
    """The middle of a head; or dark and bright blocks of 32 voxels, under noise of half the range."""
    if data == "head":
        head = sitk.GetArrayFromImage(sitk.ReadImage(HEAD))
        head = np.pad(head, [(0, max(side - length, 0)) for length in head.shape], "symmetric")
        values = 10 * head[*(slice((n - side) // 2, (n + side) // 2) for n in head.shape)].astype(np.int16)
    else:
        z, y, x = np.ogrid[:side, :side, :side]
        values = ((x ^ y ^ z) & 32) * 40 + np.random.default_rng(0).integers(0, 1280, (side,) * 3, np.int16)
    return np.asarray(values // 10 if kind == "uint8" else values, kind)


def renumbered(labels: NDArray[Any]) -> NDArray[Any]:
    """Each object by its first voxel."""
    flat = labels.ravel()
    first = np.zeros(int(flat.max()) + 1, np.int64)
    first[flat[::-1]] = np.arange(flat.size, 0, -1)
    first[0] = 0
    return np.asarray(first[labels])


def share_that_differs(ours: NDArray[Any], theirs: NDArray[Any], case: Case, peer: Peer) -> float:
    limits = {"tolerance": case.tolerance, "outliers": case.outliers, "margin": case.margin} | peer.agreement
    if case.any_numbering:
        ours, theirs = renumbered(ours), renumbered(theirs)
    a, b = (np.squeeze(array).astype(np.float64) for array in (ours, theirs))
    if a.shape != b.shape:
        return 1
    inner = (slice(int(limits["margin"]), -int(limits["margin"]) or None),) * a.ndim
    truncation = ours.dtype.kind != "f" and limits["tolerance"] > 0
    share = float(np.mean(~(np.abs(a - b) <= max(limits["tolerance"] * np.ptp(b), truncation))[inner]))
    return share if share > limits["outliers"] else 0


def result_of(case: Case, file: Path) -> NDArray[Any]:
    if not case.columns:
        return np.asarray(sitk.GetArrayFromImage(sitk.ReadImage(file)))
    table = np.genfromtxt(file, delimiter=",", names=True)
    return np.column_stack([table[name] for name in case.columns.split()])


def time_peer(peer: Peer, array: NDArray[Any], runs: int) -> tuple[float, NDArray[Any]]:
    """The median of as many runs as fit half a second, after a first one. That counts if it is as long."""
    image = peer.library.load(array)
    times: list[float] = []
    while len(times) <= peer.library.compiles or (
        len(times) <= runs and sum(times[peer.library.compiles :]) < 0.5
    ):
        result = None
        start = time.perf_counter()
        result = peer.run(image)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), peer.library.unload(result)


def measure(case: Case, array: NDArray[Any], chosen: argparse.Namespace, folder: Path) -> Timings:
    image = sitk.GetImageFromArray(array)
    image = case.input(image) if case.input else image
    sitk.WriteImage(image, folder / "in.mha")
    for name, make in case.files.items():
        sitk.WriteImage(make(image), folder / name)
    output = "out.csv" if case.columns else "out.mha"
    words = [chosen.bench.resolve(), "--runs", str(chosen.runs), "steps", "in.mha", output]
    done = subprocess.run([*words, *shlex.split(case.words)], cwd=folder, check=True, stdout=subprocess.PIPE)
    own, copy = map(float, done.stdout.split())
    found = Timings(own, copy, {}, [])
    ours = result_of(case, folder / output)
    for peer in case.peers:
        if peer.library.name in chosen.peers:
            seconds, theirs = time_peer(peer, sitk.GetArrayFromImage(image), chosen.runs)
            found.peers[peer.library] = min(seconds, found.peers.get(peer.library, seconds))
            if share := share_that_differs(ours, theirs, case, peer):
                found.disagreements.append(f"{share:.2%} of the voxels disagree with {peer.library.name}")
    return found


def inputs_of(case: Case, chosen: argparse.Namespace) -> list[tuple[str, str]]:
    every = [(data, kind) for data in chosen.data for kind in chosen.types]
    return every[:1] if case.input else every


def cases(beginnings: list[str]) -> Iterator[Case]:
    for file in sorted(Path(__file__).with_name("cases").glob("*.py")):
        for case in runpy.run_path(str(file))["CASES"]:
            if case.words.startswith(tuple(beginnings or [""])):
                yield case


def row(case: Case, side: int, found: list[Timings]) -> str:
    """Times are those of the first input."""
    first = found[0]
    name = f"`{re.sub(r'(,[-0-9.]+){4,}', ',...', case.words)}`" + (
        f", {case.input.__name__}" if case.input else ""
    )
    best = min(first.peers, key=first.peers.__getitem__).name if first.peers else ""
    cells = [name, str(side), f"{1e3 * first.own:.1f}", f"{first.own / first.copy:.0f}"]
    cells += [first.ratio(ITK, SCIPY), best, *(each.ratio() for each in found)]
    return f"| {' | '.join(cells)} |"


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the volfilter-bench program")
    parser.add_argument("steps", nargs="*", help="only the rows that begin with one of these")
    parser.add_argument("--types", nargs="+", choices=TYPES, default=TYPES)
    parser.add_argument("--data", nargs="+", choices=["noise", "head"], default=["noise", "head"])
    names = [library.name for library in LIBRARIES]
    parser.add_argument("--peers", nargs="*", choices=names, default=names)
    parser.add_argument("--side", type=int, default=256, help="of the first input")
    parser.add_argument("--later-side", type=int, default=128, help="of the others; 256 takes an hour")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--verbose", action="store_true", help="every time, on standard error")
    return parser.parse_args()


def main() -> None:
    chosen = arguments()
    print(f"{THREADS} threads; {', '.join(map(str, LIBRARIES))}\n")
    columns = ["Steps", "Side", "ms", "Copies", "Beside SimpleITK and SciPy", "Best peer"]
    columns += [f"{data}, `{kind}`" for data in chosen.data for kind in chosen.types]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    all_agree = True
    for case in cases(chosen.steps):
        found: list[Timings] = []
        for data, kind in inputs_of(case, chosen):
            side = (chosen.later_side if found else chosen.side) // case.shrink
            with tempfile.TemporaryDirectory() as folder:
                found.append(last := measure(case, volume(data, kind, side), chosen, Path(folder)))
            for text in last.disagreements:
                all_agree = False
                print(f"{case.words} on {kind} {data}: {text}", file=sys.stderr)
            if chosen.verbose:
                peers = "".join(f", {peer.name} {1e3 * seconds:.1f}" for peer, seconds in last.peers.items())
                print(f"{case.words} on {kind} {data}, ms: {1e3 * last.own:.1f}{peers}", file=sys.stderr)
        print(row(case, chosen.side // case.shrink, found), flush=True)
    if not all_agree:
        sys.exit("some results disagree")


if __name__ == "__main__":
    main()
