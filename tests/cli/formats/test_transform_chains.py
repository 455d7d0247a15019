"""Chains of transforms and their Jacobians, against SimpleITK and NumPy."""

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from flat_support import LPS, load_itk
from itk_support import itk_image
from test_itk_transforms import FIXED, affine, field, noise, rigid, save_pair, spline

MIRRORED = FIXED @ np.diag([-1, 1, 1, 1])


def voxels(image):
    return sitk.GetArrayFromImage(image).T


def in_turn(*transforms):
    return sitk.CompositeTransform(transforms[::-1])


def field_of(transform, grid):
    return sitk.TransformToDisplacementField(
        transform,
        sitk.sitkVectorFloat64,
        grid.GetSize(),
        grid.GetOrigin(),
        grid.GetSpacing(),
        grid.GetDirection(),
    )


def assert_resampled(folder, moving, grid, transform):
    expected = voxels(sitk.Resample(moving, grid, transform))
    assert np.count_nonzero(expected) > expected.size / 10
    # A point may lie so near an edge that floats put it on the other side.
    assert np.count_nonzero(abs(load_itk(folder / "out.mha")[0].squeeze() - expected) > 0.1) < 3


@pytest.fixture
def members(tmp_path):
    """What each word stands for."""
    sitk.WriteTransform(affine(), tmp_path / "affine.mat")
    sitk.WriteTransform(spline(), tmp_path / "spline.tfm")
    sitk.WriteTransform(in_turn(field(), rigid()), tmp_path / "both.h5")
    for ending in "nii.gz", "nrrd", "h5":
        sitk.WriteImage(field().GetDisplacementField(), tmp_path / f"field.{ending}")
    (tmp_path / "no ending").write_bytes((tmp_path / "affine.mat").read_bytes())
    np.savetxt(tmp_path / "ras.txt", nib.affines.from_matvec(np.eye(3), [1, 2, 3]))
    return {
        "affine.mat": affine(),
        "no ending": affine(),
        "inverse:affine.mat": affine().GetInverse(),
        "[affine.mat,1]": affine().GetInverse(),
        "spline.tfm": spline(),
        "both.h5": in_turn(field(), rigid()),
        "field.nii.gz": field(),
        "field.nrrd": field(),
        "field.h5": field(),
        "ras.txt": sitk.TranslationTransform(3, (-1, -2, 3)),
    }


def words_for(chain):
    words = [word for name in chain for word in ("--then", name)][1:]
    return [*words, "--convention", "ras"] if "ras.txt" in chain else words


@pytest.mark.parametrize(
    "chain",
    [
        ["field.nii.gz", "affine.mat"],
        ["inverse:affine.mat", "field.nrrd"],
        ["[affine.mat,1]", "ras.txt", "no ending"],
        ["field.h5", "spline.tfm", "ras.txt", "both.h5", "spline.tfm"],
    ],
    ids=" ".join,
)
def test_a_point_goes_through_each_in_turn(volfilter, tmp_path, members, chain):
    moving, fixed = save_pair(tmp_path)
    volfilter("moving.mha", "transform", *words_for(chain), "--like", "fixed.mha", "-o", "out.mha")
    assert_resampled(tmp_path, moving, fixed, in_turn(*map(members.get, chain)))


def test_the_inverse_of_a_chain(volfilter, tmp_path, members):
    moving, _ = save_pair(tmp_path)
    volfilter("moving.mha", "transform", *words_for(["affine.mat", "ras.txt"]), "--inverse", "-o", "out.mha")
    assert_resampled(tmp_path, moving, moving, in_turn(affine(), members["ras.txt"]).GetInverse())


def test_a_first_field_gives_the_grid_and_may_have_a_name(volfilter, tmp_path, members):
    moving, _ = save_pair(tmp_path)
    grid = sitk.ReadImage(tmp_path / "field.nrrd")
    volfilter(*"field.nrrd as f use moving.mha transform @f --then affine.mat -o out.mha".split())
    assert_resampled(tmp_path, moving, grid, in_turn(field(), affine()))
    np.testing.assert_allclose(sitk.ReadImage(tmp_path / "out.mha").GetOrigin(), grid.GetOrigin())


