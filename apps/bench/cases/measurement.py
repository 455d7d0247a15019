"""A peer gives some columns of the step's table, as an image with a row for each of its rows."""

from functools import cache
from typing import Any

import diplib as dip
import numpy as np
import SimpleITK as sitk
from case import Case
from peers import DIP, ITK, NUMPY, SCIPY
from samples import balls, labels, present, shifted, table
from scipy import ndimage


@cache
def noise(side: int, kind: int) -> sitk.Image:
    return sitk.Cast(
        sitk.GetImageFromArray(np.random.default_rng(1).integers(0, 256, (side,) * 3, np.uint8)), kind
    )


def reference(image: sitk.Image) -> sitk.Image:
    return noise(image.GetWidth(), image.GetPixelID())


def moments(image: sitk.Image) -> sitk.Image:
    found = sitk.StatisticsImageFilter()
    found.Execute(image)
    return table([found.GetMinimum(), found.GetMaximum(), found.GetMean(), found.GetSigma()])


def with_percentiles(image: sitk.Image) -> sitk.Image:
    ranked = np.percentile(sitk.GetArrayViewFromImage(image), [1, 25, 50, 75, 99])
    return table([*sitk.GetArrayFromImage(moments(image))[0], *ranked])


def differences(image: sitk.Image) -> sitk.Image:
    found = sitk.StatisticsImageFilter()
    found.Execute(sitk.AbsoluteValueDifference(image, reference(image)))
    return table([found.GetMaximum(), found.GetMean()])


def overlaps(image: sitk.Image) -> sitk.Image:
    found = sitk.LabelOverlapMeasuresImageFilter()
    found.Execute(image, shifted(image))
    return table([[found.GetDiceCoefficient(label)] for label in present(image.GetWidth())])


def shapes(image: sitk.Image) -> sitk.Image:
    found = sitk.LabelShapeStatisticsImageFilter()
    found.ComputePerimeterOff()
    found.Execute(image)
    return table([[n, found.GetNumberOfPixels(n), found.GetCentroid(n)[2]] for n in found.GetLabels()])


def intensities(image: sitk.Image) -> sitk.Image:
    found = sitk.LabelStatisticsImageFilter()
    found.UseHistogramsOff()
    found.Execute(image, labels(image))
    return table([[n, found.GetMean(n)] for n in sorted(found.GetLabels())[1:]])


def scipys_means(array: Any) -> Any:
    numbers = sitk.GetArrayViewFromImage(balls(len(array), 0))
    found = np.flatnonzero(np.bincount(numbers.ravel()))[1:]
    return np.column_stack([found, ndimage.mean(array, numbers, found)])


def diplibs_moments(image: Any) -> Any:
    ends, found = dip.MaximumAndMinimum(image), dip.SampleStatistics(image)
    return [ends.minimum, ends.maximum, found.mean, found.standardDev]


# The peers' standard deviation divides by one less than the count.
CASES = [
    Case("stats --percentiles none", [ITK(moments), DIP(diplibs_moments)], 1e-6, columns="min max mean std"),
    Case(
        "stats",
        [ITK(with_percentiles)],
        1e-6,
        columns="min max mean std p1 p25 p50 p75 p99",
    ),
    Case("histogram --bins 256", [NUMPY(lambda array: np.histogram(array, 256)[0])], columns="count"),
    Case(
        "compare reference.mha",
        [ITK(differences)],
        1e-9,
        files={"reference.mha": reference},
        columns="max_difference mean_difference",
    ),
    Case(
        "compare shifted.mha --labels",
        [ITK(overlaps)],
        1e-9,
        files={"shifted.mha": shifted},
        input=labels,
        columns="dice",
    ),
    Case("label-stats", [ITK(shapes)], 1e-9, input=labels, columns="label voxels centroid_z"),
    Case(
        "use labels.mha label-stats --intensity @input",
        [ITK(intensities), SCIPY(scipys_means)],
        1e-9,
        files={"labels.mha": labels},
        columns="label mean",
    ),
]
