import diplib as dip
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case
from peers import CLE, DIP, ITK, NEAREST, SCIPY, cube, real
from scipy import ndimage


def gaussian(sigma: int) -> Case:
    """ITK's filters only approximate this Gaussian, and SciPy truncates integers after each axis."""
    peers = [
        ITK(lambda image: sitk.SmoothingRecursiveGaussian(image, sigma), tolerance=0.1),
        SCIPY(lambda array: ndimage.gaussian_filter(array, sigma, mode="nearest")),
        DIP(lambda image: dip.Gauss(image, sigma, boundaryCondition=NEAREST, truncation=4)),
    ]
    if sigma <= 2:  # these would take minutes
        peers.append(CLE(lambda image: cle.gaussian_blur(image, None, sigma, sigma, sigma)))
        peers.append(ITK(lambda image: sitk.DiscreteGaussian(image, sigma**2), tolerance=0.1))
    return Case(f"gaussian {sigma}vox", peers, tolerance=0.04 if sigma <= 2 else 0.1)


def mean(radius: int) -> Case:
    """BoxMean leaves out what lies beyond the border."""
    peers = [
        ITK(lambda image: sitk.BoxMean(image, [radius] * 3), margin=radius),
        SCIPY(lambda array: ndimage.uniform_filter(array, 2 * radius + 1, mode="nearest")),
        DIP(lambda image: dip.Uniform(image, cube(radius), NEAREST)),
        CLE(lambda image: cle.mean_filter(image, None, radius, radius, radius)),
    ]
    return Case(f"mean {radius}vox", peers, tolerance=0.04)


def itks_variance(image: sitk.Image) -> sitk.Image:
    """ITK gives the sample's standard deviation."""
    return sitk.Square(sitk.BoxSigma(real(image), [2] * 3)) * (124 / 125)


def itks_unsharp(image: sitk.Image) -> sitk.Image:
    """It takes no unsigned type."""
    return sitk.Clamp(sitk.UnsharpMask(real(image), [2] * 3, 1), image.GetPixelID())


CASES = [
    *map(gaussian, (1, 2, 4, 16)),
    *map(mean, (1, 4, 16)),
    # pyclesperanto's takes minutes.
    Case(
        "variance 2vox",
        [
            ITK(itks_variance, margin=2),
            DIP(lambda image: dip.VarianceFilter(image, cube(2), NEAREST) * (124 / 125)),
        ],
        tolerance=1e-4,
    ),
    Case("unsharp 2vox", [ITK(itks_unsharp)], 0.02),
]
