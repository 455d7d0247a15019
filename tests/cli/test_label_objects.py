"""The object steps on labels, whether a file marks them or not."""

import nibabel as nib
import numpy as np
import pytest
from flat_support import load_nibabel
from label_support import patches, result_of, save_labels
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import measure


@pytest.fixture
def result(volfilter, tmp_path):
    def run(array, line, marked=True):
        save_labels(tmp_path / "in.nii", array, marked=marked)
        return result_of(volfilter, tmp_path, line)

    return run


def filled(labels, rank=1):
    """Of labels that enclose each other, the inner has less within its outline."""
    structure = ndimage.generate_binary_structure(3, rank)
    result, smallest = labels.copy(), np.where(labels == 0, np.inf, 0)
    for label in np.unique(labels[labels != 0]):
        holes = ndimage.binary_fill_holes(labels == label, structure) & (labels != label)
        pieces, count = ndimage.label(holes, structure)
        for piece in range(1, count + 1):
            size = ndimage.binary_fill_holes(pieces == piece, structure).sum()
            wins = (pieces == piece) & (size < smallest)
            result[wins], smallest[wins] = label, size
    return result


def test_holes_go_to_the_innermost_label(result):
    labels = np.zeros((40, 24, 24), "i2")
    for inset, label in enumerate([0, 5, 0, -3, 0, 9, 0]):
        labels[inset : 24 - inset, inset : 24 - inset, inset : 24 - inset] = label
    labels[8:12, 8:12, 8:12] = 5  # an island of the outermost label
    labels[13, 13, 13] = 2
    labels[26:32, 2:9, 2:9], labels[32:38, 2:9, 2:9] = 1, 2
    labels[30:34, 4:7, 4:7] = 0  # between two labels, and a hole of neither
    # A wall whose voxels meet only at their edges, with one label on both its sides.
    steps = np.abs(np.indices((9, 9, 9)) - 4).sum(0)
    labels[28:37, 12:21, 12:21] = np.choose(np.minimum(steps, 5), [0, 0, 4, 7, 4, 0])
    labels[32, 16, 18] = labels[32, 16, 20] = 0
    found = result(labels, "fill-holes")
    assert found.dtype == labels.dtype
    assert [found[2, 2, 2], found[4, 4, 4], found[12, 12, 12], found[31, 5, 5]] == [5, -3, 9, 0]
    assert found[32, 16, 16] == 7
    assert_array_equal(found, filled(labels))


@pytest.mark.parametrize(("dtype", "rank"), [("u1", 1), ("i4", 2), ("f4", 3)])
def test_holes_of_each_label_at_any_budget(result, dtype, rank):
    random = np.random.default_rng(rank)
    labels = patches(random, (45, 30, 26), [3, 200, 7], dtype, 0.04)
    specks = random.random(labels.shape) < 0.02
    labels[specks] = random.choice([0, 3, 7, 11], specks.sum())
    expected = filled(labels, rank)
    assert (expected != labels).any()
    for more in ("", "--memory 300KiB", "--path texture")[: 4 - rank]:
        assert_array_equal(
            result(labels, f"fill-holes --connectivity {[6, 18, 26][rank - 1]} {more}"), expected
        )


def test_holes_that_are_open_along_other_axes(result):
    tube = np.zeros((9, 9, 4), "u1")
    tube[1:8, 1:8] = 6
    tube[3:6, 3:6] = 0
    assert_array_equal(result(tube, "fill-holes"), tube)
    assert (result(tube, "fill-holes --axes xy")[1:8, 1:8] == 6).all()
    assert (result(tube[:, :, :1], "fill-holes")[1:8, 1:8] == 6).all()


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "f4"])
def test_neither_the_type_nor_the_mark_decides(result, dtype):
    for axis in range(3):
        labels = np.zeros((12, 12, 12), dtype)
        labels[:4, 4:7, 4:7], labels[4:7, 4:7, 4:7] = 1, 2
        labels = np.moveaxis(labels, 0, axis)
        assert_array_equal(result(labels, "clear-border", marked=False), labels * (labels == 2))

    labels = np.zeros((24, 24, 24), dtype)
    labels[np.arange(20), np.arange(20), np.arange(20)] = 1
    labels[2:4, 18:20, 2:4] = 2
    for marked in (True, False):
        assert_array_equal(result(labels, "keep-largest", marked), labels == 1)
        assert_array_equal(result(labels, "remove-small 9vox --memory 200KiB", marked), labels == 1)
    # Of one value it is a mask, in which corners do not join.
    assert_array_equal(result(255 * (labels != 0).astype(dtype), "keep-largest", False), 255 * (labels == 2))


@pytest.mark.parametrize("suffix", ["nrrd", "mha", "tif"])
def test_objects_are_the_same_through_any_format(volfilter, tmp_path, suffix):
    mask = np.zeros((24, 24, 24), "u1")
    mask[np.arange(20), np.arange(20), np.arange(20)] = 1
    diagonal = mask.copy()
    mask[2:4, 18:20, 2:4] = 1
    save_labels(tmp_path / "in.nii", mask, marked=False)
    volfilter("in.nii", "label", "--connectivity", 26, "-o", f"labels.{suffix}")
    volfilter(f"labels.{suffix}", "keep-largest", "-o", "out.nii")
    assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], diagonal)


@pytest.mark.parametrize("kind", ["noisy", "saturated", "fractions"])
def test_grey_objects_stay_whole(volfilter, tmp_path, kind):
    random = np.random.default_rng(1)
    mask = np.zeros((60, 20, 20), bool)
    mask[3:40, 3:16, 3:16] = mask[50:55, 3:8, 3:8] = True
    scan = {
        "noisy": (mask * random.integers(1, 200, mask.shape)).astype("u4"),
        "saturated": ndimage.uniform_filter(mask * 255.0, 3).round().astype("u1"),
        "fractions": (mask * np.where(np.indices(mask.shape)[0] < 20, 0.5, 2)).astype("f4"),
    }[kind]
    save_labels(tmp_path / "in.nii", scan, marked=False)
    expected = scan * (np.indices(mask.shape)[0] < 45)
    assert "--by-value" in volfilter("in.nii", "keep-largest", "-o", "out.nii").stderr
    assert_array_equal(load_nibabel(tmp_path / "out.nii")[0], expected)
    assert_array_equal(result_of(volfilter, tmp_path, "treat-as intensity keep-largest"), expected)


def test_known_labels_never_merge(result):
    labels = patches(np.random.default_rng(2), (30, 20, 20), [4, 9, 70], "u1")
    assert_array_equal(result(labels, "label").T, measure.label(labels.T, connectivity=1))


@pytest.mark.parametrize(
    ("line", "are_labels"),
    [
        ("top-hat 1vox", True),
        ("median 1vox", True),
        ("local-maxima 1vox", False),
        ("reconstruct @input", False),
    ],
)
def test_what_is_marked_as_labels(result, tmp_path, line, are_labels):
    result(patches(np.random.default_rng(2), (30, 20, 20), [4, 9, 70], "u1"), line)
    assert (nib.load(tmp_path / "out.nii").header.get_intent()[0] == "label") == are_labels
