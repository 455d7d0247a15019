"""motion-correct, on series whose motion is known."""

import json

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from conftest import LAYER
from flat_support import LPS, load_nibabel, save_nifti
from motion_support import (
    MICRONS,
    corrected,
    drift_of,
    errors,
    head,
    matrices_of,
    photographed,
    read_table,
    rigid,
    slab,
    spots,
    wandering,
)
from scipy import ndimage
from scipy.spatial.transform import Rotation

MOTIONS = wandering(5)
DRIFT = np.arange(20)[:, None] * [5.3, -4.1, 0]


@pytest.fixture(scope="module")
def scans():
    return head(MOTIONS)


@pytest.fixture
def correct(volfilter, tmp_path):
    return lambda *words, **options: corrected(volfilter, tmp_path, *words, **options)


def columns(table, name):
    return np.column_stack([table[f"{name}_{axis}"] for axis in "xyz"])


def test_the_table_tells_the_motion_of_an_oblique_slab(correct, scans):
    table = correct(*scans)
    assert table["time"].tolist() == [0, 1, 2, 3, 4]
    assert errors(table, MOTIONS).max() < 0.05
    assert table["correlation"].min() > 0.99
    found = matrices_of(table)
    np.testing.assert_array_equal(found[0], np.eye(4))

    centre = scans[1] @ [*(np.subtract(scans[0].shape[:3], 1) / 2), 1]
    shifts, angles = columns(table, "shift"), columns(table, "angle")
    np.testing.assert_allclose(shifts, (found @ centre - centre)[:, :3], atol=1e-4)
    np.testing.assert_allclose(
        angles, Rotation.from_matrix(found[:, :3, :3]).as_euler("xyz", True), atol=1e-6
    )
    power = np.abs(np.diff(np.hstack([shifts, 50 * np.radians(angles)]), axis=0)).sum(1)
    np.testing.assert_allclose(table["framewise_displacement"], [0, *power], atol=1e-6)


def test_each_frame_is_what_itk_makes_of_its_matrix(correct, scans, tmp_path):
    series, affine = scans
    found = matrices_of(correct(series, affine, "--fill", "-7"))
    result, grid = load_nibabel(tmp_path / "out.nii")
    np.testing.assert_allclose(grid, affine, atol=1e-4)
    np.testing.assert_array_equal(result[..., 0], series[..., 0])
    for time in (1, 4):
        save_nifti(tmp_path / "frame.nii", series[..., time], affine)
        in_lps = LPS @ found[time] @ LPS
        transform = sitk.AffineTransform(in_lps[:3, :3].ravel(), in_lps[:3, 3])
        moved = sitk.Resample(sitk.ReadImage(tmp_path / "frame.nii"), transform, sitk.sitkLinear, -7)
        assert np.mean(np.abs(result[..., time] - sitk.GetArrayFromImage(moved).T) > 0.01) < 1e-4
    assert result[:, :, 5:-5].std(-1).mean() < 0.4 * series[:, :, 5:-5].std(-1).mean()


def test_cubic_and_a_border_are_scipys(correct, scans, tmp_path):
    series, affine = scans
    words = "--interpolation", "cubic", "--border", "mirror"
    found = matrices_of(correct(series, affine, *words))
    result = load_nibabel(tmp_path / "out.nii")[0]
    for time, matrix in enumerate(np.linalg.inv(affine) @ found @ affine):
        expected = ndimage.affine_transform(series[..., time], matrix, mode="mirror")
        np.testing.assert_allclose(result[..., time], expected, atol=0.01)


@pytest.mark.parametrize("to", ["3", "mean", "previous"])
def test_other_references(correct, scans, to):
    expected = MOTIONS @ np.linalg.inv(MOTIONS[3]) if to == "3" else MOTIONS
    assert errors(correct(*scans, "--to", to), expected).max() < 0.1


