"""distance --nearest and expand-labels, against SciPy and scikit-image. They may differ only at true ties."""

import json

import nibabel
import numpy as np
import pytest
from flat_support import load_nibabel
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from skimage import segmentation

TO_LPS = np.array([-1, -1, 1])
OBLIQUE = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()


def affine_of(spacing, axes=None):
    affine = np.eye(4)
    affine[:3, :3] = (np.eye(3) if axes is None else axes) * spacing
    affine[:3, 3] = 10, -20, 5
    return affine


@pytest.fixture
def run(volfilter, tmp_path):
    """Arrays are x, y, z. With `cut`, a sixteenth of the volumes' memory must give the same."""

    def run(array, affine, steps, cut=False):
        nibabel.save(nibabel.Nifti1Image(array, affine, dtype=array.dtype), tmp_path / "in.nii")
        volfilter("in.nii", *steps.split(), "-o", "out.nii")
        result = np.asarray(nibabel.load(tmp_path / "out.nii", mmap=False).dataobj)
        if cut:
            memory = max(array.nbytes, result.nbytes) // 16
            volfilter("in.nii", *steps.split(), "-o", "cut.nii", "--memory", f"{memory}B")
            assert (tmp_path / "cut.nii").read_bytes() == (tmp_path / "out.nii").read_bytes()
        return result

    return run


@pytest.fixture
def offsets(run):
    """In LPS, with the components last."""
    return lambda array, affine, options="", cut=False: run(
        array, affine, f"distance --nearest {options} treat-as intensity", cut
    ).reshape(*array.shape, 3)


def blobs(shape, share=0.8):
    smooth = ndimage.uniform_filter(np.random.default_rng(0).random(shape, np.float32), 5)
    return (smooth < np.quantile(smooth, share)).astype(np.uint8)


def seeds(shape, dtype=np.uint16):
    random = np.random.default_rng(1)
    return np.where(random.random(shape) < 0.002, random.integers(1, 100, shape), 0).astype(dtype)


def assert_offsets(found, mask, affine):
    """They end on a zero, and are as long as SciPy's. So any that differs from SciPy's is a true tie."""
    steps = (found * TO_LPS) @ np.linalg.inv(affine[:3, :3]).T
    assert np.abs(steps - steps.round()).max() < 1e-3
    ends = np.indices(mask.shape) + np.moveaxis(steps.round().astype(int), -1, 0)
    assert ends.min() >= 0 and not mask[tuple(ends)].any()
    lengths = ndimage.distance_transform_edt(mask, np.linalg.norm(affine[:3, :3], axis=0))
    np.testing.assert_allclose(np.linalg.norm(found, axis=-1), lengths, rtol=1e-6)


def assert_expanded(found, labels, length, spacing):
    # The margin takes in voxels at exactly that length, which scikit-image leaves to rounding.
    expected = segmentation.expand_labels(labels, length * (1 + 1e-9), spacing)
    assert found.dtype == labels.dtype
    np.testing.assert_array_equal(found != 0, expected != 0)
    differs = found != expected
    assert (found[differs] < expected[differs]).all()
    for label in np.unique(found[differs]):
        places = np.argwhere(differs & (found == label)) * spacing
        ours = KDTree(np.argwhere(labels == label) * spacing).query(places)[0]
        for other in np.unique(rivals := expected[differs & (found == label)]):
            theirs = KDTree(np.argwhere(labels == other) * spacing).query(places[rivals == other])[0]
            np.testing.assert_allclose(ours[rivals == other], theirs, rtol=1e-12)


@pytest.mark.parametrize(
    "affine",
    [affine_of([1, 1, 1]), affine_of([-0.7, 0.7, 2.5], OBLIQUE), affine_of([1.366e-3, 0.9e-3, 2.5e-3])],
)
def test_offsets_are_vectors_in_lps(offsets, affine):
    mask = blobs((90, 70, 50))
    assert_offsets(offsets(mask, affine, cut=True), mask, affine)


def test_offsets_in_a_real_scan(offsets, data):
    mask = (load_nibabel(data / "real/t1_head_ch2.nii.gz")[0][::2, ::2, ::2] > 0).astype(np.uint8)
    affine = affine_of([2, -2, 2])
    assert_offsets(offsets(mask, affine, cut=True), mask, affine)


def test_a_warp_by_the_offsets_lands_on_zeros(run, volfilter):
    mask, affine = blobs((30, 20, 10)), affine_of([-0.7, 0.7, 2.5], OBLIQUE)
    run(mask, affine, "distance --nearest")
    assert json.loads(volfilter("info", "out.nii", "--json").stdout)["content"] == "vectors"
    volfilter("out.nii", "-o", "field.nrrd")
    assert not run(mask, affine, "warp field.nrrd --interpolation nearest --fill 1").any()


