"""The denoisers and the convolutions, beside SciPy's, scikit-image's and ITK's."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from skimage import metrics, restoration

DENOISERS = ["bilateral 1mm", "nlm", "diffusion", "tv"]


@pytest.fixture
def apply(volfilter, tmp_path):
    """Runs steps on an array with 1 mm voxels, and returns the result and what was printed."""

    def run(array, words, **others):
        for name, values in {"in": array, **others}.items():
            nib.save(nib.Nifti1Image(values.astype(np.float32), np.eye(4)), tmp_path / f"{name}.nii.gz")
        done = volfilter("in.nii.gz", *words.split(), "-o", "out.nii.gz")
        return nib.load(tmp_path / "out.nii.gz").get_fdata(), done.stdout

    return run


def uniform(*shape):
    return np.random.default_rng(shape).uniform(1, 100, shape).astype(np.float32).astype(float)


def itk(operation, *arrays):
    return sitk.GetArrayFromImage(operation(*(sitk.GetImageFromArray(array.T) for array in arrays))).T


@pytest.mark.parametrize("step", DENOISERS)
def test_defaults_denoise_a_real_head(apply, data, step):
    head = nib.load(data / "real/t1_head_ch2.nii.gz").get_fdata()[:80, 70:130, 80:120]
    noisy = np.where(head > 0, head + np.random.default_rng(0).normal(0, 10, head.shape), 0)
    found, printed = apply(noisy, step)
    before, after = (metrics.peak_signal_noise_ratio(head, one, data_range=255) for one in (noisy, found))
    assert after > before + 4
    label, noise = printed.rsplit(maxsplit=1)
    assert label == f"{step.split()[0]}: noise"
    assert float(noise) == pytest.approx(10, rel=0.15)
    np.testing.assert_array_equal(apply(noisy, f"{step} --noise {noise} --memory 4MiB")[0], found)


@pytest.mark.parametrize("mode", ["nearest", "reflect", "mirror", "wrap", "constant"])
@pytest.mark.parametrize("method", ["direct", "fft"])
def test_convolve_is_scipys(apply, mode, method):
    array, kernel = uniform(23, 11, 10), uniform(4, 5, 2) - 30
    found, _ = apply(array, f"convolve kernel.nii.gz --border {mode} --method {method}", kernel=kernel)
    exact = ndimage.convolve(array, kernel, mode=mode)
    np.testing.assert_allclose(found, exact, rtol=0, atol=1e-5 * array.max() * np.abs(kernel).sum())


def test_tv_is_scikit_images(apply):
    array = uniform(20, 17, 12)
    exact = restoration.denoise_tv_chambolle(array, weight=15, eps=0, max_num_iter=31)
    np.testing.assert_allclose(apply(array, "tv --weight 15 --iterations 30")[0], exact, rtol=0, atol=1e-2)


def test_bilateral_is_itks(apply):
    array = uniform(20, 17, 12)
    exact = itk(lambda image: sitk.Bilateral(image, 1, 30, 100_000), array)
    np.testing.assert_allclose(apply(array, "bilateral 1mm --range 30")[0], exact, rtol=0, atol=1e-2)


def test_deconvolve_is_itks_away_from_the_edge(apply):
    """ITK extends the volume once, and not for each convolution."""
    array, psf = uniform(30, 29, 28), uniform(3, 3, 3)
    exact = itk(lambda image, kernel: sitk.RichardsonLucyDeconvolution(image, kernel, 3, True), array, psf)
    found, _ = apply(array, "deconvolve psf.nii.gz --iterations 3", psf=psf)
    inner = (slice(6, -6),) * 3
    np.testing.assert_allclose(found[inner], exact[inner], rtol=1e-4)


def test_deconvolve_sharpens_beads_on_a_black_background(apply):
    beads = np.zeros((40, 40, 40))
    beads[10, 12, 14] = beads[25, 22, 20] = 1000
    psf = ndimage.gaussian_filter(np.pad([[[1.0]]], 6), 1.5)
    blurred = ndimage.convolve(beads, psf)
    by_fft, _ = apply(blurred, "deconvolve psf.nii.gz --iterations 20", psf=psf)
    by_sums, _ = apply(blurred, "deconvolve psf.nii.gz --iterations 20 --method direct")
    assert by_fft.max() > 5 * blurred.max()
    assert by_fft.sum() == pytest.approx(2000, rel=1e-3)
    np.testing.assert_allclose(by_fft, by_sums, rtol=0, atol=1e-3 * by_sums.max())


def test_a_kernel_file_is_no_result(volfilter, apply):
    apply(uniform(4, 4, 4), "convolve kernel.nii.gz", kernel=uniform(3, 3, 3))
    assert "nothing" in volfilter("in.nii.gz", "convolve", "kernel.nii.gz", status=2).stderr