def test_a_reference_on_another_grid(correct, scans, tmp_path):
    away = rigid((4, -6, 2), (5, 0, -4))
    reference, grid = head([away], ((70, 80, 60), rigid((-86, -100, -70)) @ np.diag([2.5, 2.5, 2.5, 1])))
    save_nifti(tmp_path / "reference.nii", reference[..., 0], grid)
    assert errors(correct(*scans, "--to", "reference.nii"), MOTIONS @ np.linalg.inv(away)).max() < 0.15
    assert load_nibabel(tmp_path / "out.nii")[0].shape == scans[0].shape


def test_leaps_of_centimetres_and_a_slab_of_six_slices(correct):
    leaps = wandering(6, 25, 22)
    assert errors(correct(*head(leaps)), leaps).max() < 0.1
    assert errors(correct(*head(MOTIONS, slab((56, 64, 6)))), MOTIONS).max() < 0.1


def test_nan_infinity_and_any_scale_of_values(correct, scans):
    series = scans[0] * np.float32([1e30, 1, 1e-30, -1, 1e-3]) + np.float32([0, 30000, 0, 0, 0])
    series[np.random.default_rng(0).random(series.shape) < 0.01] = np.nan
    series[:, :20, :, 2] = np.nan
    series[30, 30, 10] = np.inf
    assert errors(correct(series, scans[1]), MOTIONS).max() < 0.1


def test_gradient_directions_turn_with_frames_of_another_contrast(correct, tmp_path):
    motions = wandering(4, 3, 8)
    contrasts = [(0, 250, 120, 70, 30), (0, 8, 50, 60, 5), (0, 8, 50, 30, 5), (0, 250, 120, 70, 30)]
    # FSL's directions go by the index axes, if those are left-handed.
    shape, affine = slab((56, 64, 44))
    axes = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    directions = np.array([[0, 0, 0], [0.6, 0.8, 0], [0, 0.6, -0.8], [0, 0, 0]])
    (tmp_path / "in.bval").write_text("0 1000 1000 0\n")
    np.savetxt(tmp_path / "in.bvec", directions.T)
    series = head(motions, (shape, affine), contrasts, noise=4)[0]
    assert errors(correct(series, affine), motions).max() < 0.4
    expected = [
        axes.T @ motion[:3, :3].T @ axes @ one for motion, one in zip(motions, directions, strict=True)
    ]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out.bvec").T, expected, atol=0.01)
    assert np.loadtxt(tmp_path / "out.bval").tolist() == [0, 1000, 1000, 0]

    for name in ("in.bval", "in.bvec"):
        (tmp_path / name).unlink()
    assert errors(correct(series, affine), motions).max() < 0.4


@pytest.mark.parametrize("count", [10, 300])
def test_spots_that_bleach_and_drift_over_half_the_field(correct, count):
    light = spots(DRIFT, (200, 190, 1), count) * np.exp(-np.arange(20) / 25)
    table = correct(photographed(light, 150), MICRONS, "--model", "translation")
    assert np.abs(drift_of(table) - DRIFT).max() < 0.2
    assert not columns(table, "angle").any() and not table["shift_z"].any()


def test_hot_and_dead_pixels_do_not_hold_a_faint_sample_in_place(correct):
    series = photographed(spots(DRIFT[:4] / 4, (128, 128, 1), 40))
    x, y = np.random.default_rng(0).integers(0, 128, (2, 30))
    series[x, y] = np.where(x % 3, 4000, 0)[:, None, None]
    assert np.abs(drift_of(correct(series, MICRONS)) - DRIFT[:4] / 4).max() < 0.1


def test_a_stage_that_jumps_and_a_coarser_grid(correct):
    jumps = np.array([[0, 0, 0], [150.5, -100.2, 0], [-120, 30.7, 0]])
    series = photographed(spots(jumps, (400, 360, 1), 100, sigma=2))
    for words in ([], ["--resolution", "0.5um"]):
        assert np.abs(drift_of(correct(series, MICRONS, *words)) - jumps).max() < 0.15