def test_offsets_in_other_units_and_of_both_kinds(offsets):
    mask, affine = blobs((30, 20, 1)), affine_of([0.5, 0.5, 4], OBLIQUE)
    inside = offsets(mask, affine)
    assert_offsets(inside, mask, affine)
    np.testing.assert_allclose(offsets(mask, affine, "--unit um"), 1000 * inside, atol=1e-3)
    np.testing.assert_array_equal(offsets(mask, affine, "--signed"), inside + offsets(1 - mask, affine))
    assert_offsets(offsets(mask, affine, "--unit vox") * TO_LPS, mask, np.eye(4))


@pytest.mark.parametrize(
    ("length", "spacing"), [(2.1, (0.7, 0.7, 2.1)), (5, (1, 1, 1)), (40, (1.366, 0.9, 2.5))]
)
def test_expanded_labels(run, length, spacing):
    labels = seeds((100, 80, 60), np.uint32)
    found = run(labels, affine_of(spacing, OBLIQUE), f"expand-labels {length}mm", cut=True)
    assert_expanded(found, labels, length, spacing)


def test_expanded_labels_of_a_real_atlas(run, data):
    labels = np.ascontiguousarray(load_nibabel(data / "real/labels_allen_atlas.nii.gz")[0][::3, ::3, ::3])
    assert_expanded(run(labels, affine_of(1.5), "expand-labels 6mm"), labels, 6, (1.5, 1.5, 1.5))


def test_it_equals_the_dilation_of_labels(run):
    labels, affine = seeds((40, 30, 20)), affine_of([0.7, 0.7, 2.1], OBLIQUE)
    expected = run(labels, affine, "treat-as labels dilate 4.2mm --shape ball")
    np.testing.assert_array_equal(run(labels, affine, "expand-labels 4.2mm"), expected)


@pytest.mark.parametrize(("dtype", "base"), [(np.int16, -200), (np.uint64, 2**63), (np.int64, -(2**62))])
def test_labels_of_any_type(run, dtype, base):
    labels = seeds((40, 30, 20))
    expected = run(labels, np.eye(4), "expand-labels 6vox")

    def shifted(array):
        return np.where(array != 0, array.astype(dtype) + dtype(base), dtype(0))

    found = run(shifted(labels), np.eye(4), "expand-labels 6vox")
    np.testing.assert_array_equal(found, shifted(expected), strict=True)


def test_a_length_of_zero_leaves_an_axis_alone(run):
    labels = seeds((40, 30, 6))
    found = run(labels, affine_of([1, 1, 0.1]), "expand-labels 5x5x0mm")
    for z in range(6):
        assert_expanded(found[..., z], labels[..., z], 5, (1, 1))
    np.testing.assert_array_equal(run(labels, np.eye(4), "expand-labels 0mm"), labels)
    along_z = run(labels, np.eye(4), "expand-labels 0x0x1vox")
    np.testing.assert_array_equal(along_z != 0, ndimage.binary_dilation(labels, np.ones((1, 1, 3))))


def test_labels_keep_their_names(volfilter, tmp_path):
    fields = ["type: uint8", "dimension: 3", "sizes: 4 1 1", "encoding: ascii", "Segment0_ID:=a"]
    fields += ["Segment0_LabelValue:=7", "Segment0_Layer:=0", "Segment0_Name:=liver"]
    (tmp_path / "a.seg.nrrd").write_text("\n".join(["NRRD0004", *fields, "", "7 0 0 0"]))
    volfilter("a.seg.nrrd", "expand-labels", "2vox", "-o", "b.nii")
    assert load_nibabel(tmp_path / "b.nii")[0].ravel().tolist() == [7, 7, 7, 0]
    assert "liver" in volfilter("info", "b.nii", "--json").stdout


@pytest.mark.parametrize(
    ("steps", "cause"), [("distance --nearest", "resample"), ("expand-labels 3mm", "resample")]
)
def test_a_sheared_grid_is_refused(volfilter, tmp_path, steps, cause):
    affine = np.eye(4)
    affine[1, 2] = 0.3
    nibabel.save(nibabel.Nifti1Image(seeds((9, 9, 9)), affine), tmp_path / "in.nii")
    assert cause in volfilter("in.nii", *steps.split(), "-o", "out.nii", status=2).stderr


def test_labels_grow_into_a_background_of_nan(run):
    labels = seeds((30, 20, 10), np.float32)
    grown = run(labels, np.eye(4), "expand-labels 2mm")
    found = run(np.where(labels > 0, labels, np.float32("nan")), np.eye(4), "expand-labels 2mm")
    assert np.count_nonzero(grown) > np.count_nonzero(labels)
    assert np.array_equal(found, np.where(grown > 0, grown, np.nan), equal_nan=True)
