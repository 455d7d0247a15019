"""Morphology of labels, against SciPy on each label by itself; and balls on sheared grids."""

from pathlib import Path

import numpy as np
import pytest
from flat_support import load_nibabel
from label_support import BORDERS, ball, dilated, each_label, patches, result_of, save_labels, shifted
from numpy.testing import assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation

AAL = Path("/usr/share/mricron/templates/aal.nii.gz")
CUBES = np.eye(3)
TILT = np.radians(18.5)
LEANING = {
    "yz": [[1, 0, 0], [0, 1, 1.2 * np.sin(TILT)], [0, 0, 1.2 * np.cos(TILT)]],
    "xz": [[1, 0, 0.6], [0, 1, 0], [0, 0, 1.1]],
    "xy": [[0.8, -0.5, 0], [0, 1, 0], [0, 0, 1.5]],
    "all": [[1, 0.4, -0.3], [0, 0.9, 0.5], [0, 0, 1.1]],
}


@pytest.fixture
def check(volfilter, tmp_path):
    def run(labels, window, footprint, steps=CUBES, border="nearest", fill=0, more="", hats=False):
        save_labels(tmp_path / "in.nii", labels, steps)
        opened = each_label("opening", labels, footprint, border, fill)
        closed = each_label("closing", labels, footprint, border, fill)
        expected = {
            "dilate": dilated(labels, footprint, steps, border, fill),
            "erode": each_label("erosion", labels, footprint, border, fill),
            "open": opened,
            "close": closed,
        }
        if hats:
            expected |= {"top-hat": labels * (opened == 0), "black-hat": closed * (labels == 0)}
        assert (closed != labels).any() or labels.shape[2] < footprint.shape[2]
        for step, right in expected.items():
            found = result_of(volfilter, tmp_path, f"{step} {window} --border {border} --fill {fill} {more}")
            assert found.dtype == labels.dtype
            assert_array_equal(found, right, step)

    return run


def some_labels(seed, shape=(37, 22, 19), values=(-32768, -4, 1, 9, 300, 32767), dtype="i2", gaps=0.05):
    return patches(np.random.default_rng(seed), shape, values, dtype, gaps)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("u1", [1, 2, 9, 255]), ("u4", [1, 2**24, 2**24 + 1, 2**32 - 2, 2**32 - 1]), ("f4", [-7, -1, 2, 1e6])],
)
def test_every_kind_of_type(check, dtype, values):
    check(some_labels(1, values=values, dtype=dtype), "2vox", ball(CUBES, 2), hats=True)


@pytest.mark.parametrize(("border", "fill"), [*((border, 0) for border in BORDERS), ("constant", 9)])
def test_every_border_in_small_bricks(check, border, fill):
    labels = some_labels(2)
    check(labels, "2.5mm", ball(CUBES, 2.5), CUBES, border, fill, "--memory 100KiB")
    check(labels[:, :, :2], "1x2x2vox --shape box", np.ones((3, 5, 5), bool), CUBES, border, fill)


def test_the_schedule_of_a_gpu(check):
    check(some_labels(3, (70, 12, 11)), "2vox", ball(CUBES, 2), more="--path texture")


def test_ties_on_an_oblique_grid(check):
    steps = Rotation.from_euler("xyz", [0.3, 0.5, 0.7]).as_matrix() * [0.7, 0.7, 2.1]
    check(some_labels(4, gaps=0.7), "3.6mm", ball(steps, 3.6), steps)


def test_closing_among_many_small_labels(check):
    random = np.random.default_rng(5)
    labels = (random.integers(1, 9, (24, 18, 16)) * (random.random((24, 18, 16)) < 0.3)).astype("i2")
    for border in ("mirror", "wrap"):
        check(labels, "3vox", ball(CUBES, 3), border=border)


@pytest.mark.parametrize(("axes", "border"), list(zip(LEANING, BORDERS[:4], strict=True)))
def test_labels_on_sheared_grids(check, axes, border):
    steps = np.array(LEANING[axes])
    check(some_labels(6, gaps=0.1), "2.6mm", ball(steps, 2.6), steps, border)


