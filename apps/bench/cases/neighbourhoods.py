from collections.abc import Callable

import SimpleITK as sitk
from case import Case, Operation


def real(image: sitk.Image) -> sitk.Image:
    return sitk.Cast(image, sitk.sitkFloat32)


def morphology(words: str, peer: Callable[..., sitk.Image], radius: int, box: bool = False) -> Case:
    """ITK's ball of radius r holds the voxels within r + 0.5, and its border takes no part."""
    kind = sitk.sitkBox if box else sitk.sitkBall
    size = f"{radius}vox --shape box" if box else f"{radius + 0.5}vox"
    return Case(
        f"{words} {size}",
        {peer.__name__: lambda image: peer(image, [radius] * 3, kind)},
        margin=0 if words in ("dilate", "erode") else 2 * radius,
    )


def box_mean(radius: int) -> Case:
    """BoxMean leaves out what lies beyond the border."""
    peers: dict[str, Operation] = {"BoxMean": lambda image: sitk.BoxMean(image, [radius] * 3)}
    if radius == 1:
        peers["Mean"] = lambda image: sitk.Mean(image, [1] * 3)
    return Case(f"mean {radius}vox", peers, tolerance=0.01, margin=radius)


def variance(image: sitk.Image) -> sitk.Image:
    """ITK gives the sample's standard deviation."""
    return sitk.Square(sitk.BoxSigma(real(image), [2] * 3)) * (124 / 125)


def unsharp(image: sitk.Image) -> sitk.Image:
    """It takes no unsigned type."""
    return sitk.Clamp(sitk.UnsharpMask(real(image), [2] * 3, 1), image.GetPixelID())


# ITK's Gaussians only approximate this one, and truncate.
CASES = [
    Case(
        "gaussian 2vox",
        {
            "SmoothingRecursiveGaussian": lambda image: sitk.SmoothingRecursiveGaussian(image, 2),
            "DiscreteGaussian": lambda image: sitk.DiscreteGaussian(image, 4),
        },
        tolerance=0.04,
    ),
    box_mean(1),
    box_mean(4),
    box_mean(16),
    Case("mean 64vox"),
    Case("variance 2vox", {"BoxSigma": variance}, tolerance=1e-4, margin=2),
    Case("unsharp 2vox", {"UnsharpMask": unsharp}, 0.02),
    Case("median 1vox", {"Median": lambda image: sitk.Median(image, [1] * 3)}),
    Case("median 2vox", {"Median": lambda image: sitk.Median(image, [2] * 3)}, shrink=2),
    Case("median 5vox", {"Median": lambda image: sitk.Median(image, [5] * 3)}, shrink=4),
    Case("median 10vox", shrink=2),
    Case(
        "percentile 2vox --rank 90",
        {"Rank": lambda image: sitk.Rank(image, 0.904, [2] * 3)},
        shrink=2,
        margin=2,
    ),
    morphology("dilate", sitk.GrayscaleDilate, 3),
    Case("dilate 16vox"),
    morphology("dilate", sitk.GrayscaleDilate, 1, box=True),
    morphology("dilate", sitk.GrayscaleDilate, 7, box=True),
    morphology("dilate", sitk.GrayscaleDilate, 64, box=True),
    morphology("erode", sitk.GrayscaleErode, 1),
    morphology("open", sitk.GrayscaleMorphologicalOpening, 1),
    morphology("close", sitk.GrayscaleMorphologicalClosing, 1),
    morphology("top-hat", sitk.WhiteTopHat, 1),
    morphology("black-hat", sitk.BlackTopHat, 1),
    Case("gradient", {"GradientMagnitude": sitk.GradientMagnitude}, tolerance=1e-5),
    Case(
        "gradient 1vox", {"GradientMagnitudeRecursiveGaussian": sitk.GradientMagnitudeRecursiveGaussian}, 0.04
    ),
    Case("laplacian", {"Laplacian": lambda image: sitk.Laplacian(real(image))}, tolerance=1e-5),
    Case(
        "laplacian 2vox",
        {"LaplacianRecursiveGaussian": lambda image: sitk.LaplacianRecursiveGaussian(image, 2)},
        0.04,
    ),
    # ITK's weights are 1 3 6, which sum to 22 and not 16.
    Case(
        "sobel", {"SobelEdgeDetection": lambda image: sitk.SobelEdgeDetection(real(image)) * (16 / 22)}, 0.1
    ),
    Case(
        "dog 1vox 2vox",
        {
            "SmoothingRecursiveGaussian": lambda image: (
                sitk.SmoothingRecursiveGaussian(image, 1) - sitk.SmoothingRecursiveGaussian(image, 2)
            )
        },
        tolerance=0.04,
    ),
    # SimpleITK's takes the Hessian by central differences, which is what so small a sigma comes to.
    Case(
        "vesselness 0.1vox --gamma 0.5",
        {
            "ObjectnessMeasure": lambda image: sitk.ObjectnessMeasure(
                real(image), 0.5, 0.5, 50, False, 1, True
            )
        },
        tolerance=0.005,
        outliers=0.005,
    ),
    Case("vesselness 1vox,2vox,3vox"),
    Case("threshold otsu", {"OtsuThreshold": lambda image: sitk.OtsuThreshold(image, 0, 1)}, outliers=0.01),
]
