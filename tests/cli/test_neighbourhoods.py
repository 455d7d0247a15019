"""Smoothing, rank, morphology and derivatives beside SciPy's."""

import numpy as np
import pytest
from conftest import long
from flat_support import load_nibabel, save_nifti, voxels
from scipy import ndimage
from skimage.filters import difference_of_gaussians

SPACING = np.array([1, 1.5, 3])
BALL = (((np.indices((7, 5, 3)).T - (3, 2, 1)) * SPACING / 3) ** 2).sum(-1).T <= 1


def sobel(array, mode):
    return np.sqrt(sum((ndimage.sobel(array, axis, mode=mode) / SPACING[axis]) ** 2 for axis in range(3)))


def laplace(array, mode):
    return sum(
        ndimage.correlate1d(array, [1, -2, 1], axis, mode=mode) / SPACING[axis] ** 2 for axis in range(3)
    )


STEPS = {
    "mean 3mm": lambda a, mode: ndimage.uniform_filter(a, (7, 5, 3), mode=mode),
    "variance 1vox": lambda a, mode: ndimage.generic_filter(a, np.var, 3, mode=mode),
    "percentile 3mm --rank 30 --shape ball": lambda a, mode: ndimage.percentile_filter(
        a, 30, footprint=BALL, mode=mode
    ),
    "open 3mm": lambda a, mode: ndimage.grey_opening(a, footprint=BALL, mode=mode),
    "black-hat 3mm": lambda a, mode: ndimage.black_tophat(a, footprint=BALL, mode=mode),
    "dilate 3mm --shape box": lambda a, mode: ndimage.maximum_filter(a, (7, 5, 3), mode=mode),
    "sobel": sobel,
    "laplacian": laplace,
    "gradient 2vox --unit vox": lambda a, mode: ndimage.gaussian_gradient_magnitude(a, 2, mode=mode),
    "dog 2mm 3mm": lambda a, mode: difference_of_gaussians(a, 2 / SPACING, 3 / SPACING, mode=mode),
}


@pytest.mark.parametrize("words", STEPS)
def test_steps_are_scipys(volfilter, tmp_path, words):
    array = voxels((21, 17, 9), "float32")
    save_nifti(tmp_path / "in.nii", array, np.diag([*SPACING, 1]))
    for mode in ("nearest", "reflect", "mirror", "wrap", "constant"):
        volfilter("in.nii", *words.split(), "--border", mode, "-o", "out.nii")
        expected = STEPS[words](array.astype(float), mode)
        # SciPy's derivative taps give a ramp a slope that is 0.04% too low; the corrected ones do not.
        relative = 5e-4 if words.startswith("gradient") else 1e-5
        np.testing.assert_allclose(
            load_nibabel(tmp_path / "out.nii")[0], expected, rtol=relative, atol=120e-5
        )


KEEPING = ["erode 40vox", "dilate 40vox", "erode 40vox --shape box", "dilate 40vox --shape box"]
KEEPING += ["convolve box.nii", "bilateral 16vox --range 20"]
KEEPING += [f"{step} --noise 5" for step in ("nlm", "diffusion", "tv")]
REMOVING = ["variance 40vox", "top-hat 40vox", "black-hat 40vox"]


@pytest.mark.parametrize("depth", [pytest.param(1, marks=long), 2, pytest.param(3, marks=long)])
@pytest.mark.parametrize("words", KEEPING + REMOVING)
def test_a_constant_in_thin_volumes(volfilter, tmp_path, words, depth):
    save_nifti(tmp_path / "box.nii", np.full((5, 5, 5), 1 / 125, "float32"), np.eye(4))
    save_nifti(tmp_path / "in.nii", np.full((32, 32, depth), 7, "uint8"), np.eye(4))
    volfilter("in.nii", *words.split(), "-o", "out.nii")
    found = load_nibabel(tmp_path / "out.nii")[0]
    np.testing.assert_allclose(found, 7 if words in KEEPING else 0, rtol=0, atol=1e-4)
