from typing import Any

import diplib as dip
import numpy as np
import SimpleITK as sitk
from case import Case, Operation
from peers import DIP, ITK, NEAREST, SCIPY, real
from scipy import ndimage, signal


def blob(side: int) -> Operation:
    """A lopsided kernel that sums to 1, and is not separable."""
    z, y, x = np.mgrid[:side, :side, :side] - side // 2
    weights = 1 / (1 + (x - 0.5) ** 2 + y**2 + z**2) ** 2
    return lambda _: sitk.GetImageFromArray((weights / weights.sum()).astype(np.float32))


def psf(image: sitk.Image) -> sitk.Image:
    kernel = blob(15)(image)
    kernel.SetSpacing(image.GetSpacing())
    return kernel


def convolution(side: int) -> Case:
    kernel = blob(side)(sitk.Image())
    weights = sitk.GetArrayFromImage(kernel)

    def by_fft(array: Any) -> Any:
        return signal.fftconvolve(np.pad(array, side // 2, "edge").astype(np.float32), weights, "valid")

    peers = [
        ITK(lambda image: sitk.FFTConvolution(real(image), kernel)),
        SCIPY(by_fft),
        DIP(lambda image: dip.Convolution(image, dip.Image(weights, None), boundaryCondition=NEAREST)),
    ]
    if side <= 3:
        peers += [
            ITK(lambda image: sitk.Convolution(real(image), kernel)),
            SCIPY(lambda array: ndimage.convolve(array, weights, np.float32, "nearest")),
        ]
    return Case(f"convolve {side}.mha", peers, tolerance=1e-4, files={f"{side}.mha": blob(side)})


def patch_means(image: sitk.Image) -> sitk.Image:
    """One iteration goes a fifth of the way to the weighted mean."""
    noisy = real(image)
    bandwidth = 80 if image.GetPixelID() == sitk.sitkUInt8 else 800
    return noisy + 5 * (sitk.PatchBasedDenoising(noisy, bandwidth, 1, 1, 124, 4) - noisy)


def anisotropic_diffusion(image: sitk.Image) -> sitk.Image:
    """ITK warns of a time step above 1/16, which is stable all the same up to 1/6."""
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    return sitk.GradientAnisotropicDiffusion(real(image), 1 / 7, 1.5, 3, 3)


CASES = [
    # ITK cuts the Gaussian of the values off at four times the range, and looks it up in a table.
    # DIPlib's window is a ball.
    Case(
        "bilateral 1mm --range 50",
        [
            ITK(lambda image: sitk.Bilateral(real(image), 1, 50)),
            DIP(lambda image: dip.BilateralFilter(image, None, 1, 50, 3, "full", NEAREST), outliers=0.01),
        ],
        tolerance=0.01,
        shrink=2,
    ),
    # ITK's nearest filter compares as many patches, but at random places, so the results agree only roughly.
    Case("nlm", [ITK(patch_means)], tolerance=0.25, outliers=0.2, shrink=6),
    # ITK's conduction depends on the whole gradient, and on its mean over the volume.
    Case(
        "diffusion --conduction exponential --iterations 3",
        [ITK(anisotropic_diffusion)],
        tolerance=0.12,
        outliers=0.01,
        shrink=2,
    ),
    Case("tv"),
    convolution(3),
    convolution(9),
    convolution(21),
    # ITK extends the volume once, and not for each convolution, so the edges differ.
    Case(
        "deconvolve psf.mha --iterations 5",
        [ITK(lambda image: sitk.RichardsonLucyDeconvolution(real(image), blob(15)(image), 5))],
        tolerance=0.01,
        outliers=0.1,
        shrink=2,
        files={"psf.mha": psf},
    ),
]
