"""register --model deformable on the phantom, bent by a known field, with SimpleITK reading the results."""

import numpy as np
import pytest
import SimpleITK as sitk
from conftest import ROOT
from flat_support import load_nibabel, save_nifti
from scipy import ndimage

FLIP = np.array([-1, -1, 1])
SPACING = np.array([-2.4, 2.4, 3.0])


def truth(points):
    """From fixed points to moving ones, in RAS: a turn, a shift, and waves of 3 mm."""
    turn = np.array([[0.985, -0.17, 0], [0.17, 0.985, 0], [0, 0, 1]])
    return (points + 3 * np.sin(np.roll(points, 1, axis=-1) / 18 + [0, 1, 2])) @ turn.T + [4, -6, 3]


def points_of(shape, affine):
    return np.moveaxis(np.indices(shape), 0, -1) @ affine[:3, :3].T + affine[:3, 3]


def through(path, points):
    field = sitk.DisplacementFieldTransform(sitk.ReadImage(str(path), sitk.sitkVectorFloat64))
    return np.array([field.TransformPoint(point) for point in points * FLIP]) * FLIP


@pytest.fixture
def edges(tmp_path):
    """Writes both scans, and gives fixed points at which there is something to see."""
    voxels, affine = load_nibabel(ROOT / "data/phantom.nii.gz")
    moving = ndimage.gaussian_filter(voxels.astype("float32"), 1)
    # Between its smooth shells the phantom could slide unseen, so it gets a grain.
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=moving.shape), 2.5)
    moving *= 1 + 0.15 * (grain / grain.std()).astype("float32")
    grid = np.diag([*SPACING, 1])
    grid[:3, 3] = -grid[:3, :3] @ [34, 40, 27]
    points = points_of((69, 81, 55), grid)
    indices = (truth(points) - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
    fixed = ndimage.map_coordinates(moving, np.moveaxis(indices, -1, 0), order=1)
    save_nifti(tmp_path / "moving.nii", moving, affine)
    save_nifti(tmp_path / "fixed.nii", fixed, grid)
    return points[ndimage.binary_erosion(fixed > 40, iterations=2)][::50]


@pytest.mark.parametrize("metric", ["auto", "mi", "ssd"])
def test_a_known_bend_is_found_with_its_inverse(volfilter, tmp_path, edges, metric):
    words = f"register fixed.nii --model deformable --metric {metric} --save-transform to.nii"
    volfilter("moving.nii", *words.split(), "--save-inverse", "back.nii", "-o", "out.nii")
    there = through(tmp_path / "to.nii", edges)
    assert np.linalg.norm(there - truth(edges), axis=1).mean() < 1  # of voxels that are 2.4 to 3 mm long
    missed = (through(tmp_path / "back.nii", there) - edges) / SPACING
    assert np.linalg.norm(missed, axis=1).max() < 0.1


def test_real_brains_overlap_and_do_not_fold(volfilter, data, tmp_path):
    pair = data / "registration/brain_2mm"
    if not pair.exists():
        pytest.skip("the pair of brains is missing")
    words = ["register", pair / "fixed.nii.gz", "--model", "deformable", "--save-transform", "to.nii"]
    volfilter(pair / "moving.nii.gz", *words, "-o", "out.nii")
    field = sitk.ReadImage(str(tmp_path / "to.nii"), sitk.sitkVectorFloat64)
    fixed, moving = (sitk.ReadImage(str(pair / f"{side}_labels.nii.gz")) for side in ("fixed", "moving"))
    in_voxels = sitk.GetArrayFromImage(field) @ np.reshape(field.GetDirection(), (3, 3)) / field.GetSpacing()
    assert np.linalg.det(np.stack(np.gradient(in_voxels, axis=(2, 1, 0)), -1) + np.eye(3)).min() > 0
    warped = sitk.Resample(moving, fixed, sitk.DisplacementFieldTransform(field), sitk.sitkNearestNeighbor)
    a, b = sitk.GetArrayFromImage(fixed), sitk.GetArrayFromImage(warped)
    parcels = [label for label in np.unique(a) if label > 1000 and label % 1000]
    assert (
        np.mean([2 * np.sum((a == n) & (b == n)) / (np.sum(a == n) + np.sum(b == n)) for n in parcels]) > 0.61
    )
