import math
from functools import cache, partial
from typing import Any

import diplib as dip
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case
from peers import CLE, DIP, ITK, SCIPY
from scipy import ndimage

# Points may lie a thousandth of a voxel apart.
ROUNDING = 1e-3


def centre_of(image: sitk.Image) -> list[float]:
    return [(side - 1) / 2 for side in image.GetSize()]


def rotated(image: sitk.Image, interpolator: int = sitk.sitkLinear) -> sitk.Image:
    return sitk.Resample(image, sitk.Euler3DTransform(centre_of(image), 0, 0, -math.pi / 6), interpolator)


def scipys_rotation(array: Any, order: int = 1) -> Any:
    return ndimage.rotate(array, -30, (1, 2), reshape=False, order=order)


def diplibs_rotation(image: Any) -> Any:
    """It turns about the voxel just past the middle."""
    cos, sin = math.cos(math.pi / 6), math.sin(math.pi / 6)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    centre = np.full(3, 0.5 * (image.Size(0) % 2 - 1))
    return dip.AffineTransform(image, [*turn.T.ravel(), *(centre - turn @ centre)])


def at_spacing(image: sitk.Image, spacing: float) -> sitk.Image:
    size = [round(side / spacing) for side in image.GetSize()]
    origin = [centre - spacing * (side - 1) / 2 for centre, side in zip(centre_of(image), size, strict=True)]
    return sitk.Resample(image, size, sitk.Transform(), sitk.sitkLinear, origin, [spacing] * 3)


OBLIQUE = np.array(
    [[0.9117, -0.3713, 0.1759, 9.3], [0.3907, 0.9161, -0.0911, -7.1], [-0.1277, 0.1523, 0.9801, 2.7]]
)
OBLIQUE_WORDS = f"transform {','.join(map(str, OBLIQUE.ravel()))} --convention itk"


def transformed(image: sitk.Image, interpolator: int = sitk.sitkLinear) -> sitk.Image:
    return sitk.Resample(image, sitk.AffineTransform(OBLIQUE[:, :3].ravel(), OBLIQUE[:, 3]), interpolator)


def coarse_field(side: int) -> sitk.Image:
    """Up to 3 mm each way, with a vector for every fourth voxel."""
    vectors = np.random.default_rng(0).uniform(-3, 3, (side // 4 + 1,) * 3 + (3,))
    field = sitk.GetImageFromArray(vectors, isVector=True)
    field.SetSpacing([4] * 3)
    return field


@cache
def field_transform(side: int) -> sitk.Transform:
    return sitk.DisplacementFieldTransform(coarse_field(side))


def warped(image: sitk.Image) -> sitk.Image:
    return sitk.Resample(image, field_transform(image.GetWidth()))


# Outliers are the points so near to a tie, or to the edge, that the last bits decide.
CASES = [
    Case("resample 1.5mm", [ITK(partial(at_spacing, spacing=1.5))], ROUNDING),
    Case("resample 0.8mm", [ITK(partial(at_spacing, spacing=0.8))], ROUNDING),
    Case(
        "rotate 30deg",
        [
            ITK(rotated),
            # The others count less of the rim as inside.
            SCIPY(scipys_rotation, outliers=0.02),
            DIP(diplibs_rotation, outliers=0.02),
            CLE(
                lambda image: cle.rotate(image, None, 0, 0, 30, interpolate=True),
                tolerance=0.01,
                outliers=0.02,
            ),
        ],
        ROUNDING,
    ),
    Case(
        "rotate 30deg --interpolation nearest",
        [
            ITK(partial(rotated, interpolator=sitk.sitkNearestNeighbor)),
            SCIPY(partial(scipys_rotation, order=0), outliers=0.02),
        ],
        outliers=1e-4,
    ),
    Case(
        "rotate 30deg --interpolation cubic",
        [ITK(partial(rotated, interpolator=sitk.sitkBSpline))],
        ROUNDING,
        shrink=2,
    ),
    Case(OBLIQUE_WORDS, [ITK(transformed)], ROUNDING, outliers=1e-4),
    Case("rotate 30deg --interpolation label"),
    Case(
        "warp field.mha",
        [ITK(warped)],
        ROUNDING,
        outliers=1e-4,
        files={"field.mha": lambda image: coarse_field(image.GetWidth())},
    ),
    Case(
        "crop 8:-8,8:-8,8:-8",
        [
            ITK(lambda image: sitk.Crop(image, [8] * 3, [8] * 3)),
            CLE(lambda image: cle.crop(image, None, 8, 8, 8, *[image.shape[0] - 16] * 3)),
        ],
    ),
    Case(
        "pad 8vox",
        [
            ITK(lambda image: sitk.ConstantPad(image, [8] * 3, [8] * 3)),
            DIP(lambda image: dip.ExtendImage(image, [8], ["add zeros"])),
        ],
    ),
    Case(
        "flip x",
        [
            ITK(lambda image: sitk.Flip(image, [True, False, False])),
            CLE(lambda image: cle.flip(image, None, True, False, False)),
        ],
    ),
    Case("reorient ASR", [ITK(lambda image: sitk.DICOMOrient(image, "ASR"))]),
]
