"""Shapes of labels, and distances between surfaces. Their times go with the surfaces, so these differ."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import SimpleITK as sitk
import surface_distance
from case import Case
from peers import ITK, SURFACES
from samples import ball, foam, labels, present, shifted, table

SURFACE_COLUMNS = "hausdorff hausdorff95 surface_dice"


def specks(image: sitk.Image) -> sitk.Image:
    """Labelled balls of 56 voxels: some 78,000 at a side of 256."""
    side = image.GetWidth()
    z, y, x = np.ogrid[:side, :side, :side]
    inside = sum((axis % 6 - 2.5) ** 2 for axis in (z, y, x)) < 6
    numbers = 1 + x // 6 + (side // 6 + 1) * (y // 6 + (side // 6 + 1) * (z // 6))
    return sitk.GetImageFromArray((numbers * inside).astype(np.uint32))


def with_perimeters(image: sitk.Image) -> sitk.Image:
    """ITK estimates areas in another way, and finds no diameter. So only the counts are compared."""
    found = sitk.LabelShapeStatisticsImageFilter()
    found.ComputePerimeterOn()
    found.Execute(image)
    return table([[n, found.GetNumberOfPixels(n)] for n in found.GetLabels()])


@cache
def moved(make: Callable[[sitk.Image], sitk.Image], side: int) -> sitk.Image:
    return sitk.CyclicShift(make(sitk.Image([side] * 3, sitk.sitkUInt8)), [2, 1, 0])


def distances(mask: Any, truth: Any) -> list[float]:
    found = surface_distance.compute_surface_distances(truth, mask, (1, 1, 1))
    ends = [surface_distance.compute_robust_hausdorff(found, percent) for percent in (100, 95)]
    return [*ends, surface_distance.compute_surface_dice_at_tolerance(found, 1)]


def mask_case(make: Callable[[sitk.Image], sitk.Image]) -> Case:
    def hausdorff(mask: sitk.Image) -> sitk.Image:
        """It is between the bodies, not their surfaces, and has neither a percentile nor a Dice."""
        found = sitk.HausdorffDistanceImageFilter()
        found.Execute(mask, moved(make, mask.GetWidth()))
        return table([found.GetHausdorffDistance(), 0, 0])

    def by_surfaces(mask: Any) -> Any:
        return [distances(mask > 0, sitk.GetArrayViewFromImage(moved(make, len(mask))) > 0)]

    return Case(
        "compare moved.mha --surface",
        [ITK(hausdorff, outliers=1), SURFACES(by_surfaces)],
        1e-6,
        files={"moved.mha": lambda mask: moved(make, mask.GetWidth())},
        input=make,
        columns=SURFACE_COLUMNS,
    )


def distances_by_label(array: Any) -> Any:
    truth = sitk.GetArrayFromImage(shifted(sitk.GetImageFromArray(array)))
    return [distances(array == label, truth == label) for label in present(len(array))]


CASES = [
    *(
        Case("label-stats --shape", [ITK(with_perimeters)], input=make, columns="label voxels")
        for make in (ball, foam, labels, specks)
    ),
    mask_case(ball),
    mask_case(foam),
    Case(
        "compare shifted.mha --labels --surface",
        [SURFACES(distances_by_label)],
        1e-6,
        shrink=2,
        files={"shifted.mha": shifted},
        input=labels,
        columns=SURFACE_COLUMNS,
    ),
]
