from collections.abc import Callable
from typing import Any

import diplib as dip
import fastmorph
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case
from peers import CLE, DIP, FASTMORPH, ITK, SCIPY, THREADS
from scipy import ndimage

# ITK's, SciPy's, DIPlib's and pyclesperanto's.
FUNCTIONS: dict[str, tuple[Callable[..., Any], ...]] = {
    "dilate": (sitk.GrayscaleDilate, ndimage.grey_dilation, dip.Dilation, cle.maximum_filter),
    "erode": (sitk.GrayscaleErode, ndimage.grey_erosion, dip.Erosion, cle.minimum_filter),
    "open": (sitk.GrayscaleMorphologicalOpening, ndimage.grey_opening, dip.Opening, cle.grayscale_opening),
    "close": (sitk.GrayscaleMorphologicalClosing, ndimage.grey_closing, dip.Closing, cle.grayscale_closing),
    "top-hat": (sitk.WhiteTopHat, ndimage.white_tophat, dip.Tophat, cle.top_hat),
    "black-hat": (
        sitk.BlackTopHat,
        ndimage.black_tophat,
        lambda image, element: dip.Tophat(image, element, polarity="black"),
        cle.bottom_hat,
    ),
}


def margin_of(step: str, radius: int) -> int:
    """Peers treat the border of the second of two operations in ways of their own."""
    return 0 if step in ("dilate", "erode") else 2 * radius


def ball(step: str, radius: float, shrink: int = 1) -> Case:
    """ITK's ball of radius r holds the voxels within r + 0.5, so it joins only those rows."""
    itks, scipys, diplibs, cles = FUNCTIONS[step]
    reach = int(radius)
    footprint = sum(axis**2 for axis in np.ogrid[(slice(-reach, reach + 1),) * 3]) <= radius**2
    peers = [DIP(lambda image: diplibs(image, dip.SE(dip.Image(footprint, None))))]
    if radius > reach:
        peers.append(ITK(lambda image: itks(image, [reach] * 3, sitk.sitkBall)))
    if radius < 4:
        peers.append(SCIPY(lambda array: scipys(array, footprint=footprint, mode="nearest")))
    if radius == reach < 4:
        peers.append(CLE(lambda image: cles(image, None, reach, reach, reach, "sphere")))
    return Case(f"{step} {radius:g}vox", peers, margin=margin_of(step, reach), shrink=shrink)


def box(step: str, radius: int) -> Case:
    itks, scipys, diplibs, cles = FUNCTIONS[step]
    peers = [
        ITK(lambda image: itks(image, [radius] * 3, sitk.sitkBox)),
        SCIPY(lambda array: scipys(array, size=2 * radius + 1, mode="nearest")),
        DIP(lambda image: diplibs(image, dip.SE(2 * radius + 1, "rectangular"))),
        CLE(lambda image: cles(image, None, radius, radius, radius)),
    ]
    if (step, radius) == ("dilate", 1):
        peers.append(FASTMORPH(fastmorphs_dilation, margin=1, outliers=0.1))
    return Case(f"{step} {radius}vox --shape box", peers, margin=margin_of(step, radius))


def fastmorphs_dilation(array: Any) -> Any:
    """It takes integers alone, in Fortran's order, and goes wrong around a type's highest value."""
    whole = array.astype(np.int32) if array.dtype.kind == "f" else array
    return fastmorph.dilate(whole.T, parallel=THREADS, mode=fastmorph.Mode.grey).T


CASES = [
    ball("dilate", 3),
    ball("dilate", 3.5),
    ball("dilate", 16.5, shrink=2),
    *(box("dilate", radius) for radius in (1, 7, 16)),
    *(ball(step, 1.5) for step in ("erode", "open", "close", "top-hat", "black-hat")),
]
