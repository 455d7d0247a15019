"""Writes docs/steps.md and its gallery anew. Each picture is a step's own example, run on the phantom.

After scripts/test: build/venv/bin/python scripts/reference.py
"""

import json
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
PHANTOM = ROOT / "data/phantom.nii.gz"


def volfilter(*words: str | Path, folder: Path = ROOT) -> str:
    command = [ROOT / "build/bin/volfilter", *words]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def make_operands(folder: Path) -> None:
    """The files that the examples name."""
    shutil.copy(ROOT / "apps/examples/sharpen.cl", folder)
    shutil.copy(PHANTOM, folder / "fixed.nii.gz")
    volfilter(
        PHANTOM,
        *"gaussian 6mm save baseline.nii threshold otsu erode 15mm -o brain.nii.gz".split(),
        folder=folder,
    )
    phantom = sitk.ReadImage(PHANTOM)
    psf = np.exp(-((np.indices((7, 7, 7)) - 3) ** 2).sum(0) / 2)
    sitk.WriteImage(sitk.GetImageFromArray(psf.astype(np.float32)), folder / "psf.tif")
    streak = sitk.GetImageFromArray(np.eye(7, dtype=np.float32)[None] / 7)
    streak.SetSpacing(phantom.GetSpacing())
    sitk.WriteImage(streak, folder / "kernel.nii")
    sitk.WriteTransform(sitk.Euler3DTransform((0, 0, 0), 0, 0, -0.2, (10, 0, 0)), folder / "rigid.tfm")
    shifts = np.zeros((*phantom.GetSize()[::-1], 3))
    shifts[..., 0] = 4 * np.sin(np.arange(phantom.GetHeight()) / 8)[:, None]
    shifts[..., 1] = 3 * np.sin(np.arange(phantom.GetWidth()) / 6)
    field = sitk.GetImageFromArray(shifts, isVector=True)
    field.CopyInformation(phantom)
    sitk.WriteImage(field, folder / "1Warp.nii.gz")


def middle_slice(file: Path) -> Image.Image:
    """A pixel for each millimetre. uint8 as it is, unless it is a mask. Other types over their own range."""
    volume = sitk.ReadImage(file)
    values = sitk.GetArrayFromImage(volume)[volume.GetDepth() // 2, ::-1]
    if values.dtype != np.uint8 or values.max() == 1:
        values = np.interp(values, (values.min(), values.max()), (0, 255)).astype(np.uint8)
    width, height = (round(volume.GetSize()[i] * volume.GetSpacing()[i]) for i in range(2))
    return Image.fromarray(values).resize((width, height), Image.Resampling.NEAREST)


def main() -> None:
    gallery = ROOT / "docs/gallery"
    shutil.rmtree(gallery, ignore_errors=True)
    gallery.mkdir()
    before = middle_slice(PHANTOM)
    before.save(gallery / "phantom.png", optimize=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_operands(folder)
        for step in json.loads(volfilter("list", "--json")):
            volfilter(PHANTOM, *shlex.split(step["example"]), "-o", "after.nii", "--quiet", folder=folder)
            after = middle_slice(folder / "after.nii")
            if step["name"] in ("slice", "render"):  # their rows run downwards already
                after = after.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
            if step["name"] == "preview":
                after = Image.open(folder / "look.png").convert("L").reduce(3)
            after.save(gallery / f"{step['name']}.png", optimize=True)
    (ROOT / "docs/steps.md").write_text(volfilter("list", "--markdown"))


if __name__ == "__main__":
    main()
