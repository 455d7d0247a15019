"""Times registration, motion correction and N4 beside greedy, ANTs and SimpleITK, and scores every result.

From file to file, each side reads .nii.gz and writes the result as .nii, with the field if it deforms.
volfilter starts anew each time, with its kernels cached, while a peer is loaded already. From array to array,
each side takes volumes in memory and gives a new one. volfilter's times are medians, and a peer runs once.

With --no-peers it needs only NumPy, SciPy and the two programs. VOLFILTER_DEVICE picks the device.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import registration_scores as scores
from registration_scores import Scores


@dataclass
class Measure:
    score: Callable[[Path, Path], Scores]
    form: str
    more_is_better: bool = False


DICE = Measure(scores.overlap, "Dice {:.3f}", more_is_better=True)
LANDMARKS = Measure(scores.landmark_error, "{:.2f} mm")
TRANSFORM = Measure(scores.transform_error, "{:.2f} mm")
MOTION = Measure(scores.motion_error, "{:.3f} mm")
VARIATION = Measure(scores.white_variation, "{:.2f}%")


@dataclass
class Row:
    title: str
    folder: str
    words: str
    """The input and the steps. Files are the folder's."""
    peer: str
    """A method of registration_peers.py."""
    measure: Measure
    bound: float
    """The worst accuracy that passes."""
    most_roughness: float = math.inf
    """A rougher field would buy Dice."""


DEFORM = "moving.nii.gz register fixed.nii.gz --model deformable"
ROWS = {
    "brain-2mm": Row("Brain 2 mm, deformable", "brain_2mm", DEFORM, "greedy-deformable", DICE, 0.666, 0.35),
    "brain-1mm": Row("Brain 1 mm, deformable", "brain_1mm", DEFORM, "greedy-deformable", DICE, 0.725),
    "affine": Row(
        "Brain 2 mm, affine", "brain_2mm", "moving.nii.gz register fixed.nii.gz", "greedy-affine", DICE, 0.485
    ),
    "lung": Row("Lung", "lung", f"{DEFORM} --mask fixed_mask.nii.gz", "greedy-deformable", LANDMARKS, 1.4),
    "ct-mr": Row(
        "CT to MR, rigid",
        "ct_mr",
        "moving.nii.gz register fixed.nii.gz --model rigid",
        "ANTs-rigid",
        TRANSFORM,
        2.5,
    ),
    "motion": Row("Motion", "motion", "series.nii.gz motion-correct --to first", "ANTs-motion", MOTION, 0.04),
    "n4": Row("N4 at 1 mm", "bias_1mm", "t1.nii.gz n4 --mask labels.nii.gz", "SimpleITK-n4", VARIATION, 4.8),
}
SIDE_FILES = {"register": ["--save-transform", "{}/field.nii"], "motion-correct": ["--csv", "{}/motion.csv"]}

# A child inherits the peak memory of the process that starts it, so a small one does that.
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


@dataclass
class Outcome:
    scores: Scores
    files: float
    arrays: float
    peak_bytes: float = 0


def numbers_from(*words: str | Path, folder: Path) -> list[float]:
    printed = subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [float(word) for word in printed.split()]


def run_volfilter(row: Row, chosen: argparse.Namespace, results: Path) -> Outcome:
    folder, result = chosen.data / row.folder, results / "result.nii"
    source, *steps = row.words.split()
    side_files = [word.format(results) for word in SIDE_FILES.get(steps[0], [])]

    def command(*outputs: str | Path) -> list[float]:
        words = [chosen.programs / "volfilter", source, *steps, *outputs, "-o", result, "--quiet"]
        return numbers_from(sys.executable, "-S", "-c", STOPWATCH, *words, folder=folder)

    command(*side_files)
    found = row.measure.score(folder, results)
    # A linear transform is saved as a field only to be scored.
    outputs = side_files if "deformable" in steps else []
    runs = []
    for _ in range(chosen.runs):
        for file in results.iterdir():
            file.unlink()
        runs.append(command(*outputs))
    seconds, peaks = zip(*runs, strict=True)

    in_memory = results / "in_memory.nii"
    bench = [chosen.programs / "volfilter-bench", "--runs", str(chosen.runs), "steps"]
    arrays, _copy = numbers_from(*bench, source, in_memory, *steps, folder=folder)
    if not np.array_equal(scores.read(in_memory).voxels, scores.read(result).voxels):
        sys.exit(f"{row.title}: the result in memory differs from the command's")
    return Outcome(found, statistics.median(seconds), arrays, max(peaks))


