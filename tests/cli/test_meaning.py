"""Geometry heeds what voxels mean: labels, vectors, borders and sheared grids."""

import json

import nibabel
import numpy as np
import pytest
import scipy.ndimage
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

TO_LPS = np.diag([-1.0, -1, 1])
OBLIQUE = nibabel.affines.from_matvec(
    Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix() @ np.diag([-1.1, 0.9, 1.4]), [4, -7, 2]
)


def voxels(path):
    return np.asarray(nibabel.load(path).dataobj)


def points(shape, affine):
    """RAS millimetres, along the last axis."""
    return nibabel.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1))


def save_channels(path, channels, affine):
    image = nibabel.Nifti1Image(channels[:, :, :, None, :].astype(np.float32), affine)
    image.header.set_intent("vector")
    image.to_filename(path)


def test_every_step_states_its_effect(volfilter):
    effects = {step["name"]: step["effect"] for step in json.loads(volfilter("list", "--json").stdout)}
    assert effects["rotate"] == {"values": "sampled", "anatomy": "moves"}
    assert [name for name, effect in effects.items() if "unstated" in effect.values()] == []


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.tif", "a.zarr"])
def test_unmarked_labels_are_noticed_in_any_file(volfilter, tmp_path, name):
    labels = (
        np.random.default_rng(0).choice([0, 3, 50, 200], (5, 5, 5)).repeat(8, 0).repeat(8, 1).repeat(8, 2)
    )
    labels[..., :16] = 0
    nibabel.Nifti1Image(labels.astype(np.uint8), np.eye(4)).to_filename(tmp_path / "plain.nii")
    volfilter("plain.nii", "-o", name)
    said = volfilter(name, "resample", "0.7mm", "-o", "out.nii", status=2).stderr
    assert "treat-as" in said
    assert "--interpolation" in said
    assert not (tmp_path / "out.nii").exists()
    volfilter(name, "resample", "0.7mm", "--content", "labels", "-o", "out.nii")
    assert set(np.unique(voxels(tmp_path / "out.nii"))) == {0, 3, 50, 200}


