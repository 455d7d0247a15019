import diplib as dip
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case
from peers import CLE, DIP, ITK, NEAREST, SCIPY, cube
from scipy import ndimage


def median(radius: int, shrink: int) -> Case:
    """Rank slides a histogram, and leaves out what lies beyond the border. The others sort each window."""
    peers = [ITK(lambda image: sitk.Rank(image, 0.5, [radius] * 3), margin=radius)]
    if radius <= 5:
        peers.append(DIP(lambda image: dip.MedianFilter(image, cube(radius), NEAREST)))
    if radius <= 2:
        peers += [
            ITK(lambda image: sitk.Median(image, [radius] * 3)),
            SCIPY(lambda array: ndimage.median_filter(array, 2 * radius + 1, mode="nearest")),
        ]
    if radius == 1:
        peers.append(CLE(lambda image: cle.median(image, None, 1, 1, 1)))
    return Case(f"median {radius}vox", peers, shrink=shrink)


CASES = [
    median(1, shrink=1),
    median(2, shrink=2),
    median(5, shrink=4),
    median(16, shrink=3),
    Case(
        "percentile 2vox --rank 90",
        [
            ITK(lambda image: sitk.Rank(image, 0.904, [2] * 3), margin=2),
            SCIPY(lambda array: ndimage.percentile_filter(array, 90, 5, mode="nearest")),
            DIP(lambda image: dip.PercentileFilter(image, 90, cube(2), NEAREST)),
        ],
        shrink=2,
    ),
]
