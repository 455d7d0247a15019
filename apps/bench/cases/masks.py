"""The time for a mask depends on its shape, so each step gets a thick object, a foam and noise."""

import numpy as np
import SimpleITK as sitk
from case import Case, Operation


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


def maurer(mask: sitk.Image) -> sitk.Image:
    """ITK measures from outside its objects, so the zeros are given to it as those."""
    signed = sitk.SignedMaurerDistanceMap(mask, squaredDistance=False, backgroundValue=1)
    return sitk.Maximum(signed, 0)


def sifted(least: int) -> Operation:
    return lambda mask: sitk.RelabelComponent(sitk.ConnectedComponent(mask), least, False) != 0


SHAPES = (ball, foam, noise)
CASES = [
    *(Case("distance", {"SignedMaurerDistanceMap": maurer}, 1e-6, input=shape) for shape in SHAPES),
    *(Case("label", {"ConnectedComponent": sitk.ConnectedComponent}, input=shape) for shape in SHAPES),
    Case(
        "label --connectivity 26",
        {"ConnectedComponent": lambda mask: sitk.ConnectedComponent(mask, True)},
        input=foam,
    ),
    Case(
        "keep-largest",
        {"RelabelComponent": lambda mask: sitk.RelabelComponent(sitk.ConnectedComponent(mask)) == 1},
        input=foam,
    ),
    Case("remove-small 100vox", {"RelabelComponent": sifted(100)}, input=foam),
    Case("clear-border", {"BinaryGrindPeak": lambda mask: mask - sitk.BinaryGrindPeak(mask)}, input=foam),
    Case("fill-holes", {"BinaryFillhole": sitk.BinaryFillhole}, input=foam),
]
