"""Thresholds, projections, peaks and watershed beside scikit-image's, NumPy's and ITK's."""

import warnings

import numpy as np
import pytest
import SimpleITK as sitk
from conftest import ROOT
from flat_support import load_nibabel, save_nifti
from PIL import Image
from scipy import ndimage
from skimage import filters
from skimage.feature import peak_local_max
from skimage.segmentation import watershed

PHANTOM = ROOT / "data/phantom.nii.gz"
METHODS = ["li", "yen", "triangle"]


def hills(shape=(40, 36, 20)):
    """Smooth floats, of which no two are equal."""
    smooth = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=shape), 2)
    return smooth.argsort(axis=None).argsort().reshape(shape).astype(np.float32)


def check_levels(volfilter, tmp_path, file, array):
    finite = array[np.isfinite(array)]
    for method in METHODS:
        done = volfilter(file, "threshold", method.upper(), "-o", "mask.nii")
        level = float(done.stdout.removeprefix("threshold: level "))
        # Wide enough for li, which subtracts the least value in the array's own type.
        expected = getattr(filters, f"threshold_{method}")(
            finite if array.dtype.kind == "f" else finite.astype(int)
        )
        allowed = 2 * float(np.ptp(finite)) / 65536 if method == "li" and array.dtype.kind == "f" else 0
        assert level == pytest.approx(expected, rel=1e-6, abs=allowed), method
        assert np.array_equal(load_nibabel(tmp_path / "mask.nii")[0], array > level)


@pytest.mark.parametrize("kind", ["int16", "float32"])
def test_levels_are_scikit_images(volfilter, tmp_path, kind):
    array = (np.random.default_rng(0).gamma(2, 60, (50, 40, 30)) - 100).astype(kind)
    array[:9] += 500
    if kind == "float32":
        array[::7, 3] = np.nan
    save_nifti(tmp_path / "in.nii", array)
    check_levels(volfilter, tmp_path, "in.nii", array)


@pytest.mark.parametrize("name", ["ct_lung.mha", "mra_carotid.vtk", "microscopy_golgi.tif", "tooth.nrrd"])
def test_levels_of_real_volumes(volfilter, tmp_path, data, name):
    file = data / "real" / name
    check_levels(volfilter, tmp_path, file, sitk.GetArrayFromImage(sitk.ReadImage(file)).T)


def test_local_mean_is_scikit_images(volfilter, tmp_path):
    array = load_nibabel(PHANTOM)[0]
    volfilter(PHANTOM, *"threshold local-mean --radius 3vox --offset -5 --border reflect -o out.nii".split())
    levels = filters.threshold_local(array.astype(float), 7, "mean", offset=-5)
    # The means are multiples of 1/343, which SciPy's running sums miss a little.
    assert np.array_equal(load_nibabel(tmp_path / "out.nii")[0], array > levels + 1e-6)


def test_projections_are_numpys(volfilter, tmp_path):
    array = np.random.default_rng(0).normal(100, 9, (37, 9, 35, 3)).astype(np.float32)
    array[5] = np.nan
    save_nifti(tmp_path / "in.nii.gz", array)
    affine = load_nibabel(tmp_path / "in.nii.gz")[1]
    for axis, mode in [(0, "min"), (1, "std"), (2, "max"), (2, "sum"), (3, "mean")]:
        volfilter("in.nii.gz", "project", "xyzt"[axis], "--mode", mode, "-o", "out.nii")
        found, moved = load_nibabel(tmp_path / "out.nii")
        with warnings.catch_warnings(action="ignore"):
            expected = getattr(np, f"nan{mode}")(array.astype(float), axis, keepdims=True)
        np.testing.assert_allclose(found.reshape(expected.shape), expected, rtol=1e-7)
        middles = [[*(np.array(shape[:3]) - 1) / 2, 1] for shape in (expected.shape, array.shape)]
        np.testing.assert_allclose(moved @ middles[0], affine @ middles[1], atol=1e-4)


@pytest.mark.parametrize("axis", range(3))
def test_a_projection_is_a_picture(volfilter, tmp_path, axis):
    array = np.random.default_rng(0).integers(0, 256, (9, 8, 7), np.uint8)
    save_nifti(tmp_path / "in.nii", array)
    volfilter("in.nii", "project", "xyz"[axis], "-o", "out.png")
    assert np.array_equal(np.array(Image.open(tmp_path / "out.png")), array.max(axis).T)


def test_peaks_and_basins_are_scikit_images(volfilter, tmp_path):
    array = hills()
    save_nifti(tmp_path / "in.nii", array)
    volfilter(*"in.nii local-maxima 3vox -o peaks.nii".split())
    peaks = np.argwhere(load_nibabel(tmp_path / "peaks.nii")[0])
    assert peaks.tolist() == sorted(peak_local_max(array, 3, exclude_border=False).tolist())

    markers = np.zeros(array.shape, np.uint32)
    markers[tuple(peaks.T)] = 1 + np.arange(len(peaks))
    mask = array > array.size / 4
    save_nifti(tmp_path / "markers.nii", markers)
    save_nifti(tmp_path / "mask.nii", mask.astype(np.uint8))
    for rank, neighbours in [(1, 6), (2, 18), (3, 26)]:
        words = "in.nii watershed markers.nii --mask mask.nii --invert".split()
        volfilter(*words, "--connectivity", neighbours, "-o", "out.nii")
        expected = watershed(-array, markers, rank, mask=mask)
        assert np.array_equal(load_nibabel(tmp_path / "out.nii")[0], expected)


def test_watershed_breaks_ties_as_itk_does(volfilter, tmp_path):
    image = sitk.ReadImage(PHANTOM)
    random = np.random.default_rng(0)
    shape = image.GetSize()[::-1]
    markers = sitk.GetImageFromArray(
        (random.random(shape) < 1e-4) * random.integers(1, 999, shape, np.uint32)
    )
    markers.CopyInformation(image)
    sitk.WriteImage(markers, tmp_path / "markers.nii")
    volfilter(PHANTOM, *"watershed markers.nii -o out.nii".split())
    expected = sitk.MorphologicalWatershedFromMarkers(image, markers, markWatershedLine=False)
    assert np.array_equal(load_nibabel(tmp_path / "out.nii")[0], sitk.GetArrayFromImage(expected).T)

    refusal = volfilter(PHANTOM, *"watershed markers.nii --memory 2MiB -o least.nii".split(), status=1).stderr
    volfilter(PHANTOM, *"watershed markers.nii -o least.nii --memory".split(), refusal.split()[-1])
    assert (tmp_path / "least.nii").read_bytes() == (tmp_path / "out.nii").read_bytes()