def run_peer(row: Row, chosen: argparse.Namespace, results: Path) -> Outcome:
    folder, script = chosen.data / row.folder, Path(__file__).resolve().with_name("registration_peers.py")
    files, arrays = numbers_from(
        sys.executable, script, row.peer, folder, results, str(chosen.threads), folder=results
    )
    return Outcome(row.measure.score(folder, results), files, arrays)


def remarks_on(row: Row, found: Scores) -> str:
    passes = found.accuracy >= row.bound if row.measure.more_is_better else found.accuracy <= row.bound
    remarks = "" if passes else f" It misses {row.measure.form.format(row.bound)}."
    remarks += " It folds." if found.folds else ""
    is_rough = (found.roughness or 0) > row.most_roughness
    return remarks + (" Its field is too rough." if is_rough else "")


def cells_of(row: Row, outcome: Outcome) -> list[str]:
    found, deforms = outcome.scores, "deformable" in row.words
    return [
        row.measure.form.format(found.accuracy),
        f"{found.folds}" if deforms else "",
        f"{found.roughness:.2f}" if deforms else "",
        f"{outcome.files:.3g}",
        f"{outcome.arrays:.3g}",
    ]


def print_cells(cells: list[str], remarks: str = "") -> None:
    print(f"| {' | '.join(cells)} |{remarks}", flush=True)


def measure(row: Row, chosen: argparse.Namespace) -> bool:
    """Prints a line for each side, and says whether volfilter's result passes."""
    with tempfile.TemporaryDirectory() as folder:
        ours = run_volfilter(row, chosen, Path(folder))
    remarks = remarks_on(row, ours.scores)
    print_cells(
        [row.title, "volfilter", *cells_of(row, ours), f"{ours.peak_bytes / 1e6:.0f}", "", ""], remarks
    )
    if not chosen.no_peers:
        with tempfile.TemporaryDirectory() as folder:
            peer = run_peer(row, chosen, Path(folder))
        ratios = [f"{peer.files / ours.files:.1f}", f"{peer.arrays / ours.arrays:.1f}"]
        print_cells(["", row.peer.partition("-")[0], *cells_of(row, peer), "", *ratios])
    return not remarks


def parse_arguments() -> argparse.Namespace:
    def whole(path: str) -> Path:
        return Path(path).resolve()

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", type=whole, help="the folder with volfilter and volfilter-bench")
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; default: all")
    parser.add_argument(
        "--data",
        type=whole,
        default=os.environ.get("VOLFILTER_TEST_DATA", ".") + "/registration",
        help="with a folder for each pair; default: $VOLFILTER_TEST_DATA/registration",
    )
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores"
    )
    parser.add_argument("--runs", type=int, default=5, help="timed runs for each median")
    chosen = parser.parse_intermixed_args()
    if not 1 <= chosen.threads <= len(os.sched_getaffinity(0)) or chosen.runs < 1:
        parser.error("--threads is from 1 to the number of cores, and --runs at least 1")
    chosen.rows = chosen.rows or list(ROWS)
    for name in chosen.rows:
        if name not in ROWS:
            parser.error(f"{name} is none of {', '.join(ROWS)}")
        if not (chosen.data / ROWS[name].folder).is_dir():
            parser.error(
                f"there is no {chosen.data / ROWS[name].folder}; --data names the folder of the pairs"
            )
    return chosen


def main() -> None:
    chosen = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: chosen.threads])
    for name in ("POCL_MAX_PTHREAD_COUNT", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"):
        os.environ[name] = str(chosen.threads)
    os.environ["ANTS_RANDOM_SEED"] = "1"
    devices = json.loads(subprocess.check_output([chosen.programs / "volfilter", "devices", "--json"]))
    print(f"{next(one['name'] for one in devices if one['default'])}, with {chosen.threads} thread(s)\n")
    columns = ["Work", "Tool", "Accuracy", "Folds", "Deviation of log Jacobian", "Files, s", "Arrays, s"]
    columns += ["Peak, MB", "Times as long, files", "Times as long, arrays"]
    print_cells(columns)
    print("|---" * len(columns) + "|")
    failed = []
    for name in chosen.rows:
        try:
            passes = measure(ROWS[name], chosen)
        except subprocess.CalledProcessError:
            print_cells([ROWS[name].title, *[""] * (len(columns) - 1)], " A program has failed.")
            passes = False
        failed += [] if passes else [name]
    if failed:
        sys.exit(f"these rows fall short: {', '.join(failed)}")


if __name__ == "__main__":
    main()