def test_images_lie_in_one_plane_whatever_their_z(volfilter, tmp_path):
    moving, fixed = save_pair(tmp_path, shape=(27, 22))
    for image in moving, fixed:
        image.SetDirection((1, 0, 0, 1))
    vectors = field_of(spline(2), fixed)
    sitk.WriteImage(vectors, tmp_path / "field.nii")
    sitk.WriteImage(sitk.JoinSeries([moving], 7, 1), tmp_path / "moving.mha")
    turn = sitk.Euler2DTransform((0, 0), 0.2)
    sitk.WriteTransform(turn, tmp_path / "turn.mat")
    volfilter("moving.mha", "transform", "field.nii", "--then", "turn.mat", "-o", "out.mha")
    assert_resampled(tmp_path, moving, fixed, in_turn(sitk.DisplacementFieldTransform(vectors), turn))


def test_a_field_with_a_large_linear_part_needs_little_memory(volfilter, tmp_path):
    moving = itk_image(
        noise(128, 128, 128, size=100).astype("float32"), nib.affines.from_matvec(np.eye(3), [-64] * 3)
    )
    grid = itk_image(np.zeros((15, 15, 15)), nib.affines.from_matvec(np.eye(3) * 10, [-70] * 3))
    vectors = field_of(sitk.Euler3DTransform((0, 0, 0), 1.5, 0.3, 2.5), grid)
    vectors = vectors + itk_image(
        noise(15, 15, 15, 3), nib.affines.from_matvec(np.eye(3) * 10, [-70] * 3), True
    )
    sitk.WriteImage(moving, tmp_path / "moving.mha")
    sitk.WriteImage(vectors, tmp_path / "field.mha")
    words = ["moving.mha", "transform", "field.mha", "--like", "moving.mha", "-o"]
    volfilter(*words, "whole.mha")
    volfilter(*words, "out.mha", "--memory", "4MiB")
    assert (tmp_path / "whole.mha").read_bytes() == (tmp_path / "out.mha").read_bytes()
    expected = voxels(sitk.Resample(moving, sitk.DisplacementFieldTransform(vectors)))
    assert np.count_nonzero(abs(voxels(sitk.ReadImage(tmp_path / "out.mha")) - expected) > 0.05) < 10


def derivative_of(transform, grid):
    """By central differences in doubles, with axes x, y, z, component and direction."""
    at = np.indices(grid.GetSize()).reshape(3, -1).T.tolist()
    points = np.array([grid.TransformIndexToPhysicalPoint(index) for index in at])

    def moved(shift):
        return np.array([transform.TransformPoint(point) for point in points + shift])

    columns = [(moved(step) - moved(-step)) / 2e-4 for step in np.eye(3) * 1e-4]
    return np.stack(columns, -1).reshape(*grid.GetSize(), 3, 3)


def test_vectors_are_turned_by_each_member(volfilter, tmp_path, members):
    wide = nib.affines.from_matvec(np.eye(3) * 40, [-80] * 3)
    sitk.WriteImage(itk_image(np.full((5, 5, 5, 3), [1, 2, 3], "float32"), wide, True), tmp_path / "in.mha")
    grid = itk_image(np.zeros((6, 5, 4), "uint8"), nib.affines.from_matvec(np.eye(3) * 1.3, [-5, -4, -2]))
    sitk.WriteImage(grid, tmp_path / "grid.mha")
    chain = ["spline.tfm", "affine.mat", "spline.tfm", "inverse:affine.mat"]
    volfilter(
        "in.mha",
        "--content",
        "vectors",
        "transform",
        *words_for(chain),
        "--like",
        "grid.mha",
        "-o",
        "out.mha",
    )
    expected = np.linalg.inv(derivative_of(in_turn(*map(members.get, chain)), grid)) @ [1, 2, 3]
    np.testing.assert_allclose(load_itk(tmp_path / "out.mha")[0], expected, atol=1e-3)


