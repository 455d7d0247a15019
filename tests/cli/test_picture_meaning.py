"""What pictures make of the meaning of their input: labels in depth, windows, and what no file states."""

import nibabel as nib
import numpy as np
import pytest
import tifffile
from flat_support import save_nifti
from PIL import Image
from scipy import ndimage
from scipy.spatial.transform import Rotation

SHAPE = (24, 24, 24)


@pytest.fixture
def draw(volfilter, tmp_path):
    def draw(line):
        draw.said = volfilter(*line.split(), "-o", "out.png").stderr
        return np.asarray(Image.open(tmp_path / "out.png")).astype(int)

    return draw


def is_coloured(picture):
    return np.ptp(picture, axis=-1) > 0


@pytest.fixture
def lesion(tmp_path):
    """It lies in none of the central planes."""
    mask = np.zeros(SHAPE, "uint8")
    mask[2:6, 17:21, 3:9] = 1
    save_nifti(tmp_path / "in.nii", mask.astype("float32"), np.eye(4))
    save_nifti(tmp_path / "labels.nii", 3 * mask, np.eye(4))
    tifffile.imwrite(tmp_path / "in.tif", mask.T.astype("float32", order="C"))
    tifffile.imwrite(tmp_path / "labels.tif", mask.T.copy())
    finer = nib.affines.from_matvec(np.diag([-0.5, 0.5, 0.5]), [23.25, -0.25, -0.25])
    save_nifti(tmp_path / "finer.nii", mask.repeat(2, 0).repeat(2, 1).repeat(2, 2)[::-1], finer)


RAYS = "render --mode mip --interpolation nearest --size 48x40"


@pytest.mark.parametrize(
    "steps",
    [
        "slice coronal --slab 20vox",
        "slice axial --slab 100000vox",
        "project x",
        "project y --mode mean",
        "project z",
        RAYS,
        RAYS + " --azimuth 40deg --elevation 20deg --perspective --clip 0,0,-1@0,0,5.5vox",
    ],
)
@pytest.mark.parametrize("files", ["in.nii labels.nii", "in.nii finer.nii", "in.tif labels.tif"])
def test_labels_are_drawn_through_the_depth_of_a_picture(draw, lesion, steps, files):
    scan, labels = files.split()
    seen = draw(f"{scan} {steps}") > 0
    assert seen.sum() >= 12
    np.testing.assert_array_equal(is_coloured(draw(f"{scan} {steps} overlay {labels}")), seen)


def test_labels_beyond_the_depth_are_not_drawn(draw, lesion):
    for steps in ["slice coronal", "slice coronal --slab 6mm", RAYS + " --clip anterior"]:
        assert not is_coloured(draw(f"in.nii {steps} overlay labels.nii")).any()


def test_the_depth_passes_through_later_steps(draw, volfilter, lesion, tmp_path):
    plain = is_coloured(draw(f"in.nii {RAYS} overlay labels.nii"))
    later = is_coloured(draw(f"in.nii {RAYS} window 0 9 colormap gray pad 2x2x0vox overlay labels.nii"))
    np.testing.assert_array_equal(later, np.pad(plain, 2))
    volfilter(*"in.nii project z -o saved.nii".split())
    assert is_coloured(draw("saved.nii overlay labels.nii")).sum() == 16

    volfilter(*f"in.nii {RAYS} --turn 3 overlay labels.nii -o turn.tif".split())
    volfilter(*f"in.nii {RAYS} --azimuth 120deg overlay labels.nii -o one.tif".split())
    turn, one = (tifffile.imread(tmp_path / name).squeeze() for name in ["turn.tif", "one.tif"])
    np.testing.assert_array_equal(turn[1], one)


@pytest.mark.parametrize("between", ["gaussian 1mm", "mean 1vox", "project z", "project z --mode mean"])
def test_a_window_passes_through_steps_that_pick_or_average(draw, tmp_path, between):
    save_nifti(tmp_path / "in.nii", np.full((8, 8, 1), 100, "float32"), np.eye(4))
    assert (draw(f"in.nii window 250 500 {between} colormap gray") == 51).all()


