"""ITK's own thinning works slice by slice, so it is no peer."""

import localthickness
from case import Case
from peers import LOCALTHICKNESS, SKIMAGE
from samples import ball, foam
from skimage.morphology import skeletonize

CASES = [
    # Two skeletons of one object lie side by side, and not on the same voxels.
    *(Case("skeletonize", [SKIMAGE(skeletonize)], outliers=0.02, input=shape) for shape in (ball, foam)),
    # The peer's radii are rounded down to whole voxels.
    *(
        Case(
            "thickness",
            [LOCALTHICKNESS(lambda array: 2 * localthickness.local_thickness(array != 0))],
            tolerance=0.15,
            outliers=0.05,
            input=shape,
        )
        for shape in (ball, foam)
    ),
]