def test_what_is_no_chain(volfilter, tmp_path, members):
    save_pair(tmp_path)
    for words, status, said in [
        ("inverse:field.nrrd", 2, "not linear"),
        ("affine.mat --then spline.tfm --inverse", 2, "spline.tfm is not linear"),
        ("affine.mat --then ras.txt", 2, "--convention"),
        ("affine.mat --then ras.txt --convention fsl", 2, "FLIRT"),
        ("affine.mat --then fixed.mha", 1, "3 channels"),
        ("affine.mat --then gone.nii", 1, "gone.nii"),
        ("@t", 2, "no transform is named @t"),
    ]:
        done = volfilter("moving.mha", "transform", *words.split(), "-o", "out.mha", status=status)
        assert said in done.stderr
    done = volfilter(*"moving.mha transform affine.mat --then field.nrrd -o field.nrrd".split(), status=2)
    assert "--force" in done.stderr


def determinants_of(vectors):
    """Of an ITK field, by NumPy."""
    n = vectors.GetDimension()
    axes = np.reshape(vectors.GetDirection(), (n, n)) * vectors.GetSpacing()
    slopes = np.stack([np.stack(np.gradient(component), -1) for component in voxels(vectors)], -2)
    return np.linalg.det(np.eye(n) + slopes @ np.linalg.inv(axes))


@pytest.mark.parametrize(
    "shape, grid, size",
    [
        ((37, 9, 8), MIRRORED, 1),
        ((9, 8, 2), np.diag([1e-3, 1e-3, 1e-3, 1]) @ FIXED, 1e-3),
        ((11, 7), np.array([[0.6, 1.6, 0, 1], [0.8, -1.2, 0, 2], [0, 0, 1, 0], [0, 0, 0, 1]]), 2),
    ],
    ids=["mirrored", "micrometres", "image"],
)
def test_the_jacobian_of_a_field(volfilter, tmp_path, shape, grid, size):
    vectors = itk_image(noise(*shape, len(shape), size=size), grid, channels=True)
    sitk.WriteImage(vectors, tmp_path / "field.nii")
    expected = determinants_of(vectors)
    said = volfilter("field.nii", "jacobian", "-o", "out.nii").stdout
    assert (expected <= 0).any() and said == f"jacobian: folded {(expected <= 0).sum()}\n"
    result = nib.load(tmp_path / "out.nii")
    assert result.header.get_intent()[0] == "none"
    np.testing.assert_allclose(result.get_fdata().squeeze(), expected, atol=2e-5)
    volfilter("field.nii", "jacobian", "--log", "-o", "log.nii")
    logs = nib.load(tmp_path / "log.nii").get_fdata().squeeze()
    assert np.isnan(logs[expected < 0]).all()
    np.testing.assert_allclose(np.exp(logs[expected > 0]), expected[expected > 0], atol=3e-5)


def test_the_jacobian_equals_simpleitks_inside_in_any_budget(volfilter, tmp_path):
    vectors = itk_image(noise(64, 60, 50, 3, size=0.3), LPS @ np.diag([1, 2, 1.5, 1]), channels=True)
    sitk.WriteImage(vectors, tmp_path / "field.mha")
    volfilter("field.mha", "jacobian", "-o", "whole.mha")
    volfilter("field.mha", "jacobian", "-o", "out.mha", "--memory", "2MiB")
    assert (tmp_path / "whole.mha").read_bytes() == (tmp_path / "out.mha").read_bytes()
    expected = voxels(sitk.DisplacementFieldJacobianDeterminant(vectors))
    inside = np.s_[1:-1, 1:-1, 1:-1]
    np.testing.assert_allclose(
        voxels(sitk.ReadImage(tmp_path / "out.mha"))[inside], expected[inside], atol=1e-5
    )


@pytest.mark.parametrize("chain", [["affine.mat"], ["spline.tfm", "both.h5", "affine.mat"]], ids=" ".join)
def test_the_jacobian_of_any_transform(volfilter, tmp_path, members, chain):
    _, fixed = save_pair(tmp_path)
    volfilter("fixed.mha", "jacobian", "--of", *words_for(chain), "-o", "out.mha")
    expected = determinants_of(field_of(in_turn(*map(members.get, chain)), fixed))
    np.testing.assert_allclose(voxels(sitk.ReadImage(tmp_path / "out.mha")), expected, atol=1e-4)
    assert "--of" in volfilter("fixed.mha", "jacobian", "-o", "out.mha", status=1).stderr
