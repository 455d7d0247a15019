"""The command's filters beside SciPy's. VOLFILTER_DEVICE picks the device."""

import nibabel as nib
import numpy as np
import pytest
from conftest import long
from flat_support import OBLIQUE, assert_same, load_itk, load_nibabel, save_nifti, voxels
from scipy import ndimage
from skimage.filters import threshold_otsu


def assert_rounded(found, exact, source):
    assert found.dtype == source.dtype
    assert np.abs(found - exact).max() <= 0.5 + 1e-5 * np.abs(source.astype(float)).max()


def gaussian(array, sigma, mode="nearest"):
    return ndimage.gaussian_filter(array.astype(float), sigma, mode=mode)


@pytest.mark.parametrize("path", ["texture", "buffer"])
@pytest.mark.parametrize("name", ["t1_head_ch2.nii.gz", "ct_lung.mha"])
def test_real_scans_by_every_strategy(volfilter, tmp_path, data, name, path):
    scan = data / "real" / name
    array, affine = load_itk(scan)
    median = ndimage.median_filter(array, 3, mode="nearest")
    smooth = gaussian(array, 1.5 / nib.affines.voxel_sizes(affine))
    for strategy in ("auto", "use", "alloc", "copy"):
        options = ("--path", path, "--host-memory", strategy)
        volfilter(scan, "median", "1vox", "-o", "median.nii.gz", *options)
        assert_same(load_nibabel(tmp_path / "median.nii.gz"), (median, affine))
        volfilter(scan, "gaussian", "1.5mm", "-o", "smooth.nii", *options)
        found = load_itk(tmp_path / "smooth.nii")
        assert_rounded(found[0], smooth, array)
        np.testing.assert_allclose(found[1], affine, atol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 3, 3), (10, 1, 1), (181, 217, 181)])
def test_sizes(volfilter, tmp_path, shape):
    array = voxels(shape, "uint8")
    save_nifti(tmp_path / "in.nii", array)
    volfilter("in.nii", "median", "1vox", "gaussian", "2mm", "-o", "out.nii")
    found, affine = load_nibabel(tmp_path / "out.nii")
    median = ndimage.median_filter(array, 3, mode="nearest")
    assert_rounded(found, gaussian(median, 2 / nib.affines.voxel_sizes(OBLIQUE)), array)
    np.testing.assert_allclose(affine, OBLIQUE, atol=1e-6)


@pytest.mark.parametrize("border", ["nearest", "reflect", "mirror", "wrap", "constant"])
def test_an_option_binds_to_its_own_step(volfilter, tmp_path, border):
    array = voxels((30, 20, 10))
    save_nifti(tmp_path / "in.nii", array)
    volfilter("in.nii", "median", "1vox", "--border", border, "gaussian", "1vox", "-o", "out.nii")
    expected = gaussian(ndimage.median_filter(array, 3, mode=border), 1)
    assert_rounded(load_nibabel(tmp_path / "out.nii")[0], expected, array)


def test_time_points_are_filtered_one_by_one(volfilter, tmp_path):
    array = voxels((9, 8, 7, 3))
    save_nifti(tmp_path / "in.nii.gz", array)
    volfilter("in.nii.gz", "median", "1vox", "-o", "out.nii.gz")
    expected = ndimage.median_filter(array, (3, 3, 3, 1), mode="nearest")
    assert_same(load_nibabel(tmp_path / "out.nii.gz"), (expected, OBLIQUE))


def test_a_second_volume_and_a_whole_volume_pass(volfilter, tmp_path):
    array = voxels((30, 20, 10))
    save_nifti(tmp_path / "in.nii.gz", array)
    save_nifti(tmp_path / "other.nii", array[::-1])
    done = volfilter(*"in.nii.gz subtract other.nii cast int16 threshold otsu -o out.nii".split())
    difference = array - array[::-1]
    level = threshold_otsu(difference)
    assert done.stdout == f"threshold: level {level}\n"
    assert_same(load_nibabel(tmp_path / "out.nii"), (difference > level, OBLIQUE))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_users_kernel(volfilter, tmp_path, ending):
    array = voxels((30, 20, 10))
    save_nifti(tmp_path / "in.nii", array)
    lines = [
        "#pragma volfilter reach 1vox",
        "#pragma volfilter parameter gain 1",
        "float filter(VF_VOLUME, float gain) { return gain * vf_at(1, 0, -1); }",
    ]
    (tmp_path / "my shift.cl").write_bytes(ending.join(lines).encode())
    volfilter(
        "in.nii", "kernel", "my shift.cl", *"--set gain=2 --border wrap --memory 16KiB -o o.nii".split()
    )
    assert_same(load_nibabel(tmp_path / "o.nii"), (2 * np.roll(array, (-1, 1), (0, 2)), OBLIQUE))


@long
def test_voxels_past_32_bits(volfilter, tmp_path):
    shape = (1154, 1650, 2304)  # z, y, x
    source = np.memmap(tmp_path / "in.raw", np.uint8, "w+", shape=shape)
    places = (2**31 // source[0].size, shape[0] - 24)  # the second holds voxel 2^32 and the last
    for z in places:
        source[z - 1 : z + 24, -40:, -40:] = voxels((25, 40, 40), "uint8")
    source.flush()
    for memory in ("256MiB", "12GiB"):
        volfilter(
            *f"in.raw --raw 2304x1650x1154:uint8 median 1vox gaussian 2vox --memory {memory} -o o.raw".split()
        )
        result = np.memmap(tmp_path / "o.raw", np.uint8, "r", shape=shape)
        for z in places:
            near = np.s_[z - 20 : z + 40, -60:, -60:]
            expected = gaussian(ndimage.median_filter(source[near], 3, mode="nearest"), 2)
            assert_rounded(result[near], expected, source[near])
    for name in ("in.raw", "o.raw"):
        (tmp_path / name).unlink()
