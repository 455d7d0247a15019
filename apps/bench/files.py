"""Times the command from file to file, and measures its memory. Every result is checked."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from case import median_seconds
from scipy import ndimage

HEAD = "/usr/share/mricron/templates/ch2better.nii.gz"


def head(command: str, folder: Path) -> None:
    """SimpleITK is loaded already, while the command starts anew each time."""
    ours, theirs = folder / "ours.nii.gz", folder / "theirs.nii.gz"

    def recursive() -> None:
        image = sitk.ReadImage(HEAD)
        sitk.WriteImage(sitk.Cast(sitk.SmoothingRecursiveGaussian(image, 1.0), image.GetPixelID()), theirs)

    def discrete() -> None:
        sitk.WriteImage(sitk.DiscreteGaussian(sitk.ReadImage(HEAD), 1.0), theirs)

    def volfilter() -> None:
        subprocess.run([command, HEAD, "gaussian", "1mm", "-o", ours], check=True)

    own, *peers = median_seconds([volfilter, recursive, discrete], runs=15)
    a, b = (sitk.GetArrayFromImage(sitk.ReadImage(file)).astype(np.int16) for file in (ours, theirs))
    if np.abs(a - b).max() > 0.03 * 256:  # ITK's Gaussians only approximate this one, and truncate
        sys.exit("the results disagree")
    print("| `gaussian 1mm`, ch2better.nii.gz to .nii.gz | Time | Times as long |\n|---|---|---|")
    print(f"| volfilter | {own:.3f} s | |")
    for name, seconds in zip(("recursive", "discrete"), peers, strict=True):
        print(f"| SimpleITK {sitk.Version.VersionString()}, {name} | {seconds:.2f} s | {seconds / own:.1f} |")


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
    suites = {"head": head, "large": large}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", help="the volfilter program")
    parser.add_argument("suite", nargs="?", choices=suites, help="default: both")
    arguments = parser.parse_args()
    for name in [arguments.suite] if arguments.suite else suites:
        with tempfile.TemporaryDirectory() as folder:
            suites[name](arguments.command, Path(folder))
        print()


if __name__ == "__main__":
    main()
