"""Times every step beside ITK's, through SimpleITK, and checks that the results agree."""

import argparse
import runpy
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from case import Case, Operation, median_seconds


class Disagreement(Exception):
    pass


def pattern(side: int, kind: str) -> sitk.Image:
    """Blocks of 32 voxels a side, dark and bright in turn, under uniform noise of half the range."""
    z, y, x = np.ogrid[:side, :side, :side]
    values = ((x ^ y ^ z) & 32) * 40 + np.random.default_rng(0).integers(0, 1280, (side,) * 3, np.int16)
    return sitk.GetImageFromArray((values // 10 if kind == "uint8" else values).astype(kind))


def share_that_differs(ours: sitk.Image, theirs: sitk.Image, case: Case) -> float:
    a, b = (sitk.GetArrayFromImage(image).astype(np.float64) for image in (ours, theirs))
    inner = (slice(case.margin, -case.margin or None),) * a.ndim
    return float(np.mean(~(np.abs(a - b) <= case.tolerance * np.ptp(b))[inner])) if a.shape == b.shape else 1


def result_of(case: Case, file: Path) -> sitk.Image:
    if not case.columns:
        return sitk.ReadImage(file)
    table = np.genfromtxt(file, delimiter=",", names=True)
    return sitk.GetImageFromArray(np.column_stack([table[name] for name in case.columns.split()]))


def measure(case: Case, kind: str, bench: str, side: int, runs: int, folder: Path) -> str:
    image = case.input(pattern(side, kind)) if case.input else pattern(side, kind)
    sitk.WriteImage(image, folder / "in.mha")
    for name, make in case.files.items():
        sitk.WriteImage(make(image), folder / name)
    output = "out.csv" if case.columns else "out.mha"
    words = [bench, "--runs", str(runs), "steps", "in.mha", output, *shlex.split(case.words)]
    own = float(subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    on = f", {case.input.__name__}" if case.input else ""
    row = f"| `{case.words}`{on} | {side} | {kind} | {1e3 * own:.1f} |"
    if not case.peers:
        return f"{row} | | |"

    results: dict[str, sitk.Image] = {}

    def run(name: str, peer: Operation) -> None:
        results.pop(name, None)
        results[name] = peer(image)

    times = median_seconds([partial(run, *peer) for peer in case.peers.items()], runs)
    for name, theirs in results.items():
        share = share_that_differs(result_of(case, folder / output), theirs, case)
        if share > case.outliers:
            raise Disagreement(f"{case.words} on {kind}: {share:.2%} of the voxels disagree with {name}")
    best, name = min(zip(times, case.peers, strict=True))
    return f"{row} {1e3 * best:.1f} | {name} | {best / own:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", type=Path, help="the volfilter-bench program")
    parser.add_argument("steps", nargs="*", help="only the rows that begin with one of these")
    parser.add_argument("--types", nargs="+", choices=["uint8", "int16", "float32"], default=["uint8"])
    parser.add_argument("--side", type=int, default=256)
    parser.add_argument("--runs", type=int, default=5)
    chosen = parser.parse_args()
    threads = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    print(f"ITK {sitk.Version.ITKVersionString()}, {threads} threads\n")
    print("| Steps | Side | Type | volfilter, ms | ITK, ms | ITK's filter | Times as fast |")
    print("|---|---|---|---|---|---|---|")
    failures = []
    for file in sorted(Path(__file__).with_name("cases").glob("*.py")):
        for case in runpy.run_path(str(file))["CASES"]:
            for kind in chosen.types if case.words.startswith(tuple(chosen.steps or [""])) else []:
                with tempfile.TemporaryDirectory() as folder:
                    side, bench = chosen.side // case.shrink, str(chosen.bench.resolve())
                    try:
                        print(measure(case, kind, bench, side, chosen.runs, Path(folder)), flush=True)
                    except Disagreement as error:
                        failures.append(str(error))
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
