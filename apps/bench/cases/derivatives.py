from typing import Any

import diplib as dip
import numpy as np
import pyclesperanto as cle
import SimpleITK as sitk
from case import Case
from peers import CLE, DIP, ITK, NEAREST, SCIPY, real
from scipy import ndimage

FLOATS: dict[str, Any] = {"mode": "nearest", "output": np.float32}


def gradient(sigma: int) -> Case:
    """Recursive filters only approximate a Gaussian."""
    peers = [
        ITK(lambda image: sitk.GradientMagnitudeRecursiveGaussian(image, sigma)),
        SCIPY(lambda array: ndimage.gaussian_gradient_magnitude(array, sigma, **FLOATS)),
        DIP(lambda image: dip.GradientMagnitude(image, sigma, boundaryCondition=NEAREST, truncation=4)),
    ]
    return Case(f"gradient {sigma}vox", peers, 0.04 if sigma < 10 else 0.1)


def twice(gaussian: Any) -> Any:
    return lambda image: gaussian(image, 1) - gaussian(image, 2)


CASES = [
    Case(
        "gradient",
        [
            ITK(sitk.GradientMagnitude),
            DIP(lambda image: dip.GradientMagnitude(image, 0, "finitediff", NEAREST)),
        ],
        tolerance=1e-5,
    ),
    gradient(1),
    gradient(16),
    Case(
        "laplacian",
        [
            ITK(lambda image: sitk.Laplacian(real(image))),
            SCIPY(lambda array: ndimage.laplace(array, **FLOATS)),
        ],
        tolerance=1e-5,
    ),
    Case(
        "laplacian 2vox",
        [
            ITK(lambda image: sitk.LaplacianRecursiveGaussian(image, 2)),
            SCIPY(lambda array: ndimage.gaussian_laplace(array, 2, **FLOATS)),
            DIP(lambda image: dip.Laplace(image, 2, boundaryCondition=NEAREST, truncation=4)),
        ],
        tolerance=0.04,
    ),
    Case(
        "sobel",
        [
            # ITK's weights are 1 3 6, which sum to 22 and not 16.
            ITK(lambda image: sitk.SobelEdgeDetection(real(image)) * (16 / 22), tolerance=0.1),
            SCIPY(lambda array: ndimage.generic_gradient_magnitude(array, ndimage.sobel, **FLOATS)),
            CLE(cle.sobel),
        ],
        tolerance=1e-5,
    ),
    Case(
        "dog 1vox 2vox",
        [
            ITK(twice(sitk.SmoothingRecursiveGaussian)),
            SCIPY(twice(lambda array, sigma: ndimage.gaussian_filter(array, sigma, **FLOATS))),
            DIP(twice(lambda image, sigma: dip.Gauss(image, sigma, boundaryCondition=NEAREST, truncation=4))),
            CLE(lambda image: cle.difference_of_gaussian(image, None, 1, 1, 1, 2, 2, 2)),
        ],
        tolerance=0.04,
    ),
    # SimpleITK's takes the Hessian by central differences, which is what so small a sigma comes to.
    Case(
        "vesselness 0.1vox --gamma 0.5",
        [ITK(lambda image: sitk.ObjectnessMeasure(real(image), 0.5, 0.5, 50, False, 1, True))],
        tolerance=0.005,
        outliers=0.005,
    ),
    # DIPlib does not scale the Hessian by sigma squared, which is 1 here.
    Case(
        "vesselness 1vox --gamma 20",
        [DIP(lambda image: dip.FrangiVesselness(image, 1, [0.5, 0.5, 20], boundaryCondition=NEAREST))],
        tolerance=0.02,
        outliers=0.01,
    ),
]
