"""register on the phantom, which scipy has moved by transforms that are known."""

import functools
import re

import numpy as np
import pytest
import SimpleITK as sitk
from conftest import ROOT
from flat_support import LPS, info, load_nibabel, save_nifti
from scipy import ndimage
from scipy.spatial.transform import Rotation

PHANTOM = ROOT / "data/phantom.nii.gz"
CORNERS = np.array([[x, y, z, 1] for x in (-40, 40) for y in (-50, 50) for z in (-35, 35)]).T


def motion(degrees=(0, 0, 0), shift=(0, 0, 0), stretch=np.eye(3)):  # noqa: B008
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(np.radians(degrees)).as_matrix() @ stretch
    matrix[:3, 3] = shift
    return matrix


SLIGHT = motion((6, -4, 9), (5, -7, 3))
FAR = motion((0, 90, 0), (60, -80, 0))
STRETCHED = motion((10, 5, -20), (8, 3, -6), [[1.12, 0.06, 0], [0, 0.9, 0.04], [0.03, 0, 1.05]])


@functools.cache
def head():
    voxels, affine = load_nibabel(PHANTOM)
    return ndimage.gaussian_filter(voxels.astype("float32"), 0.7), affine


def seen(truth, axes=np.diag([2.0, 2.2, 2.6]), shape=(96, 92, 76), centre=(0, 0, 0)):  # noqa: B008
    """The head after `truth`, on a grid with these axes around where its point `centre` has gone."""
    grid = np.eye(4)
    grid[:3, :3] = axes
    grid[:3, 3] = (truth @ [*centre, 1])[:3] - axes @ (np.array(shape) - 1) / 2
    voxels, affine = head()
    return ndimage.affine_transform(
        voxels, np.linalg.inv(truth @ affine) @ grid, output_shape=shape, order=1
    ), grid


def other_contrast(voxels):
    """No function leads back from it, and it is shaded and noisy."""
    values = np.interp(voxels, [0, 30, 45, 100, 150, 220], [-1000, 900, 0, 300, 100, -100])
    shading = np.linspace(0.8, 1.2, voxels.shape[1])[:, None]
    return (values * shading + np.random.default_rng(0).normal(0, 20, voxels.shape)).astype("int16")


def matrix_in(path):
    transform = sitk.ReadTransform(str(path))
    n = transform.GetDimension()
    matrix = np.eye(4)
    matrix[:n, 3] = transform.TransformPoint([0.0] * n)
    matrix[:n, :n] = np.array([transform.TransformPoint(axis) for axis in np.eye(n)]).T - matrix[:n, 3:]
    return LPS @ matrix @ LPS


def voxels_of(count, spacing=2.2):
    """The head is nearly round, so its turn is less sure than a real one's."""
    return count * spacing


def error(found, truth, points=CORNERS):
    return np.linalg.norm((found - truth) @ points, axis=0).max()


@pytest.fixture
def register(volfilter, tmp_path):
    """Gives the matrix that SimpleITK reads, in RAS."""

    def run(moving, *options, fixed=None, **how):
        save_nifti(tmp_path / "moving.nii", *moving)
        save_nifti(tmp_path / "fixed.nii", *(fixed or head()))
        words = ["register", "fixed.nii", *options, "--save-transform", "found.tfm"]
        done = volfilter("moving.nii", *words, "-o", "out.nii", **how)
        run.said = done.stdout + done.stderr
        return None if how.get("status") else matrix_in(tmp_path / "found.tfm")

    return run


@pytest.mark.parametrize(
    ("options", "truth"),
    [
        ("--model translation", motion(shift=(70, -45, 12.3))),
        ("--model rigid", FAR),
        ("--model rigid --metric ssd", motion((-100, 70, 95), (-90, 10, 40))),
        ("--model rigid --metric mi", motion((0, 0, 180))),
        ("", STRETCHED),
    ],
)
def test_a_known_transform_is_found_from_any_start(register, tmp_path, options, truth):
    assert error(register(seen(truth), *options.split()), truth) < voxels_of(0.15)
    voxels, affine = load_nibabel(tmp_path / "out.nii")
    np.testing.assert_allclose(affine, head()[1])
    assert np.corrcoef(voxels.ravel(), head()[0].ravel())[0, 1] > 0.98


def test_two_contrasts_need_no_option_and_the_fit_is_reported(register):
    voxels, grid = seen(FAR)
    assert error(register((other_contrast(voxels), grid), "--model", "rigid"), FAR) < 0.5
    told = {name: float(value) for name, value in re.findall(r"(\w+) ([\d.]+)", register.said)}
    assert told["correlation"] > 1.5 * told["chance"]
    assert [told["shift_mm"], told["rotation_deg"], told["scale"]] == pytest.approx([100, 90, 1], abs=1.5)


