"""Draws docs/registration.png: the phantom as an atlas, a subject made from it, and the labels on that.

After scripts/test: build/venv/bin/python scripts/registration_picture.py
"""

import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from reference import PHANTOM, ROOT, volfilter

ZOOM = 2
COLOURS = {1: (255, 200, 0), 2: (0, 200, 255), 3: (255, 70, 110)}


def make_scans(folder: Path) -> None:
    """The subject is the atlas, bent, stretched, turned and moved."""
    atlas = sitk.ReadImage(PHANTOM)
    values = sitk.GetArrayFromImage(sitk.Median(atlas))
    within = sitk.GetArrayFromImage(sitk.BinaryErode(sitk.Median(atlas) > 0, [13, 13, 10])) > 0
    brain = sitk.BinaryFillhole(sitk.BinaryErode(sitk.Median(atlas) > 0, [7, 7, 5]))
    _, y, x = np.indices(values.shape)
    parts = [
        within & (values > 195) & (x > 60) & (y < 60),
        within & (values < 70),
        sitk.GetArrayFromImage(brain) > 0,
    ]
    labels = sitk.GetImageFromArray(np.select(parts, [3, 2, 1]).astype(np.uint8))
    labels.CopyInformation(atlas)
    sitk.WriteImage(labels, folder / "atlas_dseg.nii")

    bend = sitk.GetImageFromArray(
        np.stack([3 * np.sin(y / 13), 2 * np.sin(x / 11), 0 * x], -1), isVector=True
    )
    bend.CopyInformation(atlas)
    pose = sitk.Similarity3DTransform(1.12, (0, 0, 1), 0.45, (4, -6, 0))
    both = sitk.CompositeTransform([sitk.DisplacementFieldTransform(bend), pose])
    sitk.WriteImage(sitk.Resample(atlas, both), folder / "head.nii")


def panel(scan: Path, labels: Path, title: str) -> Image.Image:
    """The middle slice, with the outlines of the labels."""

    def middle(file: Path, method: Image.Resampling) -> np.ndarray:
        volume = sitk.ReadImage(file)
        size = [round(volume.GetSize()[i] * volume.GetSpacing()[i] * ZOOM) for i in range(2)]
        plane = sitk.GetArrayFromImage(volume)[volume.GetDepth() // 2, ::-1]
        return np.array(Image.fromarray(plane).resize((size[0], size[1]), method))

    pixels = np.repeat(middle(scan, Image.Resampling.BILINEAR)[..., None], 3, -1) // 5 * 4
    names = middle(labels, Image.Resampling.NEAREST)
    for label, colour in COLOURS.items():
        inside = names >= 1 if label == 1 else names == label
        core = np.all([np.roll(inside, step, axis) for step in (-2, 2) for axis in (0, 1)], 0)
        pixels[inside & ~core] = colour
    picture = Image.fromarray(np.pad(pixels, [(26, 0), (0, 0), (0, 0)]))
    ImageDraw.Draw(picture).text((picture.width / 2, 6), title, "white", ImageFont.load_default(16), "ma")
    return picture


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_scans(folder)
        for model in ("affine", "deformable"):
            words = f"--model {model} --name t use atlas_dseg.nii transform inverse:@t -o {model}.nii"
            volfilter("head.nii", "register", PHANTOM, *words.split(), folder=folder)
        panels = [
            panel(PHANTOM, folder / "atlas_dseg.nii", "The atlas"),
            panel(folder / "head.nii", folder / "affine.nii", "The subject, affine"),
            panel(folder / "head.nii", folder / "deformable.nii", "The subject, deformable"),
        ]
    Image.fromarray(np.hstack([np.array(one) for one in panels])).save(
        ROOT / "docs/registration.png", optimize=True
    )


if __name__ == "__main__":
    main()
