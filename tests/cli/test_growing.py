"""Reconstruction beside scikit-image's."""

import numpy as np
import pytest
from flat_support import load_nibabel, save_nifti
from scipy import ndimage
from skimage.morphology import reconstruction


def reconstructed(volfilter, folder, limits, marker, *options):
    save_nifti(folder / "in.nii", limits)
    save_nifti(folder / "marker.nii", marker)
    volfilter("in.nii", "reconstruct", "marker.nii", *options, "-o", "out.nii")
    return load_nibabel(folder / "out.nii")[0]


def spiral(side, depth):
    """In each other slice a corridor winds to the middle or back, and the slices between join their ends."""
    plane = np.zeros((side, side), bool)
    at, step = np.array([0, 0]), np.array([0, 1])
    plane[0, 0] = True
    for length in [side - 1, *np.arange(side - 1, 1, -2).repeat(2)]:
        for _ in range(length):
            at += step
            plane[tuple(at)] = True
        step = np.array([step[1], -step[0]])
    volume = np.zeros((side, side, depth), bool)
    volume[..., ::2] = plane[..., None]
    volume[at[0], at[1], 1::4] = volume[0, 0, 3::4] = True
    return volume


@pytest.mark.parametrize("memory", ["1GiB", "24KiB"])
def test_a_spiral_is_followed_to_its_end(volfilter, tmp_path, memory):
    path = spiral(41, 9)
    limits = (path * np.random.default_rng(0).integers(100, 256, path.shape)).astype("uint8")
    marker = np.zeros_like(limits)
    marker[0, 0, 0] = limits[0, 0, 0]
    found = reconstructed(volfilter, tmp_path, limits, marker, "--memory", memory)
    assert np.array_equal(found > 0, path)
    assert np.array_equal(
        found, reconstruction(marker, limits, footprint=ndimage.generate_binary_structure(3, 1))
    )


@pytest.mark.parametrize("connectivity, axes", [(6, 1), (18, 2), (26, 3)])
def test_hills_and_hollows_are_scikit_images(volfilter, tmp_path, connectivity, axes):
    hills = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(90, 70, 40)), 1.5).astype("float32")
    footprint = ndimage.generate_binary_structure(3, axes)
    for method, marker, options in [("dilation", hills - 0.05, []), ("erosion", hills + 0.05, ["--erode"])]:
        found = reconstructed(volfilter, tmp_path, hills, marker, "--connectivity", connectivity, *options)
        assert np.array_equal(found, reconstruction(marker, hills, method, footprint))


@pytest.mark.parametrize("method, options", [("dilation", []), ("erosion", ["--erode"])])
@pytest.mark.parametrize("types", [("int32", "uint32"), ("uint32", "int32")])
def test_signed_and_unsigned_integers_stay_exact(volfilter, tmp_path, method, options, types):
    random = np.random.default_rng(2)
    limits, marker = (
        random.integers(np.iinfo(one).min, np.iinfo(one).max, (12, 11, 10), one) for one in types
    )
    start = (np.maximum if options else np.minimum)(marker.astype(float), limits)
    save_nifti(tmp_path / "in.nii", limits)
    save_nifti(tmp_path / "marker.nii", marker)
    volfilter("in.nii", "reconstruct", "marker.nii", "--connectivity", 26, *options, "-o", "out.nii")
    assert np.array_equal(
        load_nibabel(tmp_path / "out.nii")[0], reconstruction(start, limits.astype(float), method)
    )
