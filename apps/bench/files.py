"""Times the command from file to file, and measures its memory. Every result is checked."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import niimath
import numpy as np
import SimpleITK as sitk
from picsl_c3d import Convert3D
from scipy import ndimage

HEAD = "/usr/share/mricron/templates/ch2better.nii.gz"


def median_seconds(actions: list[Callable[[], object]], runs: int) -> list[float]:
    """The actions take turns, and each has run once before. Those that take seconds are run less often."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(runs + 1):
        for action, own in zip(actions, times, strict=True):
            if sum(own) < 0.4 * runs or len(own) < 2:
                start = time.perf_counter()
                action()
                own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]


def simpleitks(output: Path) -> None:
    image = sitk.ReadImage(HEAD)
    sitk.WriteImage(sitk.Cast(sitk.SmoothingRecursiveGaussian(image, 1.0), image.GetPixelID()), output)


def niimaths(output: Path) -> None:
    program = Path(niimath.__file__).parent / "bin" / "niimath"
    subprocess.run([program, HEAD, "-s", "1", output, "-odt", "input"], check=True)


def c3ds(output: Path) -> None:
    Convert3D().execute(f"{HEAD} -smooth-fast 1mm -type uchar -o {output}")


def head(command: str, folder: Path) -> None:
    """SimpleITK and c3d are loaded already, while the commands start anew each time."""

    def volfilters(output: Path) -> None:
        subprocess.run([command, HEAD, "gaussian", "1mm", "-o", output], check=True)

    tools = {"volfilter": volfilters, "niimath": niimaths, "c3d": c3ds, "SimpleITK": simpleitks}
    files = [folder / f"{name}.nii.gz" for name in tools]
    times = median_seconds([partial(tools[name], folder / f"{name}.nii.gz") for name in tools], runs=15)
    ours = sitk.GetArrayFromImage(sitk.ReadImage(files[0])).astype(np.int16)
    print(
        "| `gaussian 1mm`, ch2better.nii.gz to .nii.gz | Time | Times as long | Output |\n|---|---|---|---|"
    )
    for name, file, seconds in zip(tools, files, times, strict=True):
        # The others only approximate this Gaussian, or truncate.
        if np.abs(ours - sitk.GetArrayFromImage(sitk.ReadImage(file))).max() > 0.03 * 256:
            sys.exit(f"the result disagrees with that of {name}")
        print(f"| {name} | {seconds:.2f} s | {seconds / times[0]:.1f} | {file.stat().st_size / 1e6:.2f} MB |")


def start(command: str, folder: Path) -> None:
    """What a run costs before its voxels, beside a program that only runs one cached kernel."""
    source, target = folder / "in.nii", folder / "out.nii"
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 64), np.uint8)
    sitk.WriteImage(sitk.GetImageFromArray(noise), source)
    words = [
        [command, str(source), "gaussian", "1mm", "-o", str(target)],
        [f"{command}-bare", str(folder / "binary")],
    ]
    own, bare = median_seconds([partial(subprocess.run, each, check=True) for each in words], runs=25)
    expected = ndimage.gaussian_filter(noise.astype(float), 1, mode="nearest")
    if np.abs(sitk.GetArrayFromImage(sitk.ReadImage(target)) - expected).max() > 0.5 + 255e-5:
        sys.exit("the result is wrong")
    print("| From start to exit | Time | Times as long |\n|---|---|---|")
    print(f"| A bare OpenCL program | {1e3 * bare:.0f} ms | |")
    print(f"| `gaussian 1mm` on a 64³ file | {1e3 * own:.0f} ms | {own / bare:.1f} |")


def examining(command: str, folder: Path) -> None:
    """What a scan pays for the look that tells it from unmarked labels."""
    plain, stated = folder / "plain.nii", folder / "stated.nii"
    turn = [command, HEAD, "rotate", "10deg"]
    words = [[*turn, "--interpolation", "linear", "-o", str(stated)], [*turn, "-o", str(plain)]]
    without, examined = median_seconds([partial(subprocess.run, each, check=True) for each in words], runs=41)
    if plain.read_bytes() != stated.read_bytes():
        sys.exit("the results differ")
    print("| `rotate 10deg`, ch2better.nii.gz to .nii | Time | Times as long |\n|---|---|---|")
    print(f"| With `--interpolation linear` | {1e3 * without:.0f} ms | |")
    print(f"| Examined for unmarked labels first | {1e3 * examined:.0f} ms | {examined / without:.2f} |")


