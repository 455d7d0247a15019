"""Times steps on an NVIDIA GPU beside CuPy's and pyclesperanto's, and checks that the results agree."""

import argparse
import gzip
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cupy as cp
import numpy as np
import pyclesperanto as cle
from cupyx.scipy import ndimage
from gpu_rows import SETS, Row, weights

HEAD = "/usr/share/mricron/templates/ch2better.nii.gz"


def pattern(side: int, kind: str, head: Path | None) -> cp.ndarray:
    """The head, mirrored to fill the cube; or dark and bright blocks of 32 voxels, under uniform noise."""
    z, y, x = cp.ogrid[:side, :side, :side]
    noise = cp.random.default_rng(0).integers(0, 1280, (side,) * 3, cp.int32)
    values = ((x ^ y ^ z) & 32) * 40 + noise
    if head:
        voxels = np.frombuffer(gzip.decompress(head.read_bytes()), np.uint8, offset=352).reshape(
            316, 370, 301
        )
        values = 10 * cp.pad(cp.asarray(voxels, cp.int32), (0, side), "symmetric")[:side, :side, :side]
    if kind == "mask":
        return (values > 900 if head else ndimage.gaussian_filter(noise.astype(cp.float32), 2) > 650).astype(
            cp.uint8
        )
    return (values // 10 if kind == "uint8" else values).astype(kind)


def write_cube(volume: cp.ndarray, file: Path) -> None:
    kind = {"uint8": "UCHAR", "int16": "SHORT", "float32": "FLOAT"}[volume.dtype.name]
    sides = " ".join(map(str, volume.shape))
    header = f"NDims = 3\nDimSize = {sides}\nElementSpacing = 1 1 1\nElementType = MET_{kind}\n"
    header += "ElementDataFile = LOCAL\n"
    file.write_bytes(header.encode() + volume.get().tobytes())


def median_seconds(action: Callable[[], object], runs: int) -> float:
    """After a first run. A peer that takes long is run less often."""
    times: list[float] = []
    while len(times) < 2 or (len(times) <= runs and sum(times[1:]) < 0.3):
        cp.cuda.Device().synchronize()
        start = time.perf_counter()
        action()
        cp.cuda.Device().synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def share_that_differs(ours: cp.ndarray, theirs: cp.ndarray, tolerance: float) -> float:
    ours, theirs = ours.squeeze(), theirs.squeeze().astype(cp.float64)
    rounding = 0.5 if ours.dtype.kind != "f" and tolerance > 0 else 0
    return float(cp.mean(~(cp.abs(ours - theirs) <= rounding + tolerance * cp.ptp(theirs))))


def beside_cupy(row: Row, volume: cp.ndarray, ours: cp.ndarray, runs: int) -> tuple[float, bool]:
    """Its seconds, and whether it agrees."""
    array = volume.get() if row.on_host else None
    seconds = median_seconds(
        lambda: row.peer(cp.asarray(array)).get() if row.on_host else row.peer(volume), runs
    )
    return seconds, share_that_differs(
        ours, (row.reference or row.peer)(volume), row.tolerance
    ) <= row.outliers


def beside_clesperanto(row: Row, volume: cp.ndarray, ours: cp.ndarray, runs: int) -> tuple[float, bool]:
    if not (peer := row.clesperanto):
        return math.inf, True
    array = volume.get()
    image = cle.push(array)
    seconds = median_seconds(lambda: cle.pull(peer(cle.push(array))) if row.on_host else peer(image), runs)
    tolerance = row.tolerance + 0.02 if row.tolerance else 0
    return seconds, share_that_differs(ours, cp.asarray(cle.pull(peer(image))), tolerance) <= row.outliers


def measure(
    rows: list[Row], kind: str, chosen: argparse.Namespace, folder: Path
) -> Iterator[tuple[str, bool]]:
    """Lines of the table, each with whether the results agree."""
    volume = pattern(chosen.side, kind, chosen.head)
    write_cube(volume, folder / "in.mha")
    for side in (3, 21):
        write_cube(weights(side), folder / f"weights_{side}.mha")
    words = [chosen.bench.resolve(), "--runs", str(chosen.runs), "serve", "in.mha", "out.raw"]
    with subprocess.Popen(
        words, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as bench:

        def answer() -> list[str]:
            line = bench.stdout.readline() if bench.stdout else ""
            return line.split() or sys.exit("volfilter-bench has failed")

        copy, *device = answer()
        yield f"| a copy, on {' '.join(device)} | {kind} | {1e3 * float(copy):.2f} | | | | | | |", True
        for row in rows:
            way = "host" if row.on_host else "texture" if row.out_of_texture else "device"
            print(way, row.words, file=bench.stdin, flush=True)
            result, *texts = answer()
            shape, own = [int(text) for text in texts[:3]], [float(text) for text in texts[3:]]
            ours = cp.asarray(np.fromfile(folder / "out.raw", result)).reshape(shape)[
                ..., row.columns or slice(None)
            ]
            (cupys, agrees), (others, agrees_too) = (
                beside(row, volume, ours, chosen.runs) for beside in (beside_cupy, beside_clesperanto)
            )
            best = min(cupys, others)
            cells = [
                f"`{row.words}`" + {"host": ", host to host", "texture": ", from a texture"}.get(way, ""),
                kind,
                f"{1e3 * own[0]:.2f}",
            ]
            cells += ["" if way != "device" else f"{1e3 * own[1]:.2f}", f"{1e3 * cupys:.1f}"]
            cells += [f"{1e3 * others:.1f}" if row.clesperanto else "", f"{best / own[0]:.1f}"]
            cells += ["", ""] if way != "device" else [f"{best / own[1]:.1f}", f"{own[0] / float(copy):.1f}"]
            remark = "" if agrees else " CuPy's result differs."
            remark += "" if agrees_too else " pyclesperanto's result differs."
            yield f"| {' | '.join(cells)} |{remark}", not remark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the volfilter-bench program")
    parser.add_argument("steps", nargs="*", help="only the rows that begin with one of these")
    kinds = ["uint8", "int16", "float32"]
    parser.add_argument("--types", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS), help="of rows")
    parser.add_argument(
        "--head", nargs="?", type=Path, const=HEAD, help="mricron's ch2better, in place of noise"
    )
    parser.add_argument("--side", type=int, default=512)
    parser.add_argument("--runs", type=int, default=15)
    chosen = parser.parse_args()
    cle.select_device(device_type="gpu")
    cle.wait_for_kernel_to_finish(True)
    card = cp.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"CuPy {cp.__version__} and pyclesperanto {cle.__version__} on {card}\n")
    times = " | ".join(f"{name}, ms" for name in ("Buffer", "Texture", "CuPy", "pyclesperanto"))
    print(f"| Steps | Type | {times} | Times as fast | By texture | Copies |\n{'|---' * 9}|")
    all_agree = True
    for kind in [*chosen.types, "mask"]:
        rows = [
            row
            for name in chosen.sets
            if (name == "masks") == (kind == "mask")
            for row in SETS[name](chosen.side)
        ]
        rows = [row for row in rows if row.words.startswith(tuple(chosen.steps or [""]))]
        with tempfile.TemporaryDirectory() as folder:
            for line, agrees in measure(rows, kind, chosen, Path(folder)) if rows else []:
                print(line, flush=True)
                all_agree = all_agree and agrees
    if not all_agree:
        sys.exit("some results differ")


if __name__ == "__main__":
    main()
