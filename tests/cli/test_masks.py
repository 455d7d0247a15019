"""Objects and distances, against SciPy and scikit-image, whole and in a sixteenth of the memory."""

import numpy as np
import pytest
from conftest import long
from flat_support import load_nibabel
from scipy import ndimage
from skimage import segmentation

SIDE = 160


def spiral():
    """One thread that winds through every other slice, and climbs at its outer and inner end in turn."""
    plane = np.zeros((SIDE, SIDE), bool)
    at, step = np.array([0, 0]), np.array([0, 1])
    for length in [SIDE - 1, *np.repeat(range(SIDE - 1, 0, -2), 2)]:
        for _ in range(length):
            plane[tuple(at)] = True
            inner, at = tuple(at), at + step
        step = np.array([step[1], -step[0]])
    mask = np.zeros((SIDE,) * 3, bool)
    mask[::2] = plane
    mask[(slice(1, None, 4), *inner)] = mask[3::4, 0, 0] = True
    return mask


def checkerboard():
    return np.indices((SIDE,) * 3, np.uint8).sum(0) % 2 == 1


def foam():
    return ndimage.uniform_filter(np.random.default_rng(0).random((SIDE,) * 3, np.float32), 3) > 0.51


@pytest.fixture
def results(volfilter, tmp_path):
    """What steps give for a mask with a sixteenth of its memory, which must be what they give with plenty."""

    def run(mask, steps, spacing="1mm"):
        mask.astype("u1").tofile(tmp_path / "in.raw")
        size = "x".join(map(str, mask.shape[::-1]))
        line = f"in.raw --raw {size}:uint8 --spacing {spacing} {steps}".split()
        volfilter(*line, "-o", "whole.raw")
        volfilter(*line, "-o", "cut.raw", "--memory", f"{mask.size // 16}B")
        whole = (tmp_path / "whole.raw").read_bytes()
        assert (tmp_path / "cut.raw").read_bytes() == whole
        kind = {"label": "u4", "distance": "f4"}.get(steps.split()[0], "u1")
        return np.frombuffer(whole, kind).reshape(mask.shape)

    return run


@pytest.mark.parametrize(("make", "count"), [(spiral, 1), (checkerboard, SIDE**3 // 2)])
def test_labels_across_every_brick(results, make, count):
    mask = make()
    expected, found = ndimage.label(mask)
    assert found == count
    np.testing.assert_array_equal(results(mask, "label"), expected)


def test_labels_of_26_neighbours(results):
    mask = ndimage.binary_erosion(foam())
    expected = ndimage.label(mask, np.ones((3, 3, 3)))[0]
    np.testing.assert_array_equal(results(mask, "label --connectivity 26"), expected)


def test_border_and_holes(results):
    mask = foam()
    cleared = segmentation.clear_border(ndimage.label(mask)[0]) != 0
    np.testing.assert_array_equal(results(mask, "clear-border"), cleared)
    np.testing.assert_array_equal(results(~mask, "fill-holes"), ndimage.binary_fill_holes(~mask))


def test_distances_in_a_real_scan(results, data):
    mask = load_nibabel(data / "real/t1_head_ch2.nii.gz")[0][:, :, :120].T > 0
    expected = ndimage.distance_transform_edt(mask, (2.5, 0.7, 0.7))
    np.testing.assert_allclose(results(mask, "distance", "0.7x0.7x2.5mm"), expected, rtol=1e-6)


@long
def test_a_mask_past_31_bits(volfilter, tmp_path):
    shape = (1154, 1650, 1130)  # z, y, x; voxel 2^31 is in slice 1151
    mask = np.memmap(tmp_path / "in.raw", np.uint8, "w+", shape=shape)
    first, last = np.s_[:SIDE, :SIDE, :SIDE], np.s_[-SIDE:, -SIDE:, -SIDE:]
    mask[first] = mask[last] = foam()
    mask[:, 800:1000, 500:700] = 1  # a thick rod through every slice
    mask.flush()
    line = "in.raw --raw 1130x1650x1154:uint8 --memory 512MiB -o out.raw".split()

    volfilter(*line, "label")
    labels = np.memmap(tmp_path / "out.raw", np.uint32, "r", shape=shape)
    expected, count = ndimage.label(foam())
    rod = expected[0].max() + 1
    np.testing.assert_array_equal(labels[first], expected + (expected >= rod))
    np.testing.assert_array_equal(labels[last], np.where(expected > 0, expected + count + 1, 0))
    assert (labels[:, 800:1000, 500:700] == rod).all()

    volfilter(*line, "distance")
    distances = np.memmap(tmp_path / "out.raw", np.float32, "r", shape=shape)
    around = np.s_[-SIDE - 1 :, -SIDE - 1 :, -SIDE - 1 :]
    np.testing.assert_array_equal(
        distances[around], ndimage.distance_transform_edt(mask[around]).astype("f4")
    )
    across = ndimage.distance_transform_edt(mask[0, 799:1001, 499:701]).astype("f4")
    assert (distances[:, 799:1001, 499:701] == across).all()

    thinner = ndimage.grey_erosion(
        mask[around], footprint=ndimage.generate_binary_structure(3, 1), mode="nearest"
    )
    assert thinner[-2:].any()
    for memory in ("512MiB", "12GiB"):
        volfilter(*f"in.raw --raw 1130x1650x1154:uint8 erode 1vox --memory {memory} -o out.raw".split())
        np.testing.assert_array_equal(
            np.memmap(tmp_path / "out.raw", np.uint8, "r", shape=shape)[around], thinner
        )
    for name in ("in.raw", "out.raw"):
        (tmp_path / name).unlink()
