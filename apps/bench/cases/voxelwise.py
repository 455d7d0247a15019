import numpy as np
import SimpleITK as sitk
from case import Case


def real(image: sitk.Image) -> sitk.Image:
    """ITK's arithmetic keeps the type, so it takes a cast to give what ours does."""
    return image if image.GetPixelID() == sitk.sitkFloat32 else sitk.Cast(image, sitk.sitkFloat32)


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
    Case("add @input", {"Add": lambda image: sitk.Add(v := real(image), v)}),
    Case("subtract 100", {"Subtract": lambda image: sitk.Subtract(real(image), 100)}),
    Case("multiply 1.5", {"Multiply": lambda image: sitk.Multiply(real(image), 1.5)}),
    Case("divide 3", {"Divide": lambda image: sitk.Divide(real(image), 3)}),
    Case("min 100", {"Minimum": lambda image: sitk.Minimum(real(image), 100)}),
    Case("max 100", {"Maximum": lambda image: sitk.Maximum(real(image), 100)}),
    Case("calc '(v - 7) / max(v, 1)'", {"Subtract, Maximum, Divide": relative}),
    Case("mask @input --fill 9", {"Mask": lambda image: sitk.Mask(image, image != 0, 9)}),
    Case("clamp 50 200", {"Clamp": lambda image: sitk.Clamp(image, image.GetPixelID(), 50, 200)}),
    Case(
        "rescale 0 1",
        {"RescaleIntensity": lambda image: sitk.RescaleIntensity(real(image), 0, 1)},
        tolerance=1e-6,
    ),
    Case("rescale 0 1 --from 1% 99%", {"numpy.percentile, IntensityWindowing": stretched}, tolerance=1e-6),
    Case(
        "window 100 80",
        {"IntensityWindowing": lambda image: sitk.IntensityWindowing(real(image), 60, 140, 0, 1)},
        tolerance=1e-6,
    ),
    Case("cast uint16", {"Clamp": lambda image: sitk.Clamp(image, sitk.sitkUInt16)}),
    Case("subtract 20 multiply 1.5 threshold 100", {"Subtract, Multiply, Greater": chained}),
]
