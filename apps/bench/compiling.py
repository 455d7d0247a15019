"""Times first runs, with every cache empty, beside that of a bare OpenCL program with one tiny kernel."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HEAD = "/usr/share/mricron/templates/ch2.nii.gz"
CHAINS = ["median 1vox gaussian 1.5mm", "gaussian 1mm threshold otsu keep-largest fill-holes label-stats"]
SIGMAS = ["0.7vox", "2vox", "4.2vox", "9vox"]


class Newcomer:
    """A user whose caches, ours and the drivers', are all new."""

    def __init__(self, folder: Path) -> None:
        self.home = Path(tempfile.mkdtemp(dir=folder))
        chosen = (
            "XDG_CACHE_HOME",
            "POCL_CACHE_DIR",
            "CUDA_CACHE_PATH",
            "VOLFILTER_CACHE",
            "VOLFILTER_STAND_INS",
        )
        self._env = {name: value for name, value in os.environ.items() if name not in chosen}
        self._env["HOME"] = str(self.home)

    def seconds(self, *words: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(words, env=self._env, cwd=self.home, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def first_and_second(self, command: Path, scan: Path, steps: str) -> tuple[float, float]:
        first, second = (
            self.seconds(command, scan, *steps.split(), "-q", "-o", f"{run}.nii") for run in range(2)
        )
        if (self.home / "0.nii").read_bytes() != (self.home / "1.nii").read_bytes():
            sys.exit(f"the first run of {steps} differs from the second")
        return first, second


def one_round(command: Path, scan: Path, folder: Path) -> dict[str, tuple[float, float]]:
    bare, user = command.with_name("volfilter-bare"), Newcomer(folder)
    times = {"A bare OpenCL program": (user.seconds(bare, "binary"), user.seconds(bare, "binary"))}
    for chain in CHAINS:
        times[f"`{chain}`"] = Newcomer(folder).first_and_second(command, scan, chain)
    for sigma in SIGMAS:
        user = Newcomer(folder)
        user.first_and_second(command, scan, "gaussian 4vox")
        times[f"`gaussian {sigma}`, after `4vox`"] = user.first_and_second(command, scan, f"gaussian {sigma}")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the volfilter program, with volfilter-bare beside it")
    parser.add_argument("--scan", type=Path, default=HEAD)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command, scan = arguments.command.absolute(), arguments.scan.absolute()
        rounds = [one_round(command, scan, Path(folder)) for _ in range(arguments.runs)]
    print("| From start to exit | First run | Times the bare program's | Second run |\n|---|---|---|---|")
    bare = None
    for name in rounds[0]:
        first, second = (statistics.median(times[name][run] for times in rounds) for run in range(2))
        bare = bare or first
        print(f"| {name} | {first:.2f} s | {first / bare:.2f} | {second:.3f} s |")


if __name__ == "__main__":
    main()
