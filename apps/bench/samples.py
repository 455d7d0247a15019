"""Masks, labels and tables that the cases of several families share."""

from functools import cache

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike


def ball(image: sitk.Image) -> sitk.Image:
    """Nine tenths of the volume wide."""
    side = image.GetWidth()
    z, y, x = (axis - side / 2 for axis in np.ogrid[:side, :side, :side])
    return sitk.GetImageFromArray((x**2 + y**2 + z**2 < (0.45 * side) ** 2).astype(np.uint8))


def noise(image: sitk.Image) -> sitk.Image:
    """Half of the voxels."""
    return sitk.GetImageFromArray(np.random.default_rng(0).integers(0, 2, image.GetSize(), np.uint8))


def foam(image: sitk.Image) -> sitk.Image:
    """Smoothed noise: blobs some ten voxels thick, which fill a third of the volume."""
    smooth = sitk.SmoothingRecursiveGaussian(sitk.Cast(noise(image), sitk.sitkFloat32), 3)
    return sitk.Greater(smooth, float(np.percentile(sitk.GetArrayViewFromImage(smooth), 67)))


def table(rows: ArrayLike) -> sitk.Image:
    return sitk.GetImageFromArray(np.array(rows, np.float64, ndmin=2))


@cache
def balls(side: int, shift: int) -> sitk.Image:
    """Labelled balls, 20 voxels wide and 24 apart: 1,331 at a side of 256."""
    z, y, x = np.ogrid[:side, :side, shift : side + shift]
    inside = sum((axis % 24 - 11.5) ** 2 for axis in (z, y, x)) < 100
    numbers = 1 + x // 24 + (side // 24 + 1) * (y // 24 + (side // 24 + 1) * (z // 24))
    return sitk.GetImageFromArray((numbers * inside).astype(np.uint32))


@cache
def present(side: int) -> list[int]:
    both = [sitk.GetArrayViewFromImage(balls(side, shift)) for shift in (0, 2)]
    return [int(label) for label in np.unique(both)[1:]]


def labels(image: sitk.Image) -> sitk.Image:
    return balls(image.GetWidth(), 0)


def shifted(image: sitk.Image) -> sitk.Image:
    return balls(image.GetWidth(), 2)
