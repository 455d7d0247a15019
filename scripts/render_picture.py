"""Draws docs/rendering.png: a made-up chest, shaded, with its airways as labels, and as an X-ray.

After scripts/test: build/venv/bin/python scripts/render_picture.py
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import Image
from reference import ROOT, volfilter

Array = NDArray[Any]

# Voxels of 1 mm along R, A and S, about the middle of the chest.
HALF = np.array([150, 110, 165])
SIDE = 600
BACKGROUND = (14, 17, 24)
TRANSFER = """\
value red  green blue opacity
40    0.45 0.68  1    0
70    0.45 0.68  1    0.11
95    0.45 0.68  1    0
250   1    0.50  0.38 0
380   1    0.50  0.38 0.9
"""


def lung_depth(x: Array, y: Array, z: Array) -> Array:
    """Roughly how deep a point lies within a lung: a cone, less the diaphragm and the heart."""
    taper = 1 - 0.3 * np.clip((z + 60) / 190, 0, 1) ** 2
    across = np.abs(x) - 66 * taper**1.3
    body = 1 - np.sqrt(
        (across / (56 * taper)) ** 2 + ((y + 4) / (80 * taper)) ** 2 + np.abs((z + 25) / 145) ** 3
    )
    diaphragm = np.sqrt((np.abs(x) - 50) ** 2 + (y - 15) ** 2 + (z + 170) ** 2) - 100
    heart = np.sqrt((x + 18) ** 2 + (y - 38) ** 2 + (0.8 * (z + 45)) ** 2) - 46
    return np.asarray(-4 * np.logaddexp(np.logaddexp(-55 * body / 4, -diaphragm / 4), -heart / 4))


def draw_tube(volume: Array, start: Array, end: Array, radii: tuple[float, float], value: float) -> None:
    """With round ends, and an edge that is as soft as a scanner's."""
    reach = max(radii) + 3
    low = np.maximum(np.minimum(start, end) - reach + HALF, 0).astype(int)
    high = np.minimum(np.maximum(start, end) + reach + HALF, 2 * HALF).astype(int)
    box = tuple(map(slice, low, high))
    offsets = np.moveaxis(np.mgrid[box], 0, -1) - HALF - start
    along = np.clip(offsets @ (end - start) / np.sum((end - start) ** 2), 0, 1)
    outside = np.linalg.norm(offsets - along[..., None] * (end - start), axis=-1) - np.interp(
        along, (0, 1), radii
    )
    volume[box] = np.maximum(volume[box], value / (1 + np.exp(2.2 * outside)))


def grow(tree: Array, start: Array, radius: float, tissue: Array) -> None:
    """A branch runs halfway to the middle of the tissue that it feeds. Each twig feeds half of that."""
    middle = tissue.mean(0)
    end = start + (middle - start) * (0.5 if len(tissue) > 8 else 1)
    own = 0.55 + 0.115 * len(tissue) ** 0.42
    draw_tube(tree, start, end, (min(radius, 1.2 * own), own), 1)
    if len(tissue) <= 8:
        return
    widest = np.linalg.svd(tissue - middle, full_matrices=False)[2][0]
    is_beyond = (tissue - middle) @ widest > 0
    for half in (tissue[is_beyond], tissue[~is_beyond]):
        grow(tree, end, own, half)


def make_airways() -> tuple[Array, Array]:
    """The tree, from 0 to 1, and the lobe that each of its voxels belongs to."""
    points = np.random.default_rng(2).uniform(-HALF, HALF, (60000, 3))
    points = points[lung_depth(*points.T) > 4]
    x, y, z = points.T
    is_upper = z + 0.9 * y > -5
    right = [(x > 0) & is_upper & (z > 15), (x > 0) & is_upper & (z <= 15), (x > 0) & ~is_upper]
    parts = [np.zeros(2 * HALF, np.float32) for _ in range(6)]
    fork = np.array([0.0, -4, 62])
    rise = np.array([0, 0.4, 3.0])
    for ring in range(20):  # of cartilage
        draw_tube(
            parts[0], fork + ring * rise, fork + (ring + 1) * rise, (7, 7.6) if ring % 2 else (7.6, 7), 1
        )
    parts[0][:, :, HALF[2] + 116 :] = 0
    for number, lobe in enumerate([*right, (x < 0) & is_upper, (x < 0) & ~is_upper], 1):
        root = np.array([30.0 if number <= 3 else -32, -6, 28])
        draw_tube(parts[0], fork, root, (7, 5.5), 1)
        grow(parts[number], root, 5, points[lobe])
    tree = np.max(parts, 0)
    return tree, np.where(tree > 0.3, np.argmax(parts, 0) + 1, 0).astype(np.uint8)


def save(values: Array, path: Path) -> None:
    image = sitk.GetImageFromArray(values.T)
    image.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    sitk.WriteImage(image, path)


def main() -> None:
    tree, lobes = make_airways()
    x, y, z = (np.arange(-half, half, dtype=np.float32) for half in HALF)
    lungs = 1 / (1 + np.exp(-np.clip(lung_depth(x[:, None, None], y[:, None], z), -20, 20)))
    camera = f"--size {2 * SIDE}x{2 * SIDE} --zoom 1.9 --perspective --at 150,110,178vox".split()
    behind = ["--background", ",".join(map(str, BACKGROUND))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save(
            np.maximum(130 * lungs, 130 * lungs + (900 - 130 * lungs) * tree).astype(np.int16),
            folder / "chest.nii",
        )
        save(lobes, folder / "lobes.nii")
        (folder / "chest.txt").write_text("fade 0.6\nspecular 0.4\n" + TRANSFER)
        looks = [
            ["--transfer", "chest.txt", "--azimuth", "-25deg", "--elevation", "8deg", *behind],
            ["--labels", "lobes.nii", "--range", "100", "900", "--azimuth", "20deg", *behind],
            ["--mode", "xray"],
        ]
        picture = Image.new("RGB", (len(looks) * SIDE, SIDE))
        for place, look in enumerate(looks):
            volfilter("chest.nii", "render", *camera, *look, "-o", "panel.png", "--quiet", folder=folder)
            panel = np.asarray(Image.open(folder / "panel.png").convert("RGB"))
            if "xray" in look:
                panel = (BACKGROUND + panel / 255 * np.subtract((240, 248, 255), BACKGROUND)).astype(np.uint8)
            picture.paste(Image.fromarray(panel).reduce(2), (place * SIDE, 0))
    picture.save(ROOT / "docs/rendering.png", optimize=True)


if __name__ == "__main__":
    main()
