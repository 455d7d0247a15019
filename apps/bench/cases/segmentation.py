from collections.abc import Callable
from typing import Any

import diplib as dip
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case, Operation
from peers import CLE, DIP, ITK, NUMPY, SCIPY, real
from scipy import ndimage


def above(method: Callable[..., sitk.Image]) -> Operation:
    return lambda image: method(image, 0, 1)


def above_mean(image: sitk.Image) -> sitk.Image:
    return sitk.Greater(values := real(image), sitk.BoxMean(values, [5] * 3))


def peaks(image: sitk.Image) -> sitk.Image:
    background = float(sitk.GetArrayViewFromImage(image).min())
    return sitk.Equal(image, sitk.GrayscaleDilate(image, [4] * 3, sitk.sitkBox)) & (image > background)


def scipys_peaks(array: Any) -> Any:
    return (array == ndimage.maximum_filter(array, 9, mode="nearest")) & (array > array.min())


def projection(axis: str) -> Case:
    number = "xyz".index(axis)
    peers = [
        ITK(lambda image: sitk.MaximumProjection(image, number)),
        NUMPY(lambda array: array.max(2 - number)),
        DIP(lambda image: dip.Maximum(image, process=[each == axis for each in "xyz"])),
    ]
    return Case(f"project {axis}", [*peers, CLE(cle.maximum_z_projection)] if axis == "z" else peers)


def markers(image: sitk.Image) -> sitk.Image:
    """One in the middle of every block of the pattern."""
    labels = np.zeros(image.GetSize()[::-1], np.uint32)
    middles = labels[16::32, 16::32, 16::32]
    middles[...] = 1 + np.arange(middles.size).reshape(middles.shape)
    return sitk.GetImageFromArray(labels)


def flooded(image: sitk.Image) -> sitk.Image:
    return sitk.MorphologicalWatershedFromMarkers(image, markers(image), markWatershedLine=False)


CASES = [
    # The peers' histograms have other bins, so their levels differ a little. DIPlib also marks the level
    # itself, which in the head is all of the background.
    Case(
        "threshold otsu",
        [ITK(above(sitk.OtsuThreshold)), DIP(dip.OtsuThreshold, outliers=0.2), CLE(cle.threshold_otsu)],
        outliers=0.01,
    ),
    Case("threshold li", [ITK(above(sitk.LiThreshold))], outliers=0.02),
    Case("threshold yen", [ITK(above(sitk.YenThreshold))], outliers=0.01),
    Case("threshold triangle"),
    Case("threshold local-mean --radius 5vox", [ITK(above_mean)], outliers=1e-4, margin=5),
    Case(
        "local-maxima 4vox",
        [ITK(peaks), SCIPY(scipys_peaks)],
    ),
    projection("z"),
    projection("x"),
    Case(
        "project z --mode mean",
        [
            ITK(lambda image: sitk.MeanProjection(image, 2)),
            DIP(lambda image: dip.Mean(image, process=[False, False, True])),
        ],
        tolerance=1e-5,
    ),
    Case(
        "watershed markers.mha",
        [ITK(flooded)],
        files={"markers.mha": markers},
    ),
]