def test_a_scan_is_whole_after_it_was_examined_and_a_pipe_is_not_judged(volfilter, tmp_path):
    scan = np.random.default_rng(0).integers(0, 200, (40, 40, 40), np.uint8)
    nibabel.Nifti1Image(scan, np.eye(4)).to_filename(tmp_path / "scan.nii.gz")
    volfilter("scan.nii.gz", "rotate", "10deg", "-o", "a.nii")
    volfilter("scan.nii.gz", "rotate", "10deg", "--interpolation", "linear", "-o", "b.nii")
    assert np.array_equal(voxels(tmp_path / "a.nii"), voxels(tmp_path / "b.nii"))
    labels = nibabel.Nifti1Image(np.sort(scan // 50, axis=0), np.eye(4))
    volfilter("-", "rotate", "10deg", "-o", "c.nii", input=labels.to_bytes(), text=False)
    assert voxels(tmp_path / "c.nii").max() == 3


def test_real_labels_keep_their_values_and_no_real_scan_is_stopped(volfilter, tmp_path, data):
    organs = data / "dicom/ct_compressed_labels.nii.gz"
    volfilter(organs, "resample", "1.5mm", "-o", "out.nii")
    assert set(np.unique(voxels(tmp_path / "out.nii"))) == set(np.unique(voxels(organs)))
    atlas = data / "real/labels_allen_atlas.nii.gz"
    nibabel.Nifti1Image(voxels(atlas), np.eye(4)).to_filename(tmp_path / "bare.nii")
    assert "treat-as" in volfilter("bare.nii", "rotate", "5deg", "-o", "out.nii", status=2).stderr
    for scan in (data / "real").iterdir():
        if scan != atlas:
            volfilter(scan, "resample", "--size", "9x9x9", "-o", "out.nii")


@pytest.mark.parametrize(
    ("border", "mode"),
    [("nearest", "nearest"), ("reflect", "reflect"), ("mirror", "mirror"), ("wrap", "grid-wrap")],
)
@pytest.mark.parametrize(("interpolation", "order"), [("nearest", 0), ("linear", 1), ("cubic", 3)])
def test_borders_are_scipys(volfilter, tmp_path, border, mode, interpolation, order):
    values = np.random.default_rng(1).uniform(-1, 1, (17, 14, 11)).astype(np.float32)
    nibabel.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / "in.nii")
    matrix = nibabel.affines.from_matvec(
        1.7 * Rotation.from_rotvec([0.4, 0.1, -0.7]).as_matrix(), [-9.3, 2.1, 4.7]
    )
    np.savetxt(tmp_path / "m.txt", matrix)
    options = ["--interpolation", interpolation, "--border", border, "--memory", "2MiB"]
    volfilter("in.nii", "transform", "m.txt", "--convention", "ras", *options, "-o", "out.nii")
    # SciPy's splines are exact only well within an array, so it is given the extension.
    padding = {"nearest": "edge", "reflect": "symmetric", "mirror": "reflect", "wrap": "wrap"}[border]
    where = np.moveaxis(points(values.shape, matrix), -1, 0)
    expected = (
        scipy.ndimage.map_coordinates(np.pad(values, 60, padding), where + 60, order=3)
        if order == 3
        else scipy.ndimage.map_coordinates(values, where, order=order, mode=mode)
    )
    np.testing.assert_allclose(voxels(tmp_path / "out.nii"), expected, atol=2e-5)


def test_a_field_and_an_image_take_a_border(volfilter, tmp_path):
    values = np.random.default_rng(2).uniform(-1, 1, (12, 9, 1)).astype(np.float32)
    nibabel.Nifti1Image(values, np.eye(4)).to_filename(tmp_path / "in.nii")
    save_channels(tmp_path / "field.nii", np.broadcast_to([-15, 2, 3], (12, 9, 1, 3)), np.eye(4))
    volfilter("in.nii", "warp", "field.nii", "--border", "wrap", "-o", "out.nii")
    np.testing.assert_allclose(voxels(tmp_path / "out.nii"), np.roll(values, (-15, 2), (0, 1)), atol=1e-6)


SKEW = nibabel.affines.from_matvec(np.array([[0.9, 0.3, 0], [-0.2, 1.1, 0.1], [0.1, 0, 0.8]]), [1, -1, 0.5])


@pytest.mark.parametrize(
    "words",
    [
        "flip y",
        "reorient SLP",
        "rotate 35deg --axis y",
        "transform m.txt --convention ras",
        "warp field.nii",
        "resample 1mm",
    ],
)
def test_vectors_that_point_at_a_spot_go_on_pointing_at_it(volfilter, tmp_path, words):
    """The spot goes through the same step as a volume of its own."""
    shape = (22, 24, 20)
    where = points(shape, OBLIQUE)
    spot = where[12, 10, 9]
    save_channels(tmp_path / "arrows.nii", (spot - where) @ TO_LPS, OBLIQUE)
    blob = np.exp(-((where - spot) ** 2).sum(-1) / 8)
    nibabel.Nifti1Image(blob.astype(np.float32), OBLIQUE).to_filename(tmp_path / "spot.nii")
    backwards = (
        nibabel.affines.from_matvec(np.eye(3), spot) @ SKEW @ nibabel.affines.from_matvec(np.eye(3), -spot)
    )
    np.savetxt(tmp_path / "m.txt", backwards)
    save_channels(
        tmp_path / "field.nii", (nibabel.affines.apply_affine(backwards, where) - where) @ TO_LPS, OBLIQUE
    )

    volfilter("spot.nii", *words.split(), "-o", "moved.nii")
    volfilter("arrows.nii", "treat-as", "vectors", *words.split(), "-o", "turned.mha")
    moved = nibabel.load(tmp_path / "moved.nii")
    now = points(moved.shape, moved.affine)
    weights = moved.get_fdata()[..., None]
    arrows = sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "turned.mha")).transpose(2, 1, 0, 3) @ TO_LPS
    near = weights[..., 0] > 0.02
    assert near.sum() > 200
    centre = (now * weights).sum((0, 1, 2)) / weights.sum()
    np.testing.assert_allclose((now + arrows)[near], np.broadcast_to(centre, (near.sum(), 3)), atol=0.02)


@pytest.mark.parametrize("words", ["resample 1mm", "resample --orthogonal", "reorient SRA resample 0.8mm"])
def test_resampling_stands_a_sheared_grid_upright_and_loses_nothing(volfilter, tmp_path, words):
    sheared = OBLIQUE @ np.array([[1, 0, 0, 0], [0, 1, 0.5, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    shape = (20, 24, 16)
    ramp = 1000 + points(shape, sheared) @ [1, 2, 3]
    nibabel.Nifti1Image(ramp.astype(np.float32), sheared).to_filename(tmp_path / "in.nii")
    volfilter("in.nii", *words.split(), "-o", "out.nii")
    assert sitk.ReadImage(tmp_path / "out.nii").GetDimension() == 3
    result = nibabel.load(tmp_path / "out.nii")
    products = result.affine[:3, :3].T @ result.affine[:3, :3]
    np.testing.assert_allclose(products, np.diag(np.diag(products)), atol=1e-6)
    if "orthogonal" in words:
        np.testing.assert_allclose(result.header.get_zooms(), (1.1, 0.9, 1.4), rtol=1e-6)
    else:
        np.testing.assert_allclose(result.header.get_zooms(), float(words.split()[-1][:-2]), rtol=1e-6)
    now = points(result.shape, result.affine)
    index = nibabel.affines.apply_affine(np.linalg.inv(sheared), now)
    within = ((index >= 0) & (index <= np.subtract(shape, 1))).all(-1)
    np.testing.assert_allclose(result.get_fdata()[within], 1000 + now[within] @ [1, 2, 3], atol=0.01)
    covered = np.count_nonzero(result.get_fdata()) * abs(np.linalg.det(result.affine))
    assert covered == pytest.approx(ramp.size * abs(np.linalg.det(sheared)), rel=0.03)