@pytest.mark.parametrize(("axes", "border"), list(zip(LEANING, BORDERS[1:], strict=True)))
def test_balls_on_sheared_grids_are_balls_in_the_world(volfilter, tmp_path, axes, border):
    steps = np.array(LEANING[axes])
    footprint = ball(steps, 4.3)
    for shape in [(40, 17, 13), (3, 4, 2)]:
        scan = np.random.default_rng(7).integers(-999, 999, shape).astype("i2")
        save_labels(tmp_path / "in.nii", scan, steps, marked=False)
        ranked = np.sort([there for _, there in shifted(scan, footprint, border)], axis=0)
        for line, rank in [
            ("dilate 4.3mm", -1),
            ("erode 4300um", 0),
            ("median 4.3mm --shape ball", len(ranked) // 2),
            ("percentile 4.3mm --shape ball --rank 20", len(ranked) // 5),
        ]:
            assert_array_equal(
                result_of(volfilter, tmp_path, f"{line} --border {border}"), ranked[rank], line
            )
        peaks = (scan == np.max([there for _, there in shifted(scan, footprint, "nearest")], 0)).astype("u1")
        assert_array_equal(result_of(volfilter, tmp_path, "local-maxima 4.3mm --shape ball"), peaks)


def test_other_windows_on_a_sheared_grid(volfilter, tmp_path):
    steps = np.array(LEANING["yz"])
    dot = np.zeros((25, 25, 25), "i2")
    dot[12, 12, 12] = 1
    save_labels(tmp_path / "in.nii", dot, steps, marked=False)

    def reached(line):
        return np.argwhere(result_of(volfilter, tmp_path, line)) - 12

    assert np.linalg.norm(reached("dilate 10mm") @ steps.T, axis=1).max() == pytest.approx(10, abs=1e-3)
    assert len(reached("dilate 10mm --path texture")) == ball(steps, 10).sum()
    assert len(reached("dilate 5mm --shape box")) == 11 * 11 * 9
    assert len(reached("dilate 5vox")) == ball(CUBES, 5).sum()
    assert len(reached("dilate 5x5x0mm")) == 81
    assert "resample" in volfilter("in.nii", "dilate", "5x5x3mm", "-o", "out.nii", status=2).stderr
    # The voxel holds 1.138 mm3, and the product of its sides is 1.2.
    assert len(reached("remove-small 1.13mm3")) == 1
    assert len(reached("remove-small 1.15mm3")) == 0


@pytest.mark.skipif(not AAL.exists(), reason="mricron-data is not installed")
def test_no_voxel_of_an_atlas_changes_its_owner(volfilter, tmp_path):
    atlas = load_nibabel(AAL)[0]
    footprint = ball(CUBES, 2)
    results = {}
    for step in ("dilate 2mm", "erode 2mm", "open 2mm", "close 2mm", "fill-holes"):
        volfilter(AAL, *step.split(), "-o", "out.nii")
        found = results[step] = load_nibabel(tmp_path / "out.nii")[0].copy()
        assert not ((found != atlas) & (found != 0) & (atlas != 0)).any()
    padded = np.pad(atlas, 5)
    closed = padded.copy()
    for label, box in enumerate(ndimage.find_objects(padded), 1):
        box = tuple(slice(side.start - 5, side.stop + 5) for side in box)
        closed[box][ndimage.binary_closing(padded[box] == label, footprint) & (closed[box] == 0)] = label
    assert_array_equal(results["close 2mm"], closed[5:-5, 5:-5, 5:-5])
    assert_array_equal(results["dilate 2mm"] != 0, ndimage.binary_dilation(atlas, footprint))


CHAIN_STEPS = [
    *(f"{step} 1vox" for step in ("dilate", "erode", "open", "close", "top-hat", "black-hat", "median")),
    "dilate 2vox --shape box --border wrap",
    "percentile 1vox --rank 70",
    "fill-holes",
    "keep-largest --count 4",
    "remove-small 5vox",
    "clear-border --axes z",
    "resample 0.8mm",
    "resample 1.3mm",
    "rotate 25deg --axis y",
    "flip x",
    "reorient SRA",
    "pad 1vox",
    "crop 1:,1:,1:",
    "cast float32 cast int16",
]


@pytest.mark.parametrize("seed", range(20))
def test_chains_give_no_value_that_the_input_lacked(volfilter, tmp_path, seed):
    labels = some_labels(seed, values=(-40, 7, 90, 300, 1000))
    save_labels(tmp_path / "in.nii", labels)
    steps = np.random.default_rng(seed).choice(CHAIN_STEPS, 5)
    # Were the mark lost on the way, the last step would blend what is left.
    volfilter("in.nii", *" ".join(steps).split(), "rotate", "10deg", "-o", "out.nii")
    assert set(np.unique(load_nibabel(tmp_path / "out.nii")[0])) <= set(np.unique(labels)), steps
