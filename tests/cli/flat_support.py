"""Small volumes, and each format's own reader, for the tests of single-file formats."""

import json
import subprocess
import sys

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from conftest import COMMAND

LPS = np.diag([-1.0, -1, 1, 1])
OBLIQUE = np.array([[0.48, -1.76, 0, 10], [0.64, 1.32, 0, -20], [0, 0, 3.5, 30], [0, 0, 0, 1]])


def voxels(shape=(7, 6, 5), dtype="int16"):
    """Indexed x, y, z, time, channel, as all arrays here are."""
    return np.random.default_rng(1).integers(0, 120, shape).astype(dtype)


def save_nifti(path, array, affine=OBLIQUE):
    nib.save(nib.Nifti1Image(array, affine, dtype=array.dtype), path)


def load_nibabel(path):
    image = nib.load(path)
    array = np.asarray(image.dataobj)
    if array.dtype.names:
        array = np.stack([array[name] for name in array.dtype.names], -1)
    return array, image.affine


def load_itk(path):
    image = sitk.ReadImage(str(path))
    array = sitk.GetArrayFromImage(image).T
    if image.GetNumberOfComponentsPerPixel() > 1:
        array = np.moveaxis(array, 0, -1)
    n = image.GetDimension()
    k = min(n, 3)
    affine = np.eye(4)
    affine[:k, :k] = (np.reshape(image.GetDirection(), (n, n)) * image.GetSpacing())[:k, :k]
    affine[:k, 3] = image.GetOrigin()[:k]
    return array, LPS @ affine


def assert_same(found, expected):
    """Each is an array and an affine. NIfTI-1 keeps the affine in float32."""
    np.testing.assert_array_equal(found[0].squeeze(), expected[0].squeeze())
    if expected[1] is not None:
        np.testing.assert_allclose(
            found[1], expected[1], rtol=1e-6, atol=1e-6 * np.abs(expected[1][:3]).max()
        )


def info(volfilter, *words):
    return json.loads(volfilter("info", *words, "--json").stdout)


def through_volfilter(volfilter, folder, *words):
    """What volfilter reads, by way of a NIfTI file."""
    volfilter(*words, "-o", "read.nii")
    array, affine = load_nibabel(folder / "read.nii")
    return array.copy(), affine


# A child's peak begins at its parent's size, so a small process stands between pytest and the command.
PEAK_KIB = (
    "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2].ru_maxrss)"
)


def assert_refused_cheaply(folder, name, cause):
    """For a small file that claims hundreds of megabytes."""
    line = [sys.executable, "-S", "-c", PEAK_KIB, COMMAND, name, "-o", "refused.zarr"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
    assert cause in done.stderr and not (folder / "refused.zarr").exists()
    assert int(done.stdout) < 100 << 10
