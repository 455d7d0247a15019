"""Adds noise to a real T1 head, and measures how much of it each denoiser removes with its defaults."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import TypeAlias

import numpy as np
import numpy.typing as npt
import SimpleITK as sitk

Voxels: TypeAlias = npt.NDArray[np.float64]

STEPS = ["gaussian 0.7mm", "bilateral 1mm", "diffusion", "tv", "nlm"]
NOISES = [("Gaussian", 5), ("Gaussian", 10), ("Gaussian", 20), ("Rician", 10)]


def with_noise(clean: Voxels, kind: str, sigma: float) -> Voxels:
    """Rician noise is that of a magnitude image, whose real and imaginary parts have Gaussian noise."""
    random = np.random.default_rng(0)
    noisy: Voxels = clean + random.normal(0, sigma, clean.shape)
    return np.hypot(noisy, random.normal(0, sigma, clean.shape)) if kind == "Rician" else noisy


def psnr(clean: Voxels, found: Voxels) -> str:
    """Within the head only: the empty background would flatter any smoothing."""
    return f"{10 * np.log10(255**2 / np.mean((found - clean)[clean > 0] ** 2)):.1f}"


def measure(command: Path, head: sitk.Image, kind: str, sigma: float, folder: Path) -> list[str]:
    clean = sitk.GetArrayFromImage(head).astype(np.float64)
    noisy = with_noise(clean, kind, sigma)
    image = sitk.GetImageFromArray(noisy.astype(np.float32))
    image.CopyInformation(head)
    sitk.WriteImage(image, folder / "in.mha")
    cells, report = [psnr(clean, noisy)], ""
    for step in STEPS:
        words = [str(command), "in.mha", *step.split(), "-o", "out.mha"]
        report = subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
        cells.append(psnr(clean, sitk.GetArrayFromImage(sitk.ReadImage(folder / "out.mha"))))
    return [f"{kind}, {sigma}", report.split()[-1], *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the volfilter program")
    parser.add_argument(
        "--head",
        type=Path,
        default=Path("/usr/share/mricron/templates/ch2.nii.gz"),
        help="an 8-bit scan with little noise; the default comes with Debian's mricron-data",
    )
    chosen = parser.parse_args()
    head = sitk.ReadImage(chosen.head)
    columns = ["Noise added", "Estimated", "Noisy", *(f"`{step}`" for step in STEPS)]
    print("|", " | ".join(columns), "|")
    print("|---" * len(columns) + "|")
    for kind, sigma in NOISES:
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(chosen.command.resolve(), head, kind, sigma, Path(folder))
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