def test_grids_may_be_mirrored_sheared_and_in_micrometres(register):
    axes = motion((20, 30, 0))[:3, :3] @ [[-2, 0, 0.5], [0, 2, 0], [0, 0, 4]]
    voxels, grid = seen(SLIGHT, axes, (100, 100, 48))
    small = np.diag([1e-4, 1e-4, 1e-4, 1])
    found = register((voxels * 1e30, small @ grid), fixed=(head()[0] * 1e-30, small @ head()[1]))
    assert error(np.linalg.inv(small) @ found @ small, SLIGHT) < 0.6


@pytest.mark.parametrize("is_fixed", [False, True])
def test_a_part_is_found_in_the_whole(register, is_fixed):
    truth = motion((5, 0, -8), (90, 20, -70))
    part = seen(truth, np.eye(3) * 1.5, (56, 70, 24), (22, -15, 4))
    if is_fixed:
        found = np.linalg.inv(register(head(), "--model", "rigid", fixed=part))
    else:
        found = register(part, "--model", "rigid")
    assert error(found, truth) < 0.4


def test_a_symmetric_object_is_not_flipped(register):
    voxels, affine = head()
    even = sum(np.flip(voxels, axes) for axes in [(), (0, 1), (0, 2), (1, 2)])
    noisy = [
        even + np.random.default_rng(seed).normal(0, 30, even.shape).astype("float32") for seed in (1, 2)
    ]
    assert error(register((noisy[0], SLIGHT @ affine), fixed=(noisy[1], affine)), SLIGHT) < 0.3


def test_the_inside_decides_where_a_round_outline_fits_in_any_pose(register):
    truth = motion((0, 0, 26), (4, -6, 0), 0.9 * np.eye(3))
    voxels, grid = seen(truth)
    x, y, z = np.indices(voxels.shape)
    bent = ndimage.map_coordinates(voxels, [x + 1.5 * np.sin(y / 9), y + np.sin(x / 8), z], order=1)
    assert (
        error(register((bent, grid)), truth) < 10
    )  # the bend itself reaches 4 mm, and another pose is 25 away


@pytest.mark.parametrize("axis", [0, 2])
def test_images_are_registered_within_their_planes(volfilter, tmp_path, axis):
    voxels, affine = head()
    image = np.take(voxels, [33 if axis else 70], axis)
    truth = motion(130 * np.eye(3)[axis], (30, -40, 25))
    save_nifti(tmp_path / "fixed.nii", image, affine)
    save_nifti(
        tmp_path / "moving.nii", np.pad(image, [(3 * (i != axis),) * 2 for i in range(3)]), truth @ affine
    )
    volfilter("moving.nii", "register", "fixed.nii", "-o", "out.nii")
    np.testing.assert_allclose(load_nibabel(tmp_path / "out.nii")[0].reshape(image.shape), image, atol=2)


@pytest.mark.parametrize("by", ["--mask", "--moving-mask", "NaN"])
def test_what_a_mask_leaves_out_has_no_say(register, tmp_path, by):
    """The back of the head, which is the larger part, has moved in another way than the front."""
    voxels, affine = head()
    moving = voxels.copy()
    moving[:, :76] = np.nan if by == "NaN" else np.roll(voxels, 4, 0)[:, :76]
    coarse = np.zeros((48, 63, 33), "float32")
    coarse[:, 40:] = 0.25
    save_nifti(
        tmp_path / "mask.nii",
        coarse,
        (np.eye(4) if by == "--mask" else SLIGHT) @ affine @ np.diag([2, 2, 2, 1]),
    )
    options = [] if by == "NaN" else [by, "mask.nii"]
    assert error(register((moving, SLIGHT @ affine), "--model", "rigid", *options), SLIGHT) < 0.1


def test_initial_is_the_start_and_a_part_of_the_result(register):
    """No model could mirror the head."""
    mirror = np.diag([-1.0, 1, 1, 1])
    start = ",".join(map(str, (FAR @ mirror)[:3].ravel()))
    truth = FAR @ mirror @ SLIGHT
    found = register(seen(truth), "--model", "rigid", "--initial", start, "--convention", "ras")
    assert error(found, truth) < voxels_of(0.15)


def test_results_repeat_to_the_bit_at_any_number_of_threads(register):
    voxels, grid = seen(STRETCHED)
    moving = other_contrast(voxels), grid
    found = [register(moving, env={"POCL_MAX_PTHREAD_COUNT": str(count)}) for count in (1, 5)]
    np.testing.assert_array_equal(*found)


def test_a_series_moves_as_one_and_its_gradients_turn(volfilter, tmp_path):
    voxels, affine = head()
    save_nifti(tmp_path / "dwi.nii", np.stack([voxels, voxels / 2], -1), FAR @ affine)
    (tmp_path / "dwi.bval").write_text("0 1000\n")
    (tmp_path / "dwi.bvec").write_text("0 0.6\n0 0\n0 0.8\n")
    save_nifti(tmp_path / "fixed.nii", voxels, affine)
    volfilter("dwi.nii", "register", "fixed.nii", "--model", "rigid", "-o", "out.nii")
    np.testing.assert_allclose(load_nibabel(tmp_path / "out.nii")[0][..., 1], voxels / 2, atol=2)
    # Only the header was turned, and FSL's directions go by the voxels.
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out.bvec")[:, 1], [0.6, 0, 0.8], atol=0.002)