def test_a_sample_that_leaves_the_field_is_followed_from_frame_to_frame(volfilter, correct):
    drift = np.arange(8)[:, None] * [14.4, 1.2, 0]
    table = correct(photographed(spots(drift, (80, 80, 1), 60)), MICRONS, "--to", "previous")
    assert np.abs(drift_of(table) - drift).max() < 0.3
    refusal = volfilter("in.nii", "motion-correct", status=1).stderr
    assert "time point 5 matches the reference nowhere" in refusal and "--to previous" in refusal


def test_channels_of_a_thin_stack_move_together(correct, tmp_path):
    drift = np.arange(4)[:, None] * [3.0, -2, 0.3]
    moving = photographed(spots(drift, (96, 96, 5), 60))
    series = np.stack([np.broadcast_to(moving[..., :1], moving.shape), moving], -1)
    table = correct(series, MICRONS, "--by-channel", "1", "--model", "translation")
    assert np.abs(drift_of(table) - drift).max() < 0.1
    result = load_nibabel(tmp_path / "out.nii")[0]
    assert result.dtype == series.dtype
    for channel in range(2):
        expected = ndimage.shift(series[..., 3, channel].astype(float), -drift_of(table)[3], order=1)
        np.testing.assert_allclose(result[:80, 10:, :4, 3, channel], expected[:80, 10:, :4], atol=0.51)


@pytest.mark.parametrize("outside", [np.uint8(0), np.float32("nan")])
def test_a_mask_picks_what_is_followed(correct, tmp_path, outside):
    drift = np.arange(3)[:, None] * [1.3, 0.8, 0]
    series = photographed(spots(drift, (128, 96, 1), 150))
    series[40:] = series[40:, :, :, :1]
    mask = np.full(series.shape[:3], outside)
    mask[:34] = 3
    save_nifti(tmp_path / "mask.nii", mask, MICRONS)
    table = correct(series, MICRONS, "--model", "translation", "--mask", "mask.nii")
    assert np.abs(drift_of(table) - drift).max() < 0.1


@pytest.mark.parametrize("kind", ["blank", "nan", "noise"])
def test_a_frame_that_matches_nowhere_is_named(volfilter, correct, scans, tmp_path, kind):
    series = scans[0].copy()
    noise = np.random.default_rng(0).normal(50, 10, series.shape[:3])
    series[..., 2] = {"blank": 7, "nan": np.nan, "noise": noise}[kind]
    save_nifti(tmp_path / "in.nii", series, scans[1])
    done = volfilter("in.nii", "motion-correct", "--csv", "motion.csv", "-o", "out.nii", status=1)
    assert "time point 2 " in done.stderr and "--keep-unmatched" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in.nii"]
    if kind == "noise":
        return
    found = errors(correct(series, scans[1], "--keep-unmatched", "--to", "mean"), MOTIONS)
    assert np.isnan(found[2]) and np.delete(found, 2).max() < 0.1


def test_other_spots_are_no_match(volfilter, tmp_path):
    light = np.concatenate([spots([[0, 0, 0]], (96, 96, 1), 12, seed) for seed in range(2)], -1)
    save_nifti(tmp_path / "in.nii", photographed(light), MICRONS)
    assert "time point 1 matches" in volfilter("in.nii", "motion-correct", status=1).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("motion-correct --to 5", "no time point 5 among 5"),
        ("motion-correct --to in.nii", "has 5 time points"),
        ("motion-correct --by-channel 1", "no channel 1"),
        ("motion-correct --mask zeros.nii", "the mask is empty"),
        ("motion-correct --to zeros.nii", "the reference is blank"),
        ("motion-correct --memory 1MiB", "or a coarser --resolution"),
        ("crop 20:24,20:24,0:4 motion-correct", "too few voxels"),
    ],
)
def test_refusals(volfilter, scans, tmp_path, words, message):
    save_nifti(tmp_path / "in.nii", *scans)
    save_nifti(tmp_path / "zeros.nii", np.zeros(scans[0].shape[:3], "uint8"), scans[1])
    status = 1 if any(word in words for word in ("zeros", "crop", "memory")) else 2
    assert message in volfilter("in.nii", *words.split(), status=status).stderr


