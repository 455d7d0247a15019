from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from case import Case, Operation


def above(method: Callable[..., sitk.Image]) -> Operation:
    return lambda image: method(image, 0, 1)


def above_mean(image: sitk.Image) -> sitk.Image:
    real = sitk.Cast(image, sitk.sitkFloat32)
    return sitk.Greater(real, sitk.BoxMean(real, [5] * 3))


def peaks(image: sitk.Image) -> sitk.Image:
    return sitk.Equal(image, sitk.GrayscaleDilate(image, [4] * 3, sitk.sitkBox))


def along(method: Callable[..., sitk.Image], axis: int) -> Operation:
    return lambda image: method(image, axis)


def markers(image: sitk.Image) -> sitk.Image:
    """One in the middle of every block of the pattern."""
    labels = np.zeros(image.GetSize()[::-1], np.uint32)
    middles = labels[16::32, 16::32, 16::32]
    middles[...] = 1 + np.arange(middles.size).reshape(middles.shape)
    return sitk.GetImageFromArray(labels)


def flooded(image: sitk.Image) -> sitk.Image:
    return sitk.MorphologicalWatershedFromMarkers(image, markers(image), markWatershedLine=False)


CASES = [
    # ITK's histograms have other bins, so its levels differ a little.
    Case("threshold li", {"LiThreshold": above(sitk.LiThreshold)}, outliers=0.01),
    Case("threshold yen", {"YenThreshold": above(sitk.YenThreshold)}, outliers=0.01),
    Case("threshold triangle"),
    Case("threshold local-mean --radius 5vox", {"BoxMean, Greater": above_mean}, outliers=1e-4, margin=5),
    Case("local-maxima 4vox", {"GrayscaleDilate, Equal": peaks}),
    Case("project z", {"MaximumProjection": along(sitk.MaximumProjection, 2)}),
    Case("project x", {"MaximumProjection": along(sitk.MaximumProjection, 0)}),
    Case("project z --mode mean", {"MeanProjection": along(sitk.MeanProjection, 2)}, tolerance=1e-5),
    Case(
        "watershed markers.mha",
        {"MorphologicalWatershedFromMarkers": flooded},
        files={"markers.mha": markers},
    ),
]