def slices(command: str, folder: Path) -> None:
    """The slices are small, so most of the time goes into their headers."""
    print("| A DICOM series of 64x64 to .nii | Time | For each slice |\n|---|---|---|")
    source, target = folder / "in.nii", folder / "out.nii"
    for count in (300, 3000):
        noise = np.random.default_rng(0).integers(0, 4096, (count, 64, 64), np.int16)
        sitk.WriteImage(sitk.GetImageFromArray(noise), source)
        series = folder / f"{count}.dcm"
        subprocess.run([command, source, "-o", series], check=True)
        words = [command, str(series), "-o", str(target)]
        (seconds,) = median_seconds([partial(subprocess.run, words, check=True)], runs=15)
        if not np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(target)), noise):
            sys.exit("the result is wrong")
        print(f"| {count:,} slices | {1e3 * seconds:.0f} ms | {1e6 * seconds / count:.0f} µs |")


def peak_and_seconds(words: list[str], folder: Path) -> tuple[float, float]:
    """The peak is in MiB, and includes mapped pages. A child of this process would inherit its peak."""
    report = folder / "time.txt"
    subprocess.run(["/usr/bin/time", "-f", "%M %e", "-o", report, *words], check=True)
    kibibytes, seconds = report.read_text().split()
    return int(kibibytes) / 1024, float(seconds)


def large(command: str, folder: Path) -> None:
    """Needs 16 GiB of disk."""
    side = 2048
    source, target = folder / "in.raw", folder / "out.raw"
    steps = [*"median 1vox gaussian 2vox --memory 256MiB -o".split(), str(target)]
    noise = np.random.default_rng(0).integers(0, 256, side * side + 7 * side, np.uint8)

    source.write_bytes(noise[: 32**3].tobytes())
    for _ in range(2):  # the first run compiles
        tiny, _seconds = peak_and_seconds([command, str(source), "--raw", "32x32x32:uint8", *steps], folder)
    with source.open("wb") as file:
        for z in range(side):
            file.write(noise[7 * z : 7 * z + side * side].tobytes())
    layout = f"{side}x{side}x{side}:uint8"
    peak, seconds = peak_and_seconds([command, str(source), "--raw", layout, *steps], folder)

    before, after = (np.memmap(file, np.uint8, "r", shape=(side,) * 3) for file in (source, target))
    for z in (512, 1024, side - 8):  # voxel 2^31, voxel 2^32, and the last
        median = ndimage.median_filter(before[z - 20 : z + 20, -40:, -60:], 3, mode="nearest")
        expected = ndimage.gaussian_filter(median.astype(float), 2, mode="nearest")[12:28, 10:, 10:]
        if np.abs(after[z - 8 : z + 8, -30:, -50:] - expected).max() > 0.5 + 255e-5:
            sys.exit(f"the slices around {z} are wrong")
    print("| `median 1vox gaussian 2vox --memory 256MiB` | Time | Peak resident memory |\n|---|---|---|")
    print(f"| 32 KiB of uint8 | | {tiny:.0f} MiB |")
    print(f"| 8 GiB of uint8 | {seconds:.1f} s | {peak:.0f} MiB, or {peak - tiny:.0f} MiB more |")


def main() -> None:
    suites = {"head": head, "start": start, "examining": examining, "slices": slices, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the volfilter program")
    parser.add_argument("suite", nargs="?", choices=suites, help="default: all")
    arguments = parser.parse_args()
    for name in [arguments.suite] if arguments.suite else suites:
        with tempfile.TemporaryDirectory() as folder:
            suites[name](arguments.command, Path(folder))
        print()


if __name__ == "__main__":
    main()
