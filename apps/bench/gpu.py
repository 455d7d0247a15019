"""Times steps on an NVIDIA GPU beside CuPy's and pyclesperanto's, and checks that the results agree."""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cupy as cp
import numpy as np
import pyclesperanto as cle
from cupyx.scipy import ndimage

Peer = Callable[[cp.ndarray], cp.ndarray]


@dataclass
class Row:
    words: str
    peer: Peer
    """CuPy's usual call, which is what is timed."""
    reference: Peer | None = None
    """What is compared instead, where the usual call truncates integers or has other taps."""
    tolerance: float = 0
    """By how much of the range of its result CuPy may differ, beyond the rounding of an integer."""
    outliers: float = 0
    """The share of voxels that may differ by more."""
    on_host: bool = False
    clesperanto: Callable[[Any], Any] | None = None
    """It truncates integers after each axis, so it may differ by 2% of the range more."""


def in_floats(peer: Peer) -> Peer:
    return lambda volume: peer(volume.astype(cp.float32))


def along_all(function: Callable[..., Any], length: int, *rest: str) -> Callable[[Any], Any]:
    return lambda image: function(image, None, length, length, length, *rest)


def gaussian(sigma: int, on_host: bool = False) -> Row:
    peer = partial(ndimage.gaussian_filter, sigma=sigma, mode="nearest")
    return Row(
        f"gaussian {sigma}vox", peer, in_floats(peer), 1e-5, 0, on_host, along_all(cle.gaussian_blur, sigma)
    )


def median(radius: int) -> Row:
    peer = partial(ndimage.median_filter, size=2 * radius + 1, mode="nearest")
    return Row(f"median {radius}vox", peer, clesperanto=along_all(cle.median, radius) if radius < 3 else None)


def ball(radius: int) -> Row:
    z, y, x = cp.ogrid[-radius : radius + 1, -radius : radius + 1, -radius : radius + 1]
    footprint = x * x + y * y + z * z <= radius * radius
    peer = partial(ndimage.grey_dilation, footprint=footprint, mode="nearest")
    return Row(f"dilate {radius}vox", peer, clesperanto=along_all(cle.maximum_filter, radius, "sphere"))


def box(radius: int) -> Row:
    peer = partial(ndimage.grey_dilation, size=2 * radius + 1, mode="nearest")
    return Row(f"dilate {radius}vox --shape box", peer, clesperanto=along_all(cle.maximum_filter, radius))


def mean(radius: int) -> Row:
    peer = partial(ndimage.uniform_filter, size=2 * radius + 1, mode="nearest")
    return Row(
        f"mean {radius}vox", peer, in_floats(peer), 1e-5, clesperanto=along_all(cle.mean_filter, radius)
    )


def gradient(sigma: int) -> Row:
    peer = partial(ndimage.gaussian_gradient_magnitude, sigma=sigma, mode="nearest", output=cp.float32)
    # volfilter scales the taps to be exact on a ramp, which CuPy's miss by up to 0.1%.
    return Row(f"gradient {sigma}vox", peer, in_floats(peer), 2e-3)


def rotation(side: int, interpolation: str, tolerance: float) -> Row:
    cos, sin = math.cos(math.pi / 6), math.sin(math.pi / 6)
    matrix = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    centre = np.full(3, (side - 1) / 2)
    affine = cp.asarray(np.column_stack([matrix, centre - matrix @ centre]))
    peer = partial(ndimage.affine_transform, matrix=affine, order=1)
    # The rim differs: volfilter counts half a voxel beyond the outermost centres as inside.
    return Row(
        f"rotate 30deg --axis z --interpolation {interpolation}",
        peer,
        in_floats(peer),
        tolerance,
        4 / side,
        clesperanto=lambda image: cle.rotate(image, None, 0, 0, 30, interpolate=True),
    )


def filter_rows(side: int, wide: bool) -> list[Row]:
    if wide:
        return [gaussian(4), gaussian(16), mean(16), median(3), ball(8), box(16), gradient(4), gradient(16)]
    rotations = [rotation(side, "linear", 1e-3), rotation(side, "hardware", 1e-2)]
    return [
        gaussian(2),
        mean(7),
        median(1),
        median(2),
        ball(3),
        box(7),
        gradient(1),
        *rotations,
        gaussian(2, True),
    ]


