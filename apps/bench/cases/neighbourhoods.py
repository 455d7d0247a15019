import SimpleITK as sitk
from case import Case

CASES = [
    # ITK's Gaussians only approximate this one, and truncate.
    Case(
        "gaussian 2vox",
        {
            "SmoothingRecursiveGaussian": lambda image: sitk.SmoothingRecursiveGaussian(image, 2),
            "DiscreteGaussian": lambda image: sitk.DiscreteGaussian(image, 4),
        },
        tolerance=0.04,
    ),
    Case("median 1vox", {"Median": lambda image: sitk.Median(image, [1] * 3)}),
    Case("median 2vox", {"Median": lambda image: sitk.Median(image, [2] * 3)}, shrink=2),
    Case("threshold otsu", {"OtsuThreshold": lambda image: sitk.OtsuThreshold(image, 0, 1)}, outliers=0.01),
]
