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


class Head:
    """A folded brain within a gap, a scalp and air, on a grid of 2 mm."""

    GRID = np.diag([2.0, 2, 2, 1])

    def __init__(self, folder, volfilter):
        self.folder, self.volfilter = folder, volfilter
        self.random = np.random.default_rng(2)
        places = np.moveaxis(np.indices((60, 66, 56)), 0, -1) - [29.5, 32.5, 27.5]
        self.radius = np.linalg.norm(places / [1, 1.12, 0.92], axis=-1)
        folds = ndimage.gaussian_filter(self.random.normal(size=self.radius.shape), 1.8)
        folds = np.tanh(2 * folds / folds.std())
        self.brain = self.radius < 19
        layers = [self.brain, self.radius < 21, self.radius < 25]
        sharp = np.select(layers, [90 + 20 * folds, 20, 150 + 30 * folds])
        self.whole = ndimage.gaussian_filter(sharp, 0.6)

    def noisy(self, voxels):
        return voxels + self.random.normal(0, 3, voxels.shape)

    def moves(self, moving, fixed, *options):
        """The displacement of each fixed voxel, in voxels."""
        for name, voxels in (("moving.nii", moving), ("fixed.nii", fixed)):
            save_nifti(self.folder / name, voxels.astype("float32"), self.GRID)
        words = "moving.nii register fixed.nii --model deformable --save-transform to.nii -o out.nii"
        self.volfilter(*words.split(), *options)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(self.folder / "to.nii"))).swapaxes(0, 2) * FLIP / 2

    def drift(self, moving, fixed, where, *options):
        return np.linalg.norm(self.moves(moving, fixed, *options)[where], axis=-1)


@pytest.fixture
def head(tmp_path, volfilter):
    return Head(tmp_path, volfilter)


@pytest.mark.parametrize(("is_fixed", "ground"), [(False, 0), (True, 0), (False, 200), (True, -32768)])
def test_a_stripped_brain_stays_within_the_skull_of_a_whole_head(head, is_fixed, ground):
    pair = [np.where(head.brain, head.whole, ground), head.noisy(head.whole)]
    drift = head.drift(*(pair[::-1] if is_fixed else pair), head.brain)
    assert drift.mean() < 0.22
    assert drift.max() < 1.5


@pytest.mark.parametrize("grain", [0, 2])
def test_two_stripped_shapes_are_matched_by_their_edges(head, grain):
    """Their insides have nothing in common, and no affine map gives one the other's lobes."""
    x, y, _ = np.indices(head.radius.shape)
    lobed = (
        head.radius
        < 19 + 2.5 * np.cos(3 * np.arctan2(y - 32.5, x - 29.5)) * np.hypot(x - 29.5, y - 32.5) / 19
    )
    head.moves(*(shape * head.random.normal(20, grain, shape.shape) for shape in (lobed, head.brain)))
    brought = load_nibabel(head.folder / "out.nii")[0] > 10
    assert np.sum(brought != head.brain) < 0.35 * np.sum(lobed != head.brain)


@pytest.mark.parametrize("padding", [-32768, 65535])
def test_padding_takes_no_contrast_from_a_scan(head, padding):
    drift = head.drift(np.where(head.radius < 27, head.noisy(head.whole), padding), head.whole, head.brain)
    assert drift.mean() < 0.22
    assert drift.max() < 1.5


@pytest.mark.parametrize("is_fixed", [False, True])
def test_another_contrast_of_the_same_head_is_not_bent(head, is_fixed):
    other = np.interp(head.whole, [0, 8, 20, 70, 110, 180], [0, 0, 220, 130, 80, 60])
    pair = [head.noisy(other), head.whole]
    drift = head.drift(*(pair[::-1] if is_fixed else pair), head.radius < 25, "--metric", "mi")
    assert drift.mean() < 0.22
    assert drift.max() < 1.5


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