def test_labels_stay_labels_and_come_back_by_the_inverse(volfilter, tmp_path):
    labels = np.digitize(head()[0], [15, 70, 125, 190]).astype("uint8") * 10
    save_nifti(tmp_path / "atlas_dseg.nii", labels, head()[1])
    voxels, grid = seen(STRETCHED)
    save_nifti(tmp_path / "head.nii", voxels, grid)
    words = "--name t use atlas_dseg.nii transform inverse:@t -o own.nii".split()
    volfilter("head.nii", "register", PHANTOM, *words)
    found, affine = load_nibabel(tmp_path / "own.nii")
    np.testing.assert_allclose(affine, grid, atol=1e-4)
    assert set(np.unique(found)) == {0, 10, 20, 30, 40}
    assert np.mean(found == np.digitize(voxels, [15, 70, 125, 190]) * 10) > 0.97
    assert info(volfilter, "own.nii")["content"] == "labels"


def test_a_pair_past_the_budget_names_the_least_one_and_the_resolution(register, tmp_path):
    moving = seen(SLIGHT)
    register(moving, "--memory", "20MiB", status=1)
    assert "--resolution" in register.said
    assert not (tmp_path / "found.tfm").exists()
    assert error(
        register(moving, "--memory", re.search(r"--memory (\S+);", register.said)[1]), SLIGHT
    ) < voxels_of(0.15)
    assert error(register(moving, "--memory", "20MiB", "--resolution", "4mm"), SLIGHT) < voxels_of(0.25, 4)
    assert load_nibabel(tmp_path / "out.nii")[0].shape == head()[0].shape


def noise():
    return np.random.default_rng(0).normal(size=(40, 40, 40)).astype("float32"), np.diag([4, 4, 4, 1.0])


@pytest.mark.parametrize(
    ("moving", "options", "cause"),
    [
        (noise, "", "no better than chance"),
        (lambda: (np.full((9, 9, 9), 7, "int16"), np.eye(4)), "", "the input is constant"),
        (lambda: (np.full((9, 9, 9), np.nan, "float32"), np.eye(4)), "", "no finite value"),
        (lambda: (head()[0][:, :, 30:31], np.eye(4)), "", "two images or two volumes"),
        (head, "--resolution 100mm", "--resolution is too coarse"),
        (head, "--mask empty.nii", "--mask is empty"),
        (head, "--initial 1,0,0,900,0,1,0,0,0,0,1,0 --convention ras", "do not overlap"),
    ],
)
def test_a_failure_is_told_and_nothing_is_written(register, tmp_path, moving, options, cause):
    save_nifti(tmp_path / "empty.nii", np.zeros((5, 5, 5), "uint8"))
    register(moving(), *options.split(), status=1)
    assert cause in register.said
    assert {path.name for path in tmp_path.iterdir()} == {"empty.nii", "fixed.nii", "moving.nii"}


def test_a_file_that_cannot_hold_the_transform_is_refused_before_any_work(register):
    register(noise(), "--model", "deformable", status=2)
    assert "only a linear transform" in register.said


def test_two_brains_overlap_as_well_as_under_ants(volfilter, data, tmp_path):
    case = data / "registration/brain_2mm"
    words = ["register", case / "fixed.nii.gz", "--name", "t", "use", case / "moving_labels.nii.gz"]
    volfilter(case / "moving.nii.gz", *words, *"transform @t --interpolation nearest -o labels.nii".split())
    found, truth = (load_nibabel(path)[0] for path in (tmp_path / "labels.nii", case / "fixed_labels.nii.gz"))
    parcels = [label for label in np.unique(truth) if label > 1000 and label % 1000]
    deep = [2, 4, 7, 8, *range(10, 19), 26, 28, 41, 43, 46, 47, *range(49, 55), 58, 60]
    dice = [
        2 * np.sum(found[truth == i] == i) / (np.sum(found == i) + np.sum(truth == i)) for i in parcels + deep
    ]
    assert np.mean(dice) > 0.485


def test_a_ct_meets_its_mr_and_a_lung_no_brain(volfilter, data, tmp_path):
    case = data / "registration/ct_mr"
    words = ["register", case / "fixed.nii.gz", "--model", "rigid", "--save-transform", "found.tfm"]
    volfilter(case / "moving.nii.gz", *words)
    labels, affine = load_nibabel(case / "fixed_labels.nii.gz")
    points = affine @ np.vstack([*labels.nonzero(), np.ones(np.count_nonzero(labels))])
    apart = (matrix_in(tmp_path / "found.tfm") - matrix_in(case / "truth.tfm")) @ points
    assert np.linalg.norm(apart, axis=0).mean() < 2.5

    lung, brain = (data / "registration" / name / "fixed.nii.gz" for name in ("lung", "brain_2mm"))
    assert "no better than chance" in volfilter(lung, "register", brain, "-o", "out.nii", status=1).stderr
