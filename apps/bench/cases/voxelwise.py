from typing import Any

import diplib as dip
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case
from peers import CLE, DIP, ITK, real


def floats_like(image: Any) -> Any:
    return cle.create(image.shape, np.float32)


def stretched(image: sitk.Image) -> sitk.Image:
    """ITK has no exact percentiles, so NumPy finds them."""
    low, high = np.percentile(sitk.GetArrayViewFromImage(image), [1, 99])
    return sitk.IntensityWindowing(real(image), float(low), float(high), 0, 1)


def relative(image: sitk.Image) -> sitk.Image:
    v = real(image)
    return sitk.Divide(sitk.Subtract(v, 7), sitk.Maximum(v, 1))


def chained(image: sitk.Image) -> sitk.Image:
    return sitk.Greater(sitk.Multiply(sitk.Subtract(real(image), 20), 1.5), 100)


CASES = [
    Case(
        "add @input",
        [
            ITK(lambda image: sitk.Add(v := real(image), v)),
            DIP(lambda image: image + image),
            CLE(lambda image: cle.add_images_weighted(image, image, floats_like(image))),
        ],
    ),
    Case(
        "subtract 100",
        [
            ITK(lambda image: sitk.Subtract(real(image), 100)),
            DIP(lambda image: image - 100),
            CLE(lambda image: cle.add_image_and_scalar(image, floats_like(image), -100)),
        ],
    ),
    Case(
        "multiply 1.5",
        [
            ITK(lambda image: sitk.Multiply(real(image), 1.5)),
            DIP(lambda image: image * 1.5),
            CLE(lambda image: cle.multiply_image_and_scalar(image, floats_like(image), 1.5)),
        ],
    ),
    Case(
        "divide 3",
        [ITK(lambda image: sitk.Divide(real(image), 3)), DIP(lambda image: image / 3, tolerance=1e-6)],
    ),
    Case("min 100", [ITK(lambda image: sitk.Minimum(real(image), 100))]),
    Case("max 100", [ITK(lambda image: sitk.Maximum(real(image), 100))]),
    Case("calc '(v - 7) / max(v, 1)'", [ITK(relative)]),
    Case("mask @input --fill 9", [ITK(lambda image: sitk.Mask(image, image != 0, 9))]),
    Case(
        "clamp 50 200",
        [
            ITK(lambda image: sitk.Clamp(image, image.GetPixelID(), 50, 200)),
            DIP(lambda image: dip.Clip(image, 50, 200)),
            CLE(lambda image: cle.clip(image, None, 50, 200)),
        ],
    ),
    Case(
        "rescale 0 1",
        [
            ITK(lambda image: sitk.RescaleIntensity(real(image), 0, 1)),
            DIP(lambda image: dip.ContrastStretch(image, 0, 100, 0, 1)),
        ],
        tolerance=1e-6,
    ),
    Case("rescale 0 1 --from 1% 99%", [ITK(stretched)], tolerance=1e-6),
    Case(
        "window 100 80",
        [ITK(lambda image: sitk.IntensityWindowing(real(image), 60, 140, 0, 1))],
        tolerance=1e-6,
    ),
    Case(
        "cast uint16",
        [
            ITK(lambda image: sitk.Clamp(image, sitk.sitkUInt16)),
            DIP(lambda image: dip.Convert(image, "UINT16")),
        ],
    ),
    Case("subtract 20 multiply 1.5 threshold 100", [ITK(chained)]),
]