def test_soft_edges_are_no_labels_and_a_guess_is_told(draw, tmp_path):
    radius = np.linalg.norm(np.indices((48, 48, 48)).T - [23.3, 23.6, 24.1], axis=-1)
    save_nifti(tmp_path / "soft.nii", (600 * np.clip(20 - radius, 0, 1)).astype("int16"), np.eye(4))
    guessed = draw("soft.nii render --size 32x32")
    assert not draw.said
    np.testing.assert_array_equal(guessed, draw("soft.nii --content intensity render --size 32x32"))

    save_nifti(tmp_path / "ramp.nii", np.indices(radius.shape, "int16")[0].repeat(4, 0), np.eye(4))
    draw("ramp.nii render --size 32x32")
    assert not draw.said

    seeds = np.zeros(radius.shape, "int16")
    seeds[tuple(np.random.default_rng(0).integers(10, 38, (3, 40)))] = np.arange(1, 41)
    nearest = ndimage.distance_transform_edt(seeds == 0, return_distances=False, return_indices=True)
    save_nifti(tmp_path / "cells.nii", seeds[tuple(nearest)] * (radius < 20), np.eye(4))
    guessed = draw("cells.nii render --size 32x32")
    assert "--content" in draw.said
    np.testing.assert_array_equal(guessed, draw("cells.nii --content labels render --size 32x32"))
    assert not draw.said


@pytest.mark.parametrize(
    "steps, remedy, mended",
    [
        ("slice 1,1,1", "--fill -1000", "slice 1,1,1 --fill -1000"),
        ("render --mode mip --size 9x9", "--fill -1000", "render --mode mip --size 9x9 --fill -1000"),
        ("render --mode xray --size 9x9", "calc", "calc max(v+1000,0)/1000 render --mode xray --size 9x9"),
    ],
)
def test_a_ct_with_no_unit_gets_its_remedy(draw, tmp_path, steps, remedy, mended):
    noise = np.random.default_rng(0).integers(0, 80, SHAPE).astype("int16")
    save_nifti(tmp_path / "mr.nii", noise, np.eye(4))
    noise[:, :, :8] -= 60  # tissue, and a lung above it
    noise[:, :, 8:] -= 900
    save_nifti(tmp_path / "ct.nii.gz", noise, np.eye(4))
    draw(f"ct.nii.gz {steps} colormap gray")
    assert remedy in draw.said
    for line in [f"ct.nii.gz {mended}", f"mr.nii {steps}", "ct.nii.gz slice axial"]:
        draw(f"{line} colormap gray")
        assert not draw.said


def test_a_stack_with_no_anatomy_is_seen_as_it_is_stored(draw, tmp_path):
    stack = np.random.default_rng(0).integers(0, 256, (9, 10, 12)).astype("uint8")
    stack[:, 0, 0], stack[0, 0, 1] = 0, 255
    tifffile.imwrite(tmp_path / "in.tif", stack)
    found = draw("in.tif render --mode mip --interpolation nearest --size 12x10 --pixel 1vox")
    np.testing.assert_array_equal(found, stack.max(0))


def test_a_turn_into_a_png_names_a_format_that_holds_it(volfilter, lesion):
    assert ".tif" in volfilter(*f"in.nii {RAYS} --turn 3 -o out.png".split(), status=1).stderr
    volfilter(*f"in.nii {RAYS} --turn 3 -o out.tif".split())


def test_a_soft_edge_is_drawn_at_its_middle(draw, tmp_path):
    axes = Rotation.from_euler("xyz", [20, -25, 35], degrees=True).as_matrix() * [1.2, -1.5, 2.5]
    world = (np.moveaxis(np.indices((70, 56, 34)), 0, -1) - [34.5, 27.5, 16.5]) @ axes.T
    values = (600 * np.clip((17 - np.linalg.norm(world, axis=-1)) / 2, 0, 1)).astype("int16")
    save_nifti(tmp_path / "whole.nii", values, nib.affines.from_matvec(axes))
    save_nifti(tmp_path / "fractions.nii", values + np.float32(0.25), nib.affines.from_matvec(axes))
    whole, fractions = (draw(f"{name}.nii render --size 48x48") for name in ["whole", "fractions"])
    np.testing.assert_allclose(whole, fractions, atol=2)