def in_order_of_appearance(labels: cp.ndarray) -> cp.ndarray:
    first = cp.full(int(labels.max()) + 1, labels.size, cp.int32)
    cp.minimum.at(first, labels.ravel(), cp.arange(labels.size, dtype=cp.int32))
    first[0] = -1
    return cp.argsort(cp.argsort(first))[labels]


def mask_rows() -> list[Row]:
    def label(mask: cp.ndarray) -> cp.ndarray:
        return ndimage.label(mask)[0]

    return [
        Row("distance", partial(ndimage.distance_transform_edt, float64_distances=False), tolerance=1e-6),
        Row("label --connectivity 6", label, lambda mask: in_order_of_appearance(label(mask))),
    ]


def pattern(side: int, kind: str) -> cp.ndarray:
    """Blocks of 32 voxels a side, dark and bright in turn, under uniform noise; or blobs, as a mask."""
    z, y, x = cp.ogrid[:side, :side, :side]
    noise = cp.random.default_rng(0).integers(0, 1280, (side,) * 3, cp.int32)
    if kind == "mask":
        return (ndimage.gaussian_filter(noise.astype(cp.float32), 2) > 650).astype(cp.uint8)
    values = ((x ^ y ^ z) & 32) * 40 + noise
    return (values // 10 if kind == "uint8" else values).astype(kind)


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
    theirs = theirs.astype(cp.float64)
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
    volume = pattern(chosen.side, kind)
    volume.get().tofile(folder / "in")
    settings = ["--side", str(chosen.side), "--runs", str(chosen.runs)]
    words = [chosen.bench.resolve(), *settings, "serve", volume.dtype.name, folder / "in", folder / "out"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bench:

        def answer() -> list[str]:
            line = bench.stdout.readline() if bench.stdout else ""
            return line.split() or sys.exit("volfilter-bench has failed")

        copy, *device = answer()
        yield f"| a copy, on {' '.join(device)} | {kind} | {1e3 * float(copy):.2f} | | | | | | |", True
        for row in rows:
            print("host" if row.on_host else "device", row.words, file=bench.stdin, flush=True)
            result, *texts = answer()
            own = [float(text) for text in texts]
            ours = cp.asarray(np.fromfile(folder / "out", result)).reshape(volume.shape)
            (cupys, agrees), (others, agrees_too) = (
                beside(row, volume, ours, chosen.runs) for beside in (beside_cupy, beside_clesperanto)
            )
            best = min(cupys, others)
            cells = [
                f"`{row.words}`" + (", host to host" if row.on_host else ""),
                kind,
                f"{1e3 * own[0]:.2f}",
            ]
            cells += ["" if row.on_host else f"{1e3 * own[1]:.2f}", f"{1e3 * cupys:.1f}"]
            cells += [f"{1e3 * others:.1f}" if row.clesperanto else "", f"{best / own[0]:.1f}"]
            cells += ["", ""] if row.on_host else [f"{best / own[1]:.1f}", f"{own[0] / float(copy):.1f}"]
            remark = "" if agrees else " CuPy's result differs."
            remark += "" if agrees_too else " pyclesperanto's result differs."
            yield f"| {' | '.join(cells)} |{remark}", not remark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the volfilter-bench program")
    parser.add_argument("steps", nargs="*", help="only the rows that begin with one of these")
    kinds = ["uint8", "int16", "float32", "mask"]
    parser.add_argument("--types", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--wide", action="store_true", help="radii and sigmas up to 16 voxels")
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
    for kind in chosen.types:
        rows = mask_rows() if kind == "mask" else filter_rows(chosen.side, chosen.wide)
        rows = [row for row in rows if row.words.startswith(tuple(chosen.steps or [""]))]
        with tempfile.TemporaryDirectory() as folder:
            for line, agrees in measure(rows, kind, chosen, Path(folder)) if rows else []:
                print(line, flush=True)
                all_agree = all_agree and agrees
    if not all_agree:
        sys.exit("some results differ")


if __name__ == "__main__":
    main()
