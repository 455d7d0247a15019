"""SimpleITK applies each file that `register` saves as volfilter applies the transform itself."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from flat_support import save_nifti
from scipy import ndimage

TURN = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.1, -0.05, 0.08), [2, -1, 1])


def scene(points):
    """Blobs that lie in the world."""
    random = np.random.default_rng(1)
    blobs = zip(random.uniform(-24, 24, (60, 3)), random.uniform(3, 6, 60), strict=True)
    n = 2 if np.ptp(points[..., 2]) == 0 else 3
    return sum(100 * np.exp(-(((points - at)[..., :n] / size) ** 2).sum(-1)) for at, size in blobs).astype(
        "float32"
    )


def save_scan(path, shape, axes, motion=None, qform=None):
    affine = nib.affines.from_matvec(axes, -axes @ (np.array([*shape, 1][:3]) - 1) / 2)
    points = nib.affines.apply_affine(affine, np.moveaxis(np.indices([*shape, 1][:3]), 0, -1))
    if motion is not None:
        points = nib.affines.apply_affine(motion, points + np.sin(points[..., [1, 0, 2]] / 8))
    image = nib.Nifti1Image(scene(points).reshape(shape), affine)
    image.header.set_xyzt_units("mm")
    # ITK goes by a scanner's qform, unless the sform is a scanner's too.
    image.set_qform(affine if qform is None else qform @ affine, 1)
    image.set_sform(affine, 2)
    nib.save(image, path)


def save_volumes(folder, forms_differ=False):
    oblique = nib.eulerangles.euler2mat(0.3, 0.1, 0) * [-2, 2.2, 2.5]
    shifted = nib.affines.from_matvec(np.eye(3), [9, 0, -5])
    save_scan(folder / "fixed.nii", (30, 28, 24), oblique, qform=TURN if forms_differ else None)
    save_scan(folder / "moving.nii", (32, 30, 28), np.eye(3) * 2, TURN, shifted if forms_differ else None)


def save_images(folder, *depth):
    turn = nib.affines.from_matvec(nib.eulerangles.euler2mat(0.1), [2, -1, 0])
    save_scan(folder / "fixed.nii", (60, 50, *depth), nib.eulerangles.euler2mat(0.3) * [-1, 1.2, 1])
    save_scan(folder / "moving.nii", (64, 60, *depth), np.eye(3), turn)


def read_transform(path):
    if path.suffix in (".tfm", ".txt", ".mat", ".h5"):
        return sitk.ReadTransform(path)
    return sitk.DisplacementFieldTransform(sitk.ReadImage(path, sitk.sitkVectorFloat64))


def assert_alike(one, other):
    """A point may lie so near an edge that floats put it on the other side."""
    assert np.count_nonzero(other > 10) > other.size / 10
    assert np.count_nonzero(abs(one - other) > 0.02) < 4


def assert_applied_alike(volfilter, folder, model, forwards, backwards):
    volfilter(
        *f"moving.nii register fixed.nii --model {model} --name t --save-transform {forwards}".split(),
        *f"--save-inverse {backwards} save there.nii use fixed.nii transform inverse:@t -o back.nii".split(),
    )
    for name, source, grid, ours in (
        (forwards, "moving", "fixed", "there"),
        (backwards, "fixed", "moving", "back"),
    ):
        expected = nib.load(folder / f"{ours}.nii").get_fdata().squeeze()
        images = (sitk.ReadImage(folder / f"{one}.nii") for one in (source, grid))
        theirs = sitk.Resample(*images, read_transform(folder / name))
        assert_alike(sitk.GetArrayFromImage(theirs).T.squeeze(), expected)
        volfilter(f"{source}.nii", "transform", name, "--like", f"{grid}.nii", "-o", "again.nii")
        assert_alike(nib.load(folder / "again.nii").get_fdata().squeeze(), expected)


@pytest.mark.parametrize(
    "model, forwards, backwards, forms_differ",
    [
        ("rigid", "t.txt", "i.h5", False),
        ("affine", "t.mat", "i.tfm", True),
        ("rigid", "t.nii.gz", "i.nrrd", True),
        ("deformable", "t.h5", "i.nii.gz", False),
        ("deformable", "t.mha", "i.h5", True),
    ],
)
def test_between_volumes(volfilter, tmp_path, model, forwards, backwards, forms_differ):
    save_volumes(tmp_path, forms_differ)
    assert_applied_alike(volfilter, tmp_path, model, forwards, backwards)


@pytest.mark.parametrize(
    "model, forwards, backwards, depth",
    [
        ("affine", "t.tfm", "i.mat", ()),
        ("deformable", "t.nii.gz", "i.h5", ()),
        ("rigid", "t.mat", "i.h5", (1,)),
    ],
)
def test_between_images(volfilter, tmp_path, model, forwards, backwards, depth):
    save_images(tmp_path, *depth)
    assert_applied_alike(volfilter, tmp_path, model, forwards, backwards)


def test_a_saved_field_is_lps_on_the_fixed_grid_and_gives_that_grid(volfilter, tmp_path):
    save_volumes(tmp_path)
    words = (
        "moving.nii register fixed.nii --model rigid --save-transform t.nii --save-inverse i.zarr -o out.nii"
    )
    volfilter(*words.split())
    fixed, field = nib.load(tmp_path / "fixed.nii"), nib.load(tmp_path / "t.nii")
    assert (field.shape, field.header.get_intent()[0]) == ((*fixed.shape, 1, 3), "vector")
    volfilter("moving.nii", "transform", "t.nii", "-o", "again.nii")
    again = nib.load(tmp_path / "again.nii")
    assert np.array_equal(again.affine, fixed.affine)
    assert_alike(again.get_fdata(), nib.load(tmp_path / "out.nii").get_fdata())
    volfilter("fixed.nii", "transform", "t.nii", "--then", "i.zarr", "-o", "round.nii")
    there_and_back = nib.load(tmp_path / "round.nii").get_fdata()
    inside = ndimage.binary_erosion(again.get_fdata() > 0, iterations=2)
    np.testing.assert_allclose(there_and_back[inside], fixed.get_fdata()[inside], atol=0.02)


@pytest.mark.parametrize(
    "name, said",
    [("t.mat", "only a linear"), ("t.png", "cannot hold"), ("gone/t.h5", "No such"), ("-", "cannot hold")],
)
def test_a_file_that_cannot_hold_it_is_refused_before_any_work(volfilter, tmp_path, name, said):
    save_nifti(tmp_path / "flat.nii", np.ones((9, 9, 9), "uint8"), np.eye(4))  # which would fail later
    words = "flat.nii register flat.nii --model deformable -o out.nii".split()
    done = volfilter(*words, f"--save-transform={name}", status=1 if "/" in name else 2)
    assert said in done.stderr


def test_a_transform_is_an_output_like_any_other(volfilter, tmp_path):
    save_volumes(tmp_path)
    words = "moving.nii register fixed.nii --model translation --save-transform".split()
    assert "--force" in volfilter(*words, "fixed.nii", status=2).stderr
    assert "the same" in volfilter(*words, "t.tfm", "--save-inverse", "t.tfm", status=2).stderr
    volfilter(*words, "t.h5", "-o", "gone/out.nii", status=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fixed.nii", "moving.nii"]