def test_one_frame_stays_and_its_table_prints(volfilter, scans, tmp_path):
    save_nifti(tmp_path / "in.nii", scans[0][..., 0], scans[1])
    heading, row = volfilter("in.nii", "motion-correct", "-o", "out.nii").stdout.splitlines()
    assert heading.split()[-13:-11] == ["correlation", "m00"]
    assert [float(word) for word in row.split()] == [0] * 8 + [1, *np.eye(4)[:3].ravel()]
    np.testing.assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], scans[0][..., 0])
    (found,) = json.loads(volfilter("in.nii", "motion-correct", "--json").stdout)
    assert found["m22"] == 1


def test_a_long_series_gives_the_same_bits_from_a_pipe_in_little_memory(volfilter, tmp_path):
    drift = np.cumsum(np.random.default_rng(0).normal(0, 0.3, (300, 3)) * [1, 1, 0], 0)
    drift -= drift[0]
    series = photographed(spots(drift, (128, 128, 1), 150)).astype("float32")
    nib.save(nib.Nifti1Image(series, MICRONS), tmp_path / "in.nii")
    words = "motion-correct", "--csv"
    volfilter("in.nii", *words, "a.csv", "-o", "a.nii")
    assert np.abs(drift_of(read_table(tmp_path / "a.csv")) - drift).max() < 0.1
    piped = {"input": volfilter("in.nii", "-o", "-", text=False).stdout, "text": False}
    env = {"POCL_MAX_PTHREAD_COUNT": "1"}
    volfilter("-", *words, "b.csv", "-o", "b.nii", "--memory", "12MiB", env=env, **piped)
    assert (tmp_path / "a.csv").read_text() == (tmp_path / "b.csv").read_text()
    np.testing.assert_array_equal(load_nibabel(tmp_path / "a.nii")[0], load_nibabel(tmp_path / "b.nii")[0])


@pytest.mark.parametrize(("metric", "tolerance"), [("ncc", 0.05), ("mi", 0.15)])
def test_the_kernels_of_a_gpu(volfilter, scans, tmp_path, metric, tolerance):
    save_nifti(tmp_path / "in.nii", scans[0][..., :3], scans[1])
    env = {"LD_PRELOAD": LAYER, "VOLFILTER_TEST_DISGUISE": "gpu no-images"}
    volfilter("in.nii", "motion-correct", "--metric", metric, "--csv", "motion.csv", env=env)
    assert errors(read_table(tmp_path / "motion.csv"), MOTIONS[:3]).max() < tolerance


def test_real_frames(volfilter, data, tmp_path):
    folder = data / "registration/motion"
    volfilter(folder / "series.nii.gz", "motion-correct", "--csv", "motion.csv")
    found = (LPS @ matrices_of(read_table(tmp_path / "motion.csv")) @ LPS)[:, :3]
    mask, affine = load_nibabel(folder / "mask.nii.gz")
    points = LPS @ affine @ np.vstack([*np.nonzero(mask), np.ones(np.count_nonzero(mask))])
    truth = np.loadtxt(folder / "truth.txt").reshape(-1, 3, 4)
    assert np.linalg.norm((found - truth)[1:] @ points, axis=1).mean() < 0.025

    volfilter(data / "real/fmri_sag_4d.nii", "motion-correct", "--border", "nearest", "-o", "out.nii")
    before, after = (load_nibabel(path)[0] for path in (data / "real/fmri_sag_4d.nii", tmp_path / "out.nii"))
    assert after.std(-1).mean() < 0.7 * before.std(-1).mean()
